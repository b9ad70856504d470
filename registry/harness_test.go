package registry_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/registry"
)

// lab is a cluster with a registry.
type lab struct {
	*testing.T
	*broker.Cluster
	url string
}

func newLab(t *testing.T, options ...broker.Option) lab {
	t.Helper()
	c := broker.Start(t, options...)
	return lab{t, c, registry.Start(t, c).URL()}
}

// record spells an Avro record whose fields are ints. A name that ends in ? has a default.
func record(fields ...string) string {
	for i, name := range fields {
		name, optional := strings.CutSuffix(name, "?")
		fields[i] = fmt.Sprintf(`{"name":%q,"type":"int"%s}`, name, map[bool]string{true: `,"default":0`}[optional])
	}
	return `{"type":"record","name":"R","fields":[` + strings.Join(fields, ",") + `]}`
}

// body spells a request with a schema, and further fields such as "id":7.
func body(schema string, more ...string) string {
	text, _ := json.Marshal(schema)
	return "{" + strings.Join(append(more, `"schema":`+string(text)), ",") + "}"
}

type reply struct {
	status int
	body   string
	err    error
}

// send takes "METHOD PATH", and headers as names and values in turn.
func (l lab) send(route, body string, headers ...string) reply {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(l.Context(), method, l.url+path, strings.NewReader(body))
	if err != nil {
		return reply{err: err}
	}
	request.Header.Set("Content-Type", "application/vnd.schemaregistry.v1+json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	// On a connection that it has used before, net/http would repeat a dropped request.
	request.Host, request.Close = cmp.Or(request.Header.Get("Host"), request.Host), true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return reply{err: err}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return reply{response.StatusCode, string(text), err}
}

// later sends in the background.
func (l lab) later(route, body string) <-chan reply {
	replies := make(chan reply, 1)
	go func() { replies <- l.send(route, body) }()
	return replies
}

// ok wants an answer that has all of some JSON. A null stands for a field that must be absent.
func (l lab) ok(route, body, want string, headers ...string) {
	l.Helper()
	if got := l.send(route, body, headers...); got.status != http.StatusOK || !got.has(want) {
		l.Fatalf("%s %s: want %s, got %+v", route, body, want, got)
	}
}

// fails wants an error code with its status, and returns the message.
func (l lab) fails(route, body string, code int, headers ...string) string {
	l.Helper()
	got := l.send(route, body, headers...)
	if !got.is(code) {
		l.Fatalf("%s %.300s: want error %d, got %+v", route, body, code, got)
	}
	return got.body
}

func (r reply) is(code int) bool {
	return strings.HasPrefix(fmt.Sprint(code), fmt.Sprint(r.status)) && r.has(fmt.Sprintf(`{"error_code":%d}`, code))
}

func (r reply) has(want string) bool {
	var wanted, got any
	return json.Unmarshal([]byte(want), &wanted) == nil && json.Unmarshal([]byte(r.body), &got) == nil &&
		includes(got, wanted)
}

func includes(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		object, same := got.(map[string]any)
		for name := range want {
			same = same && includes(object[name], want[name])
		}
		return same
	case []any:
		list, same := got.([]any)
		same = same && len(list) == len(want)
		for i := range want {
			same = same && includes(list[i], want[i])
		}
		return same
	}
	return reflect.DeepEqual(got, want)
}

// add registers a schema, and wants an id for it.
func (l lab) add(subject, schema string, id int, more ...string) {
	l.Helper()
	l.ok("POST /subjects/"+subject+"/versions", body(schema, more...), fmt.Sprintf(`{"id":%d}`, id))
}

func (l lab) mentions(text string, words ...string) {
	l.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			l.Fatalf("want %q in: %s", word, text)
		}
	}
}

// try runs steps through the control endpoint, and returns what that answers.
func (l lab) try(lines ...string) (text string, ok bool) {
	answer := l.control("POST", "/steps", strings.Join(lines, "\n"))
	return answer.body, answer.status == http.StatusOK
}

func (l lab) control(method, path, body string) reply {
	w := httptest.NewRecorder()
	l.Handler().ServeHTTP(w, httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body)))
	return reply{status: w.Code, body: w.Body.String()}
}

func (l lab) steps(lines ...string) string {
	l.Helper()
	text, ok := l.try(lines...)
	if !ok {
		l.Fatal(text)
	}
	return text
}
