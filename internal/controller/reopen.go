package controller

import (
	"slices"

	"github.com/ksim/ksim/internal/metadata"
)

// Reopen follows Restore when all brokers start anew too. One that has stopped cleanly keeps its place in the ISRs and
// its leaderships, so that a restored cluster looks as it did. Every partition gets a new leader epoch.
//
// replaced may be nil. It is the metadata of a cluster whose clients come here next: they would ignore a lower epoch
// than they have seen.
func (c *Controller) Reopen(stoppedCleanly func(*metadata.Broker) bool, replaced *metadata.Image) {
	for _, b := range slices.Clone(c.Image().Brokers) {
		clean := stoppedCleanly(b)
		if c.sessions[b.ID].vacant = clean && c.Image().CanServe(b.ID); !b.Fenced && !c.sessions[b.ID].vacant {
			c.fence(b.ID, "is fenced: it was out of action when the cluster was saved")
		}
		if !clean {
			c.distrust(b.ID)
		}
	}
	for _, topic := range c.Image().Topics() {
		var known *metadata.Topic
		if replaced != nil {
			known = replaced.TopicByID(topic.ID)
		}
		for i, p := range topic.Partitions {
			next := *p
			if seen := known.Partition(int32(i)); seen != nil {
				next.LeaderEpoch = max(next.LeaderEpoch, seen.LeaderEpoch)
			}
			next.LeaderEpoch++
			next.Epoch++
			c.record(metadata.SetPartition{Topic: topic.Name, Index: int32(i), Partition: &next})
		}
	}
	c.commit()
}
