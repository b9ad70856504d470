// Package control is the HTTP endpoint through which programs in any language drive a cluster. It
// never runs a command or reads a file.
package control

import (
	"encoding/json"
	"io"
	"net/http"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metrics"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/inspect"
	"github.com/ksim/ksim/internal/timeline"
)

// Handler serves the control endpoint. ownHosts are the names, besides loopback ones, by which it is reached.
func Handler(runner *steps.Runner, ownHosts ...string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /steps", func(w http.ResponseWriter, r *http.Request) { runSteps(runner, w, r) })
	e := endpoint{runner.Host}
	mux.HandleFunc("GET /status", e.view(func(c *core.Cluster) any { return inspect.StatusOf(c) }))
	mux.HandleFunc("GET /audit", func(w http.ResponseWriter, r *http.Request) {
		e.host.TakeIn()
		e.view(func(c *core.Cluster) any { return c.Audit() })(w, r)
	})
	mux.HandleFunc("GET /dump", e.dump)
	mux.HandleFunc("GET /{$}", e.page(timeline.WriteLive))
	mux.HandleFunc("GET /timeline.html", e.page(timeline.Write))
	mux.Handle("GET /timeline.json", &feed{endpoint: e})
	mux.HandleFunc("GET /vocabulary.json", vocabulary)
	mux.HandleFunc("GET /records", e.records)
	mux.HandleFunc("GET /snapshot", e.snapshot)
	mux.HandleFunc("GET /metrics", e.metrics)
	return refuseForeign(mux, ownHosts)
}

// endpoint serves the routes that only read.
type endpoint struct{ host steps.Host }

// look calls f with the cluster to itself. If that has ended, it answers so and reports false.
func (e endpoint) look(w http.ResponseWriter, f func(*core.Cluster)) bool {
	w.Header().Set("Cache-Control", "no-store")
	err := e.host.Do(func(c *core.Cluster) error { f(c); return nil })
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
	return err == nil
}

// view serves a value as JSON.
func (e endpoint) view(read func(*core.Cluster) any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		var value any
		if e.look(w, func(c *core.Cluster) { value = read(c) }) {
			writeJSON(w, value)
		}
	}
}

func (e endpoint) metrics(w http.ResponseWriter, _ *http.Request) {
	var text string
	if e.look(w, func(c *core.Cluster) { text = metrics.Text(c) }) {
		w.Header().Set("Content-Type", metrics.ContentType)
		_, _ = io.WriteString(w, text) // it fails only if the client has gone
	}
}

func writeJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // it fails only if the client has gone
}
