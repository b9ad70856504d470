package core

import (
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
)

// replicated says how a write with acks=all that ends at an offset has turned out, if it has.
func (part *partition) replicated(last int64, expired bool) (refusal int16, settled bool) {
	refusal = part.checkLeading(anyEpoch)
	switch {
	case part.state == nil && part.proc.image.TopicByID(part.key.topicID) == nil:
		return code.UnknownTopicOrPartition, true
	case refusal != code.None:
		return refusal, true
	case part.log.HighWatermark() <= last:
		return code.RequestTimedOut, expired
	case part.leader.MaximalUnderMin():
		return code.NotEnoughReplicasAfterAppend, true
	}
	return code.None, true
}

// appendReplicated stores a batch that a broker made itself, as acks=all would.
func (part *partition) appendReplicated(b *batch.Batch, timeout time.Duration, done func(refusal int16)) {
	if part.leader.UnderMin() {
		done(code.NotEnoughReplicas)
		return
	}
	last := part.append(b).Last
	try := func(expired bool) bool {
		refusal, settled := part.replicated(last, expired)
		if settled {
			done(refusal)
		}
		return settled
	}
	if !try(false) {
		part.proc.wait([]*partition{part}, timeout, try)
	}
}
