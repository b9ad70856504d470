package survivors

import (
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core"
)

// maxStrays bounds the positions of consumers that never come back.
const maxStrays = 100_000

// Strays follows the consumers that a broker has hung up on, and that have not fetched since. At a reset they have no
// connection that could stay open. So one is known only by its client id, and by asking for its old offset when
// nothing in the new cluster has led it there. The zero value is ready.
type Strays struct {
	// cutOff holds positions in the present logs, and astray those in logs that are gone.
	cutOff, astray map[strayKey]*position
	forgetAt       time.Time
}

type strayKey struct {
	clientID string
	partition
}

// Lose says that a connection has ended, and not by its client's will.
func (s *Strays) Lose(cluster *core.Cluster, c *Connection) {
	defer clear(c.asked) // it counts once
	if s.cutOff == nil {
		s.cutOff = map[strayKey]*position{}
	}
	for p, at := range c.positions(cluster) {
		if len(s.cutOff) < maxStrays {
			s.cutOff[strayKey{c.clientID, p}] = at
		}
	}
}

// Reset says that the logs are gone. A consumer that is still astray from the reset before stays so.
func (s *Strays) Reset(now time.Time) {
	if s.astray == nil || now.After(s.forgetAt) {
		s.astray = map[strayKey]*position{}
	}
	maps.Copy(s.astray, s.cutOff)
	s.cutOff, s.forgetAt = nil, now.Add(rejoinLimit)
}

// Meet looks at a request before the connection answers it. A stray that fetches from its old offset becomes a
// survivor on this connection. Any fetch ends the wait for it, since a new consumer may read on to that offset.
func (s *Strays) Meet(cluster *core.Cluster, c *Connection, clientID string, request kmsg.Request) {
	fetch, ok := request.(*kmsg.FetchRequest)
	if !ok || len(s.cutOff)+len(s.astray) == 0 {
		return
	}
	if time.Now().After(s.forgetAt) {
		s.astray = nil
	}
	for _, t := range fetch.Topics {
		name := presentName(cluster, t.Topic, t.TopicID)
		for _, p := range t.Partitions {
			key := strayKey{clientID, partition{name, p.Partition}}
			if at := s.astray[key]; at != nil && at.holds(p.FetchOffset) {
				c.takeIn(key, at)
			}
			delete(s.cutOff, key)
			delete(s.astray, key)
		}
	}
}

func (c *Connection) takeIn(key strayKey, at *position) {
	if c.client == nil {
		c.client, c.fetcher, c.stale = &client{id: key.clientID, fetchers: 1}, true, map[partition]*position{}
	}
	c.clientID, c.stale[key.partition] = key.clientID, at
}

// Hear looks at a response. A consumer that is given an old offset as a place in the new log has a right to it.
func (s *Strays) Hear(cluster *core.Cluster, on *Connection, response kmsg.Response) {
	if len(s.astray) == 0 {
		return
	}
	given := func(topic string, index int32, offsets ...int64) {
		key := strayKey{on.clientID, partition{topic, index}}
		for _, offset := range offsets {
			if at := s.astray[key]; at != nil && at.holds(offset) {
				delete(s.astray, key)
			}
		}
	}
	switch resp := response.(type) {
	case *kmsg.ListOffsetsResponse:
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				given(t.Topic, p.Partition, append([]int64{p.Offset}, p.OldStyleOffsets...)...)
			}
		}
	case *kmsg.OffsetFetchResponse:
		eachCommit(cluster, on, resp, func(p groupPartition, _ int16, offset *int64) { given(p.topic, p.index, *offset) })
	}
}
