// Package control is the HTTP endpoint through which programs in any language drive a cluster. It
// never runs a command or reads a file.
package control

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/textfile"
)

// views are the routes that GET a value as JSON, by path.
var views = map[string]func(*core.Cluster) any{
	"/status": func(c *core.Cluster) any { return steps.StatusOf(c) },
}

// Handler serves the control endpoint. ownHosts are the names, besides loopback ones, by which it is reached.
func Handler(runner *steps.Runner, ownHosts ...string) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /steps", func(w http.ResponseWriter, r *http.Request) { runSteps(runner, w, r) })
	e := endpoint{runner.Host}
	for path, view := range views {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) {
			var value any
			if e.look(w, func(c *core.Cluster) { value = view(c) }) {
				writeJSON(w, value)
			}
		})
	}
	mux.HandleFunc("GET /{$}", e.livePage)
	mux.HandleFunc("GET /timeline.html", e.savedPage)
	mux.HandleFunc("GET /timeline.json", e.pageData)
	mux.HandleFunc("GET /records", e.records)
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

func writeJSON(w http.ResponseWriter, value any) {
	w.Header().Set("Content-Type", "application/json")
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(value) // it fails only if the client has gone
}

func runSteps(runner *steps.Runner, w http.ResponseWriter, r *http.Request) {
	script, err := readScript(r)
	if err != nil {
		status := http.StatusBadRequest
		if errors.Is(err, textfile.ErrTooLarge) {
			status = http.StatusRequestEntityTooLarge
		}
		http.Error(w, err.Error(), status)
		return
	}
	var printed bytes.Buffer
	results := make([]any, len(script.Steps))
	for i, step := range script.Steps {
		if results[i], err = runner.Step(r.Context(), step, &printed); err != nil {
			status := http.StatusUnprocessableEntity
			if steps.IsUnmet(err) {
				status = http.StatusExpectationFailed
			}
			http.Error(w, printed.String()+script.ErrorAt(step, err).Error(), status)
			return
		}
	}
	if r.URL.Query().Get("format") == "json" {
		writeJSON(w, results)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = printed.WriteTo(w) // it fails only if the client has gone
}

func readScript(r *http.Request) (*steps.Script, error) {
	text, err := "", textfile.ErrTooLarge
	if r.ContentLength <= textfile.MaxBytes {
		text, err = textfile.Read(r.Body)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the body: %w", err)
	}
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		return nil, errors.New("the body holds steps as plain lines, such as \"kill 1\", not JSON")
	}
	script, err := steps.Parse("", text)
	if err != nil {
		return nil, err
	}
	return script, script.CheckRemote()
}
