package control

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/saved"
)

const snapshotType = "application/vnd.ksim.state"

// snapshot writes outside the lock, so the cluster goes on meanwhile.
func (e endpoint) snapshot(w http.ResponseWriter, _ *http.Request) {
	var s *core.Snapshot
	if e.host.TakeIn(); e.look(w, func(c *core.Cluster) { s = c.Snapshot() }) {
		w.Header().Set("Content-Type", snapshotType)
		if saved.Write(w, s) != nil {
			panic(http.ErrAbortHandler) // so that no client takes the part for the whole
		}
	}
}

// Download copies a snapshot of the cluster whose control endpoint is at address.
func Download(ctx context.Context, address string, out io.Writer) error {
	response, err := call(ctx, http.MethodGet, address, "snapshot", nil, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK || response.Header.Get("Content-Type") != snapshotType {
		return fmt.Errorf("%s answers %s, and with no snapshot", response.Request.URL.Host, response.Status)
	}
	_, err = io.Copy(out, response.Body)
	return err
}
