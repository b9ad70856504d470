package control

import (
	"io"
	"net/http"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metrics"
)

func (e endpoint) metrics(w http.ResponseWriter, _ *http.Request) {
	var text string
	if e.look(w, func(c *core.Cluster) { text = metrics.Text(c) }) {
		w.Header().Set("Content-Type", metrics.ContentType)
		_, _ = io.WriteString(w, text) // it fails only if the client has gone
	}
}
