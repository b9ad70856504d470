package broker

import (
	"fmt"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/inspect"
	"github.com/ksim/ksim/internal/timeline"
)

// Audit tells what has become of the clients' records and commits so far. While a failover is under
// way its counts can be undecided, so call [Cluster.Settle] first, and assert with [audit.Report.Err].
func (c *Cluster) Audit() (report audit.Report) {
	c.server.TakeIn()
	c.server.Inspect(func(cluster *core.Cluster) { report = cluster.Audit() })
	return report
}

// AssertClean returns the [audit.Report.Err] of the audit, and so fails the test unless that is nil.
func (c *Cluster) AssertClean(kinds ...audit.Kind) error { return c.checked(c.Audit().Err(kinds...)) }

// report is what a failed test logs.
func (c *Cluster) report() (text string) {
	c.server.Inspect(func(cluster *core.Cluster) {
		report := cluster.Audit()
		text = "ksim: recent events:\n" + inspect.RecentEvents(cluster, inspect.ShownEvents)
		if replicas := inspect.TellingReplicas(cluster, report); replicas != "" {
			text += "ksim: replicas:\n" + replicas
		}
		text += "ksim: audit: " + report.String()
	})
	return text
}

// WriteTimeline writes all that has happened so far as an HTML page that needs no other file and no
// network. The page holds some records' keys and values. It works after [Cluster.Close] too.
func (c *Cluster) WriteTimeline(path string) error {
	title := "cluster"
	c.mu.Lock()
	if c.test != nil {
		title = c.test.Name()
	}
	c.mu.Unlock()
	var snapshot *timeline.Snapshot
	c.server.Inspect(func(cluster *core.Cluster) { snapshot = timeline.Take(cluster, title) })
	if err := timeline.WriteFile(path, snapshot); err != nil {
		return c.checked(fmt.Errorf("writing the timeline: %w", err))
	}
	return nil
}
