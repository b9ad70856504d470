package broker

import (
	"fmt"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/timeline"
)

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
