package broker

import (
	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
)

// RequestCount counts the requests of one API that one client id has sent to one broker.
type RequestCount struct {
	API faults.API
	// ClientID is empty too for all the clients that came after the cluster had about 15,000 such counts.
	ClientID string
	Broker   int32
	Sent     int
	// Errors counts the answers that had one, by their first.
	Errors map[faults.Code]int
}

// Requests counts what clients have sent since the cluster started or was cleared, in order of API key, client id and
// broker.
func (c *Cluster) Requests() []RequestCount {
	c.server.TakeIn()
	return view(c, func(cluster *core.Cluster) (counts []RequestCount, _ error) {
		for _, t := range cluster.Requests().Tallies() {
			count := RequestCount{faults.API(t.API.Name()), t.Client, t.Broker, t.Sent, map[faults.Code]int{}}
			for _, a := range t.Answers {
				if a.Code != code.None {
					count.Errors[faults.Code(code.Name(a.Code))] = a.Count
				}
			}
			counts = append(counts, count)
		}
		return counts, nil
	})
}
