package node

import (
	"slices"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/isr"
)

// isrWatch is the periodic check for followers that have lagged too long.
//
// Invariant: it lists every led replica with a follower that is behind, so it can rest while its list is empty.
type isrWatch struct {
	proc    *Process
	check   clock.Ticker
	lagging []*Replica
	mayJoin func(*isr.Progress) bool
}

func (w *isrWatch) start(p *Process) {
	w.proc = p
	w.check.Start(p.Queue, &p.Scope, p.Tuning.MaxLag/2, w.shrink)
	w.mayJoin = func(f *isr.Progress) bool {
		return p.Image.CanServe(f.ID) && p.Image.Broker(f.ID).Epoch == f.BrokerEpoch
	}
}

func (w *isrWatch) shrink() (again bool) {
	w.lagging = slices.DeleteFunc(w.lagging, func(part *Replica) bool {
		part.lagging = part.Leader != nil && !part.Leader.Level(part.Log.End())
		if part.lagging {
			part.propose(part.Leader.ProposeShrink(w.proc.Queue.Now()))
		}
		return !part.lagging
	})
	return len(w.lagging) > 0
}

// watchLag has the periodic ISR check look at the partition, until its ISR is level again.
func (part *Replica) watchLag() {
	if w := &part.Proc.isrWatch; !part.lagging {
		part.lagging, w.lagging = true, append(w.lagging, part)
		w.check.Wake()
	}
}

// followerFetched records a follower's fetch as it arrives.
func (part *Replica) followerFetched(f *isr.Progress, offset, brokerEpoch int64) {
	moved := f.End != offset
	f.BrokerEpoch = brokerEpoch
	f.Fetched(offset, part.Log.End(), part.Proc.Queue.Now())
	if offset != part.Log.End() {
		part.watchLag()
	}
	part.propose(part.Leader.ProposeJoin(f))
	if moved {
		part.raiseHighWatermark()
	}
}

// propose sends a proposal, if there is one, to the controller.
func (part *Replica) propose(proposal *isr.Proposal) {
	if proposal == nil {
		return
	}
	var answer struct {
		result  *metadata.Partition
		refusal int16
	}
	key := part.Key
	part.Proc.Controller.Call(func(c *controller.Controller) {
		answer.result, answer.refusal = c.AlterPartition(key.TopicID, key.Index, proposal)
	}, func() {
		if part.Leader == nil || part.Leader.Proposal != proposal {
			return // metadata has overtaken the answer
		}
		part.activateSlots()
		part.Leader.Answered(answer.result, answer.refusal)
		if answer.result != nil {
			part.watchLag()
			part.raiseHighWatermark()
			part.wakeFollowers()
		}
	})
}
