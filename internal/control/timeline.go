package control

import (
	"net/http"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/timeline"
)

const liveTitle = "running cluster"

// Writing a response fails only if the client has gone, so those errors are dropped here.

func setPageHeaders(w http.ResponseWriter) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "frame-ancestors 'none'") // the rest of the policy is in the page
}

func (e endpoint) livePage(w http.ResponseWriter, _ *http.Request) {
	setPageHeaders(w)
	_ = timeline.WriteLive(w)
}

func (e endpoint) savedPage(w http.ResponseWriter, _ *http.Request) {
	var snapshot *timeline.Snapshot
	if e.look(w, func(c *core.Cluster) { snapshot = timeline.Take(c, "cluster") }) {
		setPageHeaders(w)
		_ = timeline.Write(w, snapshot)
	}
}

// pageData answers 204 if the cluster is still at the version that the page has.
func (e endpoint) pageData(w http.ResponseWriter, r *http.Request) {
	var snapshot *timeline.Snapshot
	looked := e.look(w, func(c *core.Cluster) {
		if timeline.Version(c) != r.URL.Query().Get("have") {
			snapshot = timeline.Take(c, liveTitle)
		}
	})
	if snapshot != nil {
		w.Header().Set("Content-Type", "application/json")
		_ = snapshot.WriteJSON(w)
	} else if looked {
		w.WriteHeader(http.StatusNoContent)
	}
}
