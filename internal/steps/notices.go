package steps

import (
	"fmt"
	"io"
	"slices"
	"sync"
)

// mostNotices keeps a client that fails in a new way each time from flooding a report.
const mostNotices = 1000

// Notices prints and keeps what a script's cluster tells its user, each text once.
type Notices struct {
	Out io.Writer

	mu   sync.Mutex
	told []string
}

// Tell takes a notice.
func (n *Notices) Tell(text string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.told) > mostNotices || slices.Contains(n.told, text) {
		return
	}
	if len(n.told) == mostNotices {
		text = "further notices are only in the trace"
	}
	n.told = append(n.told, text)
	fmt.Fprintln(n.Out, "notice:", text)
}

// All returns the notices so far.
func (n *Notices) All() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.told)
}
