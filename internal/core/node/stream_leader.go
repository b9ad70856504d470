package node

import (
	"slices"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/isr"
	"github.com/ksim/ksim/replication"
)

func (s *stream) onRequest() {
	if s.closed {
		return
	}
	s.arrivedAt = s.leader.Queue.Now()
	if t := &s.leader.throttles; !t.fetchedFrom {
		t.fetchedFrom, t.firstFetch = true, s.arrivedAt
	}
	for _, a := range s.asks {
		if !a.slot.closed {
			a.slot.activate()
			a.slot.at, a.slot.start, a.slot.heldByFollower = a.at, a.start, a.held
		}
	}
	// Recording a fetch can raise a high watermark, which can make more slots active.
	for i := 0; i < len(s.active); i++ { //nolint:intrange // the list grows meanwhile
		if sl := s.active[i]; !sl.closed {
			if f, refusal, diverging := sl.examine(); refusal == code.None && diverging == replication.NoEpoch {
				if f.Start != sl.start || f.End == isr.Unknown {
					f.Start = sl.start
					sl.source.notify() // a DeleteRecords may wait for it
				}
				sl.source.followerFetched(f, sl.at.Offset, s.follower.Epoch)
			}
		}
	}
	s.active = slices.DeleteFunc(s.active, func(sl *slot) bool {
		sl.idle = !sl.closed && sl.settled()
		sl.active = !sl.closed && !sl.idle
		return !sl.active
	})

	s.parked = true
	switch {
	case s.ready():
		s.respond()
	case len(s.active) == 0 && s.route.Clear() && !s.leader.Queue.Eager && !s.follower.Scope.Paused():
		s.resting = true
	default:
		s.expiry.Reset(s.leader.Tuning.FetchWait)
	}
}

// examine checks the slot's position against the leader's replica, which it finds on first use.
func (sl *slot) examine() (f *isr.Progress, refusal int16, diverging replication.EpochEnd) {
	if sl.source == nil {
		if sl.source = sl.stream.leader.Replicas.Get(sl.replica.Key); sl.source == nil {
			return nil, code.NotLeaderOrFollower, replication.NoEpoch
		}
		sl.source.slots = append(sl.source.slots, sl)
	}
	if refusal = sl.source.CheckLeading(sl.epoch); refusal != code.None {
		return nil, refusal, replication.NoEpoch
	}
	if f = sl.source.Leader.Follower(sl.stream.follower.ID); f == nil {
		return nil, code.UnknownLeaderEpoch, replication.NoEpoch
	}
	diverging, refusal = sl.source.Log.Locate(sl.at)
	return f, refusal, diverging
}

// hasNews reports whether the slot ends a fetch at once: with records, an error or a divergence.
func (sl *slot) hasNews() bool {
	_, refusal, diverging := sl.examine()
	return refusal != code.None || diverging != replication.NoEpoch || sl.at.Offset < sl.source.Log.End()
}

// endsFetch is hasNews, but for records that a throttle holds back.
func (sl *slot) endsFetch() bool {
	_, refusal, diverging := sl.examine()
	return refusal != code.None || diverging != replication.NoEpoch ||
		sl.at.Offset < sl.source.Log.End() && sl.heldBy() == nil
}

func (sl *slot) marksMoved() bool {
	return sl.sentHighWatermark != sl.source.Log.HighWatermark() || sl.sentStart != sl.source.Log.Start()
}

// settled reports whether further fetches could do nothing but confirm that the follower is caught up.
func (sl *slot) settled() bool {
	if sl.source == nil || sl.marksMoved() || sl.hasNews() {
		return false
	}
	leader := sl.source.Leader
	return !leader.MayJoin(leader.Follower(sl.stream.follower.ID))
}

// activate must precede any change to the leader's replica that an idle slot would notice.
func (sl *slot) activate() {
	if sl.active {
		return
	}
	s := sl.stream
	s.wake()
	if sl.idle {
		sl.source.Leader.Follower(s.follower.ID).Fetched(sl.at.Offset, sl.at.Offset, s.arrivedAt)
	}
	sl.idle, sl.active, s.active = false, true, append(s.active, sl)
}

func (part *Replica) activateSlots() {
	for _, sl := range part.slots {
		sl.activate()
	}
}

// wakeFollowers lets parked fetches see a change of the partition or of the brokers. One that may
// now bring its follower into the ISR ends at once, for the reason given at fetchSoon.
func (part *Replica) wakeFollowers() {
	for _, sl := range part.slots {
		sl.activate()
		if f, _, _ := sl.examine(); f != nil && part.Leader.MayJoin(f) {
			sl.stream.hurry()
		} else {
			sl.stream.poke()
		}
	}
}

// HurryFollowers tells followers of a new high watermark or log start now, for the reason given at fetchSoon.
func (part *Replica) HurryFollowers() {
	for _, sl := range part.slots {
		if sl.marksMoved() {
			sl.stream.hurry()
		}
	}
}

// wake ends a rest: the fetch that is parked now is the last of those that were taken for granted.
func (s *stream) wake() {
	if s.resting {
		s.resting = false
		s.arrivedAt = s.expiry.ResetOnBeat(s.arrivedAt, s.leader.Tuning.FetchWait)
	}
}

// poke has a parked fetch looked at again, once the present event is over.
func (s *stream) poke() {
	if s.parked && !s.poked {
		s.poked = true
		s.leader.Queue.Post(s)
	}
}

// hurry ends a parked fetch even if it has no news.
func (s *stream) hurry() {
	s.hurried = s.parked
	s.poke()
}

// Run follows a poke.
func (s *stream) Run() {
	s.poked = false
	if s.parked && (s.hurried || s.ready()) {
		s.respond()
	}
}

func (s *stream) ready() bool {
	return slices.ContainsFunc(s.active, func(sl *slot) bool { return !sl.closed && sl.endsFetch() })
}

func (s *stream) respond() {
	s.wake()
	s.parked, s.hurried = false, false
	s.expiry.Stop()
	s.answers = s.answers[:0]
	budget, first, starved := s.leader.Tuning.FetchResponseMax, true, -1
	for i, sl := range s.active {
		if sl.closed {
			continue
		}
		a := answer{slot: sl}
		var f *isr.Progress
		if f, a.refusal, a.diverging = sl.examine(); f != nil {
			log := sl.source.Log
			a.head, a.highWatermark, a.end = log.Head(), log.HighWatermark(), log.End()
		}
		if a.refusal == code.None && a.diverging == replication.NoEpoch {
			var size int
			if by := sl.heldBy(); by == nil {
				a.batches, size =
					sl.source.Log.Read(sl.at.Offset, a.end, min(budget, s.leader.Tuning.FetchPartitionMax), first)
				s.leader.replicationThrottles().leader.count(sl.source, a.batches)
			} else if sl.at.Offset < a.end {
				sl.noteHeld(by)
			}
			budget, first = max(0, budget-size), first && size == 0
			if size == 0 && sl.at.Offset < a.end && starved < 0 {
				starved = i
			}
			if size == 0 && !sl.marksMoved() {
				continue
			}
			sl.sentHighWatermark, sl.sentStart = a.highWatermark, a.head.End
		}
		s.answers = append(s.answers, a)
	}
	if starved > 0 {
		s.active = slices.Concat(s.active[starved:], s.active[:starved])
	}
	s.route.Back.Send(&s.response)
}
