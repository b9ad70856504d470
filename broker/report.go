package broker

import (
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps"
)

const reportedEvents = 40

// report is what a failed test logs.
func (c *Cluster) report() (text string) {
	c.server.Inspect(func(cluster *core.Cluster) {
		text = "ksim: recent events:\n" + steps.RecentEvents(cluster, reportedEvents)
	})
	return text
}
