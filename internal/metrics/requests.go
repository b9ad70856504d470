package metrics

import (
	"strings"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
)

// writeRequests uses names of ksim's own, since Kafka's metrics of requests have no client.
func writeRequests(out *strings.Builder, c *core.Cluster) {
	var sent, failed []sample[int]
	for _, t := range c.Requests().Tallies() {
		labels := []any{"broker", t.Broker, "client", t.Client, "request", t.API.Name()}
		if t.Others {
			labels = append(labels, "overflow", true)
		}
		sent = append(sent, labelled(t.Sent, labels...))
		for _, a := range t.Answers {
			if a.Code != code.None {
				failed = append(failed, labelled(a.Count, append(labels, "error", code.Name(a.Code))...))
			}
		}
	}
	family(out, "ksim_requests_total", "counter", "Requests that the client has sent to the broker.", sent, itself)
	family(out, "ksim_request_errors_total", "counter", "Its answers with an error, by their first.", failed, itself)
}
