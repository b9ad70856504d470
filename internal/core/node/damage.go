package node

import (
	"fmt"

	"github.com/ksim/ksim/internal/trace"
)

// Corrupt damages a replica's batch at an offset, and reports whether it has one there. The broker may be down.
func (n *Node) Corrupt(part *Replica, offset int64) bool {
	b := part.Log.Damage(offset)
	if b != nil {
		part.Observer.Corrupted()
		part.Observer.Changed()
		n.record(fmt.Sprintf("has a corrupt batch at %s of %s/%d",
			trace.Offsets(b.Base, b.Last+1), part.Topic, part.Key.Index))
	}
	return b != nil
}

// MendBatches undoes Corrupt on all the broker's replicas.
func (n *Node) MendBatches() {
	for _, part := range n.Replicas.List {
		if part.Log.Mend() {
			part.Observer.Changed()
		}
	}
}

// MustRecover reports whether the broker will check its logs before it serves them again.
func (n *Node) MustRecover() bool {
	if n.Proc != nil {
		return n.Proc.DiskFailed
	}
	return n.CleanEpoch < 0
}

func (n *Node) recoverLogs() {
	if !n.MustRecover() {
		return
	}
	for _, part := range n.Replicas.List {
		if lost := part.Log.Recover(); len(lost) > 0 {
			n.Env.NoteChange()
			part.Observer.Recovered(lost)
		}
	}
}

// refuseDamage has a follower fetch again later. It tells of a batch only once.
func (part *Replica) refuseDamage(offset int64) {
	if part.refusedAt != offset+1 {
		part.refusedAt = offset + 1
		part.Proc.Notice("cannot copy %s/%d: its leader's batch at offset %d fails its checksum",
			part.Topic, part.Key.Index, offset)
	}
	part.backOff()
}
