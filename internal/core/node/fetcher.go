package node

import (
	"slices"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/core/network"
)

// fetcher is a process's work as a follower.
//
// Invariant: it has one stream for each leader that any of its replicas follows, and no other.
type fetcher struct {
	proc       *Process
	streams    []*stream
	backingOff []*Replica
	backoff    clock.Timer
}

func (f *fetcher) start(p *Process) {
	f.proc, f.backoff = p, p.Queue.TimerFor(&p.Scope, clock.Func(f.endBackoff))
}

func (f *fetcher) wake() {
	for _, s := range f.streams {
		s.wake()
	}
}

// streamTo opens a stream unless there is one.
func (f *fetcher) streamTo(leader *Process) *stream {
	if i := slices.IndexFunc(f.streams, func(s *stream) bool { return s.leader == leader }); i >= 0 {
		return f.streams[i]
	}
	return f.newStream(leader)
}

func (f *fetcher) newStream(leader *Process) *stream {
	p := f.proc
	s := &stream{follower: p, leader: leader, route: p.set.links.Route(p.ID, leader.ID)}
	s.request = network.Envelope{To: &leader.Inbox, Message: streamRequest{s}}
	s.nudge = network.Envelope{To: &leader.Inbox, Message: streamNudge{s}}
	s.response = network.Envelope{To: &p.Inbox, Message: streamResponse{s}}
	s.lag = p.Queue.TimerFor(&p.Scope, clock.Func(s.takeAnswers))
	s.expiry = p.Queue.TimerFor(&leader.Scope, clock.Func(s.respond))
	f.streams = append(f.streams, s)
	return s
}

func (f *fetcher) closeStreams(match func(*stream) bool) {
	p := f.proc
	if !slices.ContainsFunc(f.streams, match) {
		return
	}
	for _, part := range p.Replicas.List {
		if part.following != nil && match(part.following.stream) {
			part.unfollow()
		}
	}
}

// refollow brings every stream in line with the faults in force and the brokers that are up.
func (f *fetcher) refollow() {
	p := f.proc
	f.closeStreams(func(s *stream) bool { return s.broken && s.route.Open() })
	for _, part := range p.Replicas.List {
		if part.Proc == p && part.Leader == nil {
			part.follow()
		}
	}
	slow, _ := p.slowDisk()
	if lag, _ := lagOf(&p.Env.Faults, p.ID); lag == nil && slow == nil {
		for _, s := range f.streams {
			if s.lag.IsSet() {
				s.lag.Reset(0)
			}
		}
	}
}

func (part *Replica) backOff() {
	p, f := part.Proc, &part.Proc.fetcher
	part.unfollow()
	part.backingOff, f.backingOff = true, append(f.backingOff, part)
	if !f.backoff.IsSet() {
		f.backoff.Reset(p.Tuning.FetchBackoff)
	}
}

func (f *fetcher) endBackoff() {
	waiting := f.backingOff
	f.backingOff = nil
	for _, part := range waiting {
		if part.backingOff && part.Leader == nil {
			part.follow()
		}
	}
}
