package inspect

import (
	"fmt"
	"strings"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/trace"
)

// ShownEvents is how many events before a failure are reported.
const ShownEvents = 40

// EventStatus is an event of the trace.
type EventStatus struct {
	ElapsedMillis int64  `json:"elapsed_ms"`
	Text          string `json:"text"`
}

// EventStatuses describes events of the trace.
func EventStatuses(events []trace.Event) []EventStatus {
	statuses := make([]EventStatus, len(events))
	for i, e := range events {
		statuses[i] = EventStatus{e.At.Milliseconds(), e.Text()}
	}
	return statuses
}

// RecentEvents prints the latest events, one to a line.
func RecentEvents(c *core.Cluster, most int) string {
	var text strings.Builder
	events := c.Trace().Last(most)
	if most > c.Trace().Unbroken() {
		fmt.Fprintf(&text, "(%d earlier events are no longer kept)\n", c.Trace().Dropped())
	}
	for _, e := range events {
		text.WriteString(e.String() + "\n")
	}
	return text.String()
}
