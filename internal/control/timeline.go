package control

import (
	"crypto/rand"
	"encoding/json"
	"io"
	"net/http"
	"weak"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/inspect"
	"github.com/ksim/ksim/internal/timeline"
)

const pageTitle = "cluster"

// Writing a response fails only if the client has gone, so those errors are dropped here.

// page serves the timeline as it is now. The live page holds it too, so that a browser's copy of that is not empty.
func (e endpoint) page(write func(io.Writer, ...*timeline.Snapshot) error) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		var snapshot *timeline.Snapshot
		if e.look(w, func(c *core.Cluster) { snapshot = timeline.Take(c, pageTitle) }) {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			w.Header().Set("Content-Security-Policy", "frame-ancestors 'none'") // the rest of the policy is in the page
			_ = write(w, snapshot)
		}
	}
}

// feed serves the live page all that it shows of one instant: a line with the status, and then one with the timeline
// unless the page has that version. The cluster's lock guards its fields.
type feed struct {
	endpoint
	// life names the cluster until it is reset, and differs from that of any other process.
	life    string
	cluster weak.Pointer[core.Cluster]
}

func (f *feed) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var snapshot *timeline.Snapshot
	var present struct {
		Life    string         `json:"life"`
		Version string         `json:"version"`
		Status  inspect.Status `json:"status"`
	}
	if !f.look(w, func(c *core.Cluster) {
		if f.cluster.Value() != c {
			f.life, f.cluster = rand.Text(), weak.Make(c)
		}
		present.Life, present.Version, present.Status = f.life, f.life+timeline.Version(c), inspect.StatusOf(c)
		if present.Version != r.URL.Query().Get("have") {
			snapshot = timeline.Take(c, pageTitle)
		}
	}) {
		return
	}
	w.Header().Set("Content-Type", jsonLines)
	if _ = json.NewEncoder(w).Encode(present); snapshot != nil {
		_ = snapshot.WriteJSON(w)
	}
}

// term is a verb, or a subject of expect and wait.
type term struct {
	Name    string `json:"name"`
	Usage   string `json:"usage"`
	Summary string `json:"summary"`
	Example string `json:"example,omitempty"`
	Fields  string `json:"fields,omitempty"`
}

// vocabulary serves what the live page's step box explains and completes.
func vocabulary(w http.ResponseWriter, _ *http.Request) {
	var verbs, subjects []term
	for _, d := range steps.Definitions() {
		if !d.ScriptOnly {
			verbs = append(verbs, term{Name: d.Verb, Usage: d.Usage, Summary: steps.WithoutLinks(d.Summary), Example: d.Example})
		}
	}
	for _, s := range steps.Subjects() {
		summary := steps.WithoutLinks(s.Summary)
		subjects = append(subjects, term{Name: s.Name, Usage: s.Usage, Summary: summary, Fields: s.FieldNames()})
	}
	writeJSON(w, map[string]any{"verbs": verbs, "subjects": subjects, "brokers": steps.BrokerForms()})
}
