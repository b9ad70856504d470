package registry_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/registry"
)

// BenchmarkLookUp compares a look-up by id with a handler that only writes the same bytes.
func BenchmarkLookUp(b *testing.B) {
	read := func(response *http.Response, err error) []byte {
		if err != nil || response.StatusCode != http.StatusOK {
			b.Fatal(response, err)
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		return text
	}
	url := registry.Start(b, broker.Start(b)).URL()
	read(http.Post(url+"/subjects/s/versions", "application/json", strings.NewReader(body(record("a", "b", "c?", "d?")))))
	answer := read(http.Get(url + "/schemas/ids/1"))
	bare := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(answer)
	}))
	defer bare.Close()
	for _, server := range [][2]string{{"registry", url}, {"bare", bare.URL}} {
		b.Run(server[0], func(b *testing.B) {
			for b.Loop() {
				read(http.Get(server[1] + "/schemas/ids/1"))
			}
		})
	}
}

// BenchmarkStart starts and closes a cluster with a registry, and one without.
func BenchmarkStart(b *testing.B) {
	for _, name := range []string{"with", "without"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				c, err := broker.New()
				if err != nil {
					b.Fatal(err)
				}
				if name == "with" {
					r, err := registry.New(c)
					if err != nil {
						b.Fatal(err)
					}
					r.Close()
				}
				c.Close()
			}
		})
	}
}
