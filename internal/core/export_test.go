package core

import (
	"time"

	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
)

// Coordinates reports whether the broker that the controller has chosen for a group knows so, and has loaded.
func (c *Cluster) Coordinates(group string) bool {
	topic := c.Metadata().Topic(metadata.OffsetsTopic)
	index := coordinator.PartitionOf(topic, group)
	state := topic.Partitions[index]
	part := c.views.nodes.Stored(state.Leader, node.Key{TopicID: topic.ID, Index: index})
	h := coordinator.Groups.On(part)
	return h != nil && !h.Loading() && part.State.LeaderEpoch == state.LeaderEpoch
}

// FoldAudit does what the given minute of a long run does to the audit.
func (c *Cluster) FoldAudit(minute int) { c.observer.Ledger.Age(time.Duration(minute) * time.Minute) }
