// Package timeline draws what happened in a cluster as one HTML page that needs nothing else.
package timeline

import (
	"fmt"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/serde"
	"github.com/ksim/ksim/internal/trace"
)

// Snapshot is a cluster's past, up to one instant. It shares nothing that the cluster changes.
type Snapshot struct {
	// Title names the run, and Failure says why it failed, if it did.
	Title, Failure string
	// Script and Case are nil unless a script ran, and a service was found at fault.
	Script *Script
	Case   *Case

	version string
	now     clock.Time
	history *trace.History
	audit   audit.Report
	logs    []storedLog
	codec   serde.Codec
}

// Take copies what a page needs. The slower work is left for later, when the cluster is free again.
func Take(c *core.Cluster, title string) *Snapshot {
	return &Snapshot{Title: title, version: Version(c), now: c.Now(), history: c.Trace().History(), audit: c.Audit(),
		logs: storedLogs(c), codec: c.Codec()}
}

// Blank is the past of a cluster that never ran.
func Blank(title string) *Snapshot {
	return &Snapshot{Title: title, history: &trace.History{}, audit: audit.Report{Findings: []audit.Finding{}}}
}

// Version changes when something happens in the cluster, or it is reset.
func Version(c *core.Cluster) string {
	return fmt.Sprintf("%p-%d", c, c.Trace().Sequence())
}
