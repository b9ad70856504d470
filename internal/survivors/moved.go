package survivors

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
)

// askLimit is how long after a refusal a consumer is expected to ask where to go on.
const askLimit = 5 * time.Second

// refusal is a position that was out of range on a connection.
type refusal struct {
	*position
	on    *Connection
	until time.Time
}

func (c *Connection) noteRefusal(p partition, at *position) {
	if c.client.refused == nil {
		c.client.refused = map[partition]refusal{}
	}
	c.client.refused[p] = refusal{at, c, time.Now().Add(askLimit)}
}

// showStart is listed for a consumer that has found the new leader before it asks, and so comes on another connection.
func (c *client) showStart(cluster *core.Cluster, on *Connection, resp *kmsg.ListOffsetsResponse) {
	for _, t := range resp.Topics {
		for i := range t.Partitions {
			p, result := partition{t.Topic, t.Partitions[i].Partition}, &t.Partitions[i]
			r, found := c.refused[p]
			if isEnd := result.ErrorCode == code.None && result.Timestamp < 0; !found || !isEnd {
				continue
			}
			delete(c.refused, p)
			if r.on.Survives() && r.on.Broker != on.Broker && len(r.shown) == 0 && time.Now().Before(r.until) {
				start := logStart(cluster, p)
				result.Offset, result.OldStyleOffsets = start, []int64{start}
			}
		}
	}
}
