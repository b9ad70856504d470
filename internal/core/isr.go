package core

import (
	"slices"

	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/isr"
)

// watchLag has the periodic ISR check look at the partition, until its ISR is level again.
func (part *partition) watchLag() {
	if p := part.proc; !part.uneven {
		part.uneven, p.uneven = true, append(p.uneven, part)
		p.isrCheck.Wake()
	}
}

func (p *process) checkISRs() (again bool) {
	p.uneven = slices.DeleteFunc(p.uneven, func(part *partition) bool {
		part.uneven = part.leader != nil && !part.leader.Level(part.log.End())
		if part.uneven {
			part.propose(part.leader.ProposeShrink(p.queue.Now()))
		}
		return !part.uneven
	})
	return len(p.uneven) > 0
}

// followerFetched records a follower's fetch as it arrives.
func (part *partition) followerFetched(f *isr.Progress, offset, brokerEpoch int64) {
	moved := f.End != offset
	f.BrokerEpoch = brokerEpoch
	f.Fetched(offset, part.log.End(), part.proc.queue.Now())
	if offset != part.log.End() {
		part.watchLag()
	}
	part.propose(part.leader.ProposeJoin(f))
	if moved {
		part.raiseHighWatermark()
	}
}

// propose sends a proposal, if there is one, to the controller.
func (part *partition) propose(proposal *isr.Proposal) {
	if proposal == nil {
		return
	}
	var result *metadata.Partition
	var refusal int16
	key := part.key
	part.proc.callController(func(c *controller.Controller) {
		result, refusal = c.AlterPartition(key.topicID, key.index, proposal)
	}, func() {
		if part.leader == nil || part.leader.Proposal != proposal {
			return // metadata has overtaken the answer
		}
		part.activateSlots()
		part.leader.Answered(result, refusal)
		if result != nil {
			part.watchLag()
			part.raiseHighWatermark()
			part.rouseFollowers()
		}
	})
}
