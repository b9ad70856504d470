package core

import (
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
)

func (n *node) replicaName(part *partition) trace.ReplicaName {
	return trace.ReplicaName{Partition: trace.Partition{Topic: part.topic, Index: part.key.index}, TopicID: part.key.topicID, Broker: n.id}
}

// traceLog records what has changed about a replica. It must run between a truncation and the next append.
func (n *node) traceLog(part *partition) {
	history, log := &n.cluster.trace, part.log
	if history.EventsOnly {
		return
	}
	m := trace.Marks{Start: log.Start(), HighWatermark: log.HighWatermark(), End: log.End(), Leads: part.leader != nil}
	if part.traced == 0 {
		if m == (trace.Marks{}) {
			return
		}
		part.traced = history.AddReplica(n.replicaName(part))
	}
	before, now := history.Marks(part.traced), n.cluster.Now()
	if m.Epoch = before.Epoch; m.End > before.End {
		// One fetch can bring several epochs, and a change holds one.
		for i, b := range log.From(before.End) {
			if epoch := b.LeaderEpoch(); epoch != m.Epoch {
				if i > 0 {
					history.SetMarks(now, part.traced, trace.Marks{Start: min(m.Start, b.Base), HighWatermark: min(m.HighWatermark, b.Base), End: b.Base, Epoch: m.Epoch})
				}
				m.Epoch = epoch
			}
		}
	}
	history.SetMarks(now, part.traced, m)
	if h := part.groupHost(); h != nil && h.groups != nil {
		h.groups.CatchUp() // or a commit would be traced only when someone next asks for it
	}
}

// traceLoss records that a replica no longer has some batches.
func (n *node) traceLoss(part *partition, batches []*batch.Batch) {
	if history := &n.cluster.trace; !history.EventsOnly && !metadata.IsInternal(part.topic) {
		history.KeepRemoved(n.replicaName(part), batches)
	}
	n.traceLog(part)
}

// traceGone records that a replica is no longer on the disk.
func (n *node) traceGone(part *partition) {
	if part.traced != 0 {
		n.cluster.trace.SetMarks(n.cluster.Now(), part.traced, trace.Marks{Gone: true})
		part.traced = 0
	}
}
