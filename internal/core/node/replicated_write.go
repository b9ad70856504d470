package node

import (
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
)

// Replicated says how a write with acks=all that ends at an offset has turned out, if it has.
func (part *Replica) Replicated(last int64, expired bool) (refusal int16, settled bool) {
	refusal = part.CheckLeading(AnyEpoch)
	switch {
	case part.State == nil && part.Proc.Image.TopicByID(part.Key.TopicID) == nil:
		return code.UnknownTopicOrPartition, true
	case refusal != code.None:
		return refusal, true
	case part.Log.HighWatermark() <= last:
		return code.RequestTimedOut, expired
	case part.Leader.MaximalUnderMin():
		return code.NotEnoughReplicasAfterAppend, true
	}
	return code.None, true
}

// AppendReplicated stores a batch that a broker made itself, as acks=all would.
func (part *Replica) AppendReplicated(b *batch.Batch, timeout time.Duration, done func(refusal int16)) {
	if part.Leader.UnderMin() {
		done(code.NotEnoughReplicas)
		return
	}
	if !part.AppendOwn(b) {
		done(code.KafkaStorageError)
		return
	}
	leader := part.Leader
	try := func(expired bool) bool {
		refusal, settled := part.Replicated(b.Last, expired)
		if settled {
			done(refusal)
		}
		return settled
	}
	part.AfterAppends(func() {
		if part.Leader != leader { // the batch may be gone, even if it leads again
			done(code.NotLeaderOrFollower)
		} else if !try(false) {
			part.Proc.Wait([]*Replica{part}, timeout, try)
		}
	})
}
