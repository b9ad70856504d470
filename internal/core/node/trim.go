package node

import (
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/isr"
)

// upToHighWatermark is the offset that asks to delete all that is committed.
const upToHighWatermark = -1

// Trim moves the log start of a partition that this broker leads, and returns the offset it aimed at.
func (p *Process) Trim(topic *metadata.Topic, index int32, offset int64) (*Replica, int64, *code.Error) {
	if topic.Partition(index) != nil && metadata.IsInternal(topic.Name) {
		return nil, 0, code.Errorf(code.InvalidTopicException, "records of the internal topic %s cannot be deleted",
			topic.Name)
	}
	part, refusal := p.Leading(topic, index, AnyEpoch)
	if refusal != code.None {
		return nil, 0, code.Errorf(refusal, "broker %d does not serve the partition as its leader", p.ID)
	}
	log := part.Log
	if offset == upToHighWatermark {
		offset = log.HighWatermark()
	}
	switch {
	case log.Config.Compact && !log.Config.Delete:
		return nil, 0, code.Errorf(code.PolicyViolation, "the cleanup.policy of %s is compact, without delete",
			topic.Name)
	case offset < 0 || offset > log.HighWatermark():
		return nil, 0, code.Errorf(code.OffsetOutOfRange, "offset %d is not between 0 and the high watermark, %d",
			offset, log.HighWatermark())
	}
	part.TrimTo(offset)
	return part, offset, nil
}

// TrimTo moves the leader's log start, at most to the high watermark.
func (part *Replica) TrimTo(offset int64) {
	part.moveStart("request", func() { part.Log.AdvanceStart(offset) })
	part.HurryFollowers()
}

// Empty deletes all that the replica has committed, whatever the topic's policy.
func (part *Replica) Empty() {
	p := part.Proc
	part.moveStart("the step clear", func() { part.Log.Empty(p.Queue.Now()) })
	if p.Env.Cleared == nil {
		p.Env.Cleared = map[Key]int64{}
	}
	if start := part.Log.Start(); start > p.Env.Cleared[part.Key] {
		p.Env.Cleared[part.Key] = start
	}
}

// LowWatermark is the lowest log start that the leader knows on any unfenced broker, in sync or not.
func (part *Replica) LowWatermark() int64 {
	low := part.Log.Start()
	for _, f := range part.Leader.Followers {
		switch {
		case part.Proc.Image.Unfenced(f.ID) == nil:
		case f.End == isr.Unknown:
			return isr.Unknown
		default:
			low = min(low, f.Start)
		}
	}
	return low
}
