package shareleader

import (
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/sharepartition"
	"github.com/ksim/ksim/internal/sharestate"
	"github.com/ksim/ksim/replication"
)

// Partition joins a share partition to the replica that leads its partition.
//
// Invariant: it is in its group exactly while failure is none, and never outlasts the term in which it was opened.
type Partition struct {
	*Group
	Replica *node.Replica
	// Window is nil while it loads.
	Window *sharepartition.Partition

	failure                 int16 // why it was dropped
	key                     sharestate.Key
	term                    *replication.Leader
	termWatch               *node.Waiter
	stateEpoch, leaderEpoch int32
	watch                   Watch
}

// Failure returns why it serves no more, if it does not.
func (sp *Partition) Failure() int16 {
	if sp.failure == code.None && sp.Replica.Leader != sp.term {
		return code.NotLeaderOrFollower // it is about to be dropped
	}
	return sp.failure
}

func (sp *Partition) dropIfDeposed() (dropped bool) {
	if sp.Replica.Leader != sp.term {
		sp.drop(code.NotLeaderOrFollower)
	}
	return sp.failure != code.None
}

func (sp *Partition) drop(why int16) {
	if sp.failure != code.None {
		return
	}
	sp.failure = why
	sp.termWatch.Cancel()
	if delete(sp.partitions, sp.key); len(sp.partitions) == 0 {
		delete(groupsOf(sp.proc), sp.name)
	}
	if sp.Window != nil {
		sp.Window.Close()
	}
	sp.Replica.Nudge()
}

// forClients turns a share coordinator's answer into the error that a consumer gets.
func forClients(refusal int16) int16 {
	switch refusal {
	case code.None, code.CoordinatorNotAvailable, code.UnknownTopicOrPartition:
		return refusal
	case code.FencedLeaderEpoch, code.FencedStateEpoch:
		return code.NotLeaderOrFollower
	}
	return code.UnknownServerError
}

func always() bool { return true }

func (sp *Partition) load(observer Observer) {
	var stored sharestate.State
	coordinator.AskShares(sp.proc, sp.key, always, func(c *sharestate.Coordinator, answer func(int16)) {
		c.Read(sp.key, sp.leaderEpoch, func(s sharestate.State, refusal int16) {
			if refusal == code.None {
				stored = s
			}
			answer(refusal)
		})
	}, func(refusal int16) {
		if refusal == code.InvalidRequest {
			sp.proc.Remark("cannot serve %s/%d to the share group %.255q, which has no state for it",
				sp.Replica.Topic, sp.key.Index, sp.name)
		}
		if refusal != code.None {
			sp.drop(forClients(refusal))
		}
		if sp.dropIfDeposed() {
			return
		}
		state := stored
		if state.Start == sharestate.Unset {
			state.Start = sp.resetOffset()
		}
		sp.stateEpoch, sp.watch = state.StateEpoch, observer.ShareLoaded(sp.key, sp.Replica, stored, state.Start)
		sp.Window = sharepartition.New(sp, sp.watch, &sp.proc.Scope, state)
		sp.Wake()
	})
}

// resetOffset is not stored until the first write. A leader that comes before that works it out again.
func (sp *Partition) resetOffset() int64 {
	policy, log := string(sp.setting("share.auto.offset.reset")), sp.Replica.Log
	if policy == "earliest" {
		return log.Start()
	}
	if age, ok := config.ResetAge(policy); ok {
		if found, ok := log.FirstAtOrAfter(sp.proc.Env.NowMillis() - age.Milliseconds()); ok {
			return min(found.Offset, log.HighWatermark())
		}
	}
	return log.HighWatermark()
}

// Write stores a change. A share partition that turns out to be fenced is dropped.
func (sp *Partition) Write(change sharestate.State, done func(refusal int16)) {
	change.StateEpoch, change.LeaderEpoch = sp.stateEpoch, sp.leaderEpoch
	coordinator.AskShares(sp.proc, sp.key, always, func(c *sharestate.Coordinator, answer func(int16)) {
		c.Write(sp.key, change, answer)
	}, func(refusal int16) {
		refusal = forClients(refusal)
		if refusal == code.NotLeaderOrFollower || refusal == code.UnknownTopicOrPartition {
			sp.drop(refusal)
		}
		done(refusal)
	})
}

// Wake spares parked fetches a look that could find nothing.
func (sp *Partition) Wake() {
	if sp.Window == nil {
		return
	}
	if next, limit := sp.acquirable(); next < limit {
		sp.Replica.Nudge()
	}
}

// acquirable returns the lowest offset that can be acquired, and the one up to which the group may read.
func (sp *Partition) acquirable() (next, limit int64) {
	rules, log := sp.Rules(), sp.Replica.Log
	next, open := sp.Window.Next(rules)
	if next < log.Start() {
		sp.Window.FollowLogStart(log.Start())
		next, open = sp.Window.Next(rules)
	}
	switch {
	case !open:
		return next, next
	case rules.ReadCommitted:
		return next, log.LastStable()
	}
	return next, log.HighWatermark()
}

// Readable returns the batches from the lowest offset that can be acquired: at least one, and else up to a size.
func (sp *Partition) Readable(maxBytes int) []*batch.Batch {
	next, limit := sp.acquirable()
	if next >= limit {
		return nil
	}
	batches, _ := sp.Replica.Log.Read(next, limit, maxBytes, true)
	return batches
}

// Acquire locks records for a member, and returns them with the batches that they lie in.
func (sp *Partition) Acquire(d sharepartition.Demand, maxBytes int) ([]sharestate.Span, []*batch.Batch) {
	batches := sp.Readable(maxBytes)
	taken := sp.Window.Acquire(d, sp.Rules(), batches, sp.Replica.Log.Aborted)
	if len(taken) == 0 {
		return nil, nil
	}
	for _, s := range taken {
		sp.watch.Acquired(s)
	}
	for batches[0].Last < taken[0].First {
		batches = batches[1:]
	}
	n := 1
	for n < len(batches) && batches[n].Base <= taken[len(taken)-1].Last {
		n++
	}
	return taken, batches[:n:n]
}
