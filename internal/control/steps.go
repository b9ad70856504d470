package control

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/textfile"
)

// unwrittenHeader tells Send what a status must not: over HTTP, a failed write is an outcome like any other.
const unwrittenHeader = "Ksim-Unwritten"

func runSteps(runner *steps.Runner, w http.ResponseWriter, r *http.Request) {
	format := r.URL.Query().Get("format")
	if format != "" && format != "text" && format != "json" {
		http.Error(w, "format must be text or json", http.StatusBadRequest)
		return
	}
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
		if why := step.Unwritten(results[i]); why != "" {
			w.Header().Set(unwrittenHeader, why)
		}
	}
	if format == "json" {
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
