package node

import (
	"slices"
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/replication"
)

// longestDelay keeps the sum of many slow appends within 64 bits.
const longestDelay = 10 * 365 * 24 * time.Hour

// follow fetches from the leader that the replica's state names, if it can and may.
func (part *Replica) follow() {
	p := part.Proc
	var leader *Process
	if part.State != nil && p.Serving && !p.DiskFailed && !part.failed() &&
		StallOf(&p.Env.Faults, p.ID, part.Topic) == nil {
		leader = p.set.Serving(part.State.Leader)
	}
	if sl := part.following; sl != nil && sl.stream.leader == leader && sl.epoch == part.State.LeaderEpoch {
		return
	}
	part.unfollow()
	part.backingOff = false
	if leader == nil || leader == p {
		return
	}
	s := p.fetcher.streamTo(leader)
	s.slotCount++
	part.following = &slot{stream: s, epoch: part.State.LeaderEpoch, replica: part, sentHighWatermark: -1}
	s.list(part.following)
	s.fetchSoon()
}

// failed reports whether the replica has given up fetching, which lasts until the next leader epoch or restart.
func (part *Replica) failed() bool {
	return part.failedIn != nil && part.failedIn.LeaderEpoch == part.State.LeaderEpoch
}

func (part *Replica) unfollow() {
	if part.following != nil {
		part.following.close()
		part.following = nil
	}
}

func (s *stream) list(sl *slot) {
	if !sl.listed {
		sl.listed, s.changed = true, append(s.changed, sl)
	}
}

// fetchSoon gets a new partition fetched. Kafka would wait for a parked fetch to run out; ending it
// now is one of the timings that Kafka could have, and lets a cluster work on a frozen clock.
func (s *stream) fetchSoon() {
	switch {
	case !s.fetching:
		s.fetching, s.nudged = true, true
		s.follower.Post(s.fetch)
	case !s.nudged:
		s.nudged = true
		s.route.Out.Send(&s.nudge)
	}
}

func (s *stream) fetch() {
	if s.closed {
		return
	}
	s.asks, s.nudged = s.asks[:0], false
	throttle := &s.follower.replicationThrottles().follower
	for _, sl := range s.changed {
		if sl.listed = false; !sl.closed {
			held := !sl.caughtUp && throttle.exceeded(sl.replica)
			s.asks = append(s.asks, ask{sl, sl.replica.Log.Position(), sl.replica.Log.Start(), held})
		}
	}
	s.changed = s.changed[:0]
	for _, a := range s.asks {
		if a.held {
			s.list(a.slot) // for the next request to decide anew
		}
	}
	s.route.Out.Send(&s.request)
}

func (s *stream) onResponse() {
	if s.closed {
		return
	}
	if delay := s.delay(); delay > 0 {
		s.lag.Reset(delay)
		return
	}
	s.takeAnswers()
}

// delay is how long faults hold up the answers. One thread appends the partitions, one after another.
func (s *stream) delay() (total time.Duration) {
	lag, by := lagOf(&s.follower.Env.Faults, s.follower.ID)
	slow, takes := s.follower.slowDisk()
	for i := range s.answers {
		if len(s.answers[i].batches) == 0 {
			continue
		}
		if lag != nil {
			lag.Hit()
			lag, total = nil, total+by
		}
		if slow != nil {
			slow.Hit()
			total = min(total+takes, longestDelay)
		}
	}
	return total
}

func (s *stream) takeAnswers() {
	for i := range s.answers {
		if a := &s.answers[i]; !a.slot.closed {
			s.take(a)
		}
	}
	clear(s.answers)
	s.fetch()
}

func (s *stream) take(a *answer) {
	p, part := s.follower, a.slot.replica
	before, start, highWatermark := part.Log.Position(), part.Log.Start(), part.Log.HighWatermark()
	futile := len(a.batches) > 0 && part.isFutile(a.batches[len(a.batches)-1], a.highWatermark)
	damaged := slices.IndexFunc(a.batches, (*batch.Batch).IsDamaged)
	switch {
	case a.refusal == code.OffsetOutOfRange:
		part.Observer.Truncated(part.Log.EnterRange(a.head, a.end))
		if part.Log.Position() == before {
			part.backOff()
		}
	case a.refusal == code.FencedLeaderEpoch:
		part.unfollow() // until newer metadata arrives
	case a.refusal != code.None:
		part.backOff()
	case a.diverging != replication.NoEpoch:
		part.Observer.Truncated(part.Log.Reconcile(a.diverging))
	case damaged >= 0: // Kafka checks all that it has fetched before it appends any
		part.refuseDamage(a.batches[damaged].Base)
	case part.Log.Overlaps(a.batches):
		p.Notice("stops fetching %s/%d, as Kafka does, because its log ends at %d, inside a batch of its leader",
			part.Topic, part.Key.Index, part.Log.End())
		part.failedIn = part.State
		part.unfollow()
	case len(a.batches) > 0 && !p.tryWrite():
		part.unfollow()
	default:
		part.Log.Copy(a.batches, a.highWatermark, a.head.End, p.Queue.Now())
		a.slot.caughtUp = part.Log.End() >= a.highWatermark
		p.replicationThrottles().follower.count(part, a.batches)
	}
	if part.Log.Position() != before {
		if !futile {
			p.Env.NoteChange()
		}
		s.list(a.slot)
		part.scheduleUpkeep()
	}
	if part.Log.Start() != start {
		part.startMoved()
	}
	if part.Log.Start() != a.slot.start {
		s.list(a.slot)
	}
	if part.Log.HighWatermark() != highWatermark {
		part.highWatermarkMoved()
	}
}
