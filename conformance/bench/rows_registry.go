//go:build bench && linux

package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/registry"
)

const (
	lookUps        = 2000
	registryStarts = 200

	registration = `{"schema": "{\"type\":\"record\",\"name\":\"Order\",\"fields\":[` +
		`{\"name\":\"id\",\"type\":\"string\"},{\"name\":\"cents\",\"type\":\"int\",\"default\":0}]}"}`
)

var registryRows = []*row{
	{
		name: "registry", title: "Look up a schema by its id, beside an HTTP handler that only writes the same bytes",
		variants: on(ksim, socket), baseline: socket, pass: lookUpSchema,
		figures: []figure{wallTime, cpuTime, allocations, allocated},
	},
	{
		name: "registry-start", title: "Start and close a cluster, with a schema registry and without",
		variants: []variant{{name: "with", target: ksim, size: 1}, {name: "without", target: ksim}},
		baseline: "without", pass: startRegistries,
		figures: []figure{wallTime, cpuTime, allocations, allocated},
	},
}

func lookUpSchema(t *trial) values {
	c := must(broker.New())
	defer c.Close()
	r := must(registry.New(c))
	defer r.Close()
	url := r.URL()
	readBody(http.Post(url+"/subjects/orders-value/versions", "application/json", strings.NewReader(registration)))
	answer := readBody(http.Get(url + "/schemas/ids/1"))
	if t.Target == socket {
		bare := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			must(io.WriteString(w, answer))
		}))
		defer bare.Close()
		url = bare.URL
	}
	n := t.shrunk(lookUps)
	return t.timed(n, func() {
		for range n {
			expect("the schema", readBody(http.Get(url+"/schemas/ids/1")), answer)
		}
	})
}

func readBody(response *http.Response, err error) string {
	check(err)
	defer response.Body.Close()
	expect("the status", response.StatusCode, http.StatusOK)
	return string(must(io.ReadAll(response.Body)))
}

// startRegistries gives each cluster as many as the variant's size.
func startRegistries(t *trial) values {
	n := t.shrunk(registryStarts)
	return t.timed(n, func() {
		for range n {
			c := must(broker.New())
			for range t.Size {
				must(registry.New(c)).Close()
			}
			c.Close()
		}
	})
}
