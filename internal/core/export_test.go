package core

import (
	"time"

	"github.com/ksim/ksim/internal/metadata"
)

// Coordinates reports whether the broker that the controller has chosen for a group knows so, and has loaded.
func (c *Cluster) Coordinates(group string) bool {
	topic := c.Metadata().Topic(metadata.OffsetsTopic)
	index := coordinatorIndex(topic, group)
	state := topic.Partitions[index]
	part := c.stored(state.Leader, partitionKey{topic.ID, index})
	h := part.groupHost()
	return h != nil && h.loading == nil && part.state.LeaderEpoch == state.LeaderEpoch
}

// FoldAudit does what the given minute of a long run does to the audit.
func (c *Cluster) FoldAudit(minute int) { c.ledger.Age(time.Duration(minute) * time.Minute) }
