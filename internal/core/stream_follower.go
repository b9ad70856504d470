package core

import (
	"slices"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/replication"
)

// follow fetches from the leader that the replica's state names, if it can and may.
func (part *partition) follow() {
	p, c := part.proc, part.proc.cluster
	var leader *process
	if part.state != nil && p.serving && !p.diskFailed && !part.failed() && c.stallOf(p.id, part.topic) == nil {
		leader = c.serving(part.state.Leader)
	}
	if sl := part.following; sl != nil && sl.stream.leader == leader && sl.epoch == part.state.LeaderEpoch {
		return
	}
	part.unfollow()
	part.backingOff = false
	if leader == nil || leader == p {
		return
	}
	var s *stream
	if i := slices.IndexFunc(p.streams, func(s *stream) bool { return s.leader == leader }); i >= 0 {
		s = p.streams[i]
	} else {
		s = p.newStream(leader)
	}
	s.slotCount++
	part.following = &slot{stream: s, epoch: part.state.LeaderEpoch, replica: part, sentHighWatermark: -1}
	s.list(part.following)
	s.fetchSoon()
}

// failed reports whether the replica has given up fetching, which lasts until the next leader epoch or restart.
func (part *partition) failed() bool {
	return part.failedIn != nil && part.failedIn.LeaderEpoch == part.state.LeaderEpoch
}

func (part *partition) unfollow() {
	if part.following != nil {
		part.following.close()
		part.following = nil
	}
}

// refollow brings every stream in line with the faults in force and the brokers that are up.
func (p *process) refollow() {
	p.closeStreams(func(s *stream) bool { return s.broken && s.route.open() })
	for _, part := range p.replicas.list {
		if part.proc == p && part.leader == nil {
			part.follow()
		}
	}
	if lag, _ := p.cluster.lagOf(p.id); lag == nil {
		for _, s := range p.streams {
			if s.lag.IsSet() {
				s.lag.Reset(0)
			}
		}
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
		s.follower.post(s.fetch)
	case !s.nudged:
		s.nudged = true
		s.route.out.send(&s.nudge)
	}
}

func (s *stream) fetch() {
	if s.closed {
		return
	}
	s.asks, s.nudged = s.asks[:0], false
	for _, sl := range s.changed {
		if sl.listed = false; !sl.closed {
			s.asks = append(s.asks, ask{sl, sl.replica.log.Position(), sl.replica.log.Start()})
		}
	}
	s.changed = s.changed[:0]
	s.route.out.send(&s.request)
}

func (s *stream) onResponse() {
	if s.closed {
		return
	}
	lag, by := s.follower.cluster.lagOf(s.follower.id)
	if lag != nil && slices.ContainsFunc(s.answers, func(a answer) bool { return len(a.batches) > 0 }) {
		lag.hits++
		s.lag.Reset(by)
		return
	}
	s.takeAnswers()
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
	before, start, highWatermark := part.log.Position(), part.log.Start(), part.log.HighWatermark()
	switch {
	case a.refusal == code.OffsetOutOfRange:
		p.lose(part, part.log.EnterRange(a.head, a.end), lostToLeader)
		if part.log.Position() == before {
			part.backOff()
		}
	case a.refusal == code.FencedLeaderEpoch:
		part.unfollow() // until newer metadata arrives
	case a.refusal != code.None:
		part.backOff()
	case a.diverging != replication.NoEpoch:
		p.lose(part, part.log.Reconcile(a.diverging), lostToLeader)
	case part.log.Overlaps(a.batches):
		p.cluster.Notice(p.id, "stops fetching %s/%d, as Kafka does, because its log ends at %d, inside a batch of its leader",
			part.topic, part.key.index, part.log.End())
		part.failedIn = part.state
		part.unfollow()
	default:
		part.log.Copy(a.batches, a.highWatermark, a.head.End, p.queue.Now())
	}
	if part.log.Position() != before {
		p.cluster.lastChange = p.queue.Now()
		s.list(a.slot)
		part.tend()
	}
	if part.log.Start() != start {
		part.startMoved()
	}
	if part.log.Start() != a.slot.start {
		s.list(a.slot)
	}
	if part.log.HighWatermark() != highWatermark {
		part.highWatermarkMoved()
	}
}

func (part *partition) backOff() {
	p := part.proc
	part.unfollow()
	part.backingOff, p.backingOff = true, append(p.backingOff, part)
	if !p.backoff.IsSet() {
		p.backoff.Reset(p.tuning.FetchBackoff)
	}
}

func (p *process) endBackoff() {
	waiting := p.backingOff
	p.backingOff = nil
	for _, part := range waiting {
		if part.backingOff && part.leader == nil {
			part.follow()
		}
	}
}
