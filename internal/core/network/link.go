package network

import (
	"slices"
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/core/effects"
)

// Link carries messages one way. Without a fault it takes no time.
//
// Invariant: messages arrive in the order in which they were sent, though any may be lost.
type Link struct {
	queue    *clock.Queue
	from, to int32

	cutBy, slowedBy *effects.Fault
	delay           time.Duration
	transit         []transit
	timer           clock.Timer
}

type transit struct {
	due clock.Time
	*Envelope
}

// Open reports whether a message sent now can arrive.
func (l *Link) Open() bool { return l.cutBy == nil }

// Clear reports whether a message sent now arrives now.
func (l *Link) Clear() bool { return l.cutBy == nil && l.delay == 0 && len(l.transit) == 0 }

// Send delivers a message after the present event at the earliest. A loss is told at once.
func (l *Link) Send(e *Envelope) {
	switch {
	case l.Clear():
		l.queue.Post(e)
	case l.cutBy != nil:
		l.cutBy.Hit()
		e.Lost()
	default:
		if l.slowedBy != nil {
			l.slowedBy.Hit()
		}
		l.transit = append(l.transit, transit{l.queue.Now() + l.delay, e})
		l.timer.ResetAt(l.transit[0].due)
	}
}

// InTransit returns the messages that a delay holds back.
func (l *Link) InTransit() []*Envelope {
	all := make([]*Envelope, len(l.transit))
	for i, t := range l.transit {
		all[i] = t.Envelope
	}
	return all
}

// Run delivers the messages that are due.
func (l *Link) Run() {
	for len(l.transit) > 0 && l.transit[0].due <= l.queue.Now() {
		l.queue.Post(l.transit[0].Envelope)
		l.transit[0], l.transit = transit{}, l.transit[1:]
	}
	if len(l.transit) > 0 {
		l.timer.ResetAt(l.transit[0].due)
	}
}

// applyFaults works out the link's state anew, for messages in transit too.
func (l *Link) applyFaults(set *effects.Set) {
	l.cutBy, l.slowedBy, l.delay = nil, nil, 0
	for _, f := range set.Conditions() {
		if l.cutBy == nil && Cuts(f, l.from, l.to) {
			l.cutBy = f
		}
		if d := delays(f, l.from, l.to); d > l.delay {
			l.slowedBy, l.delay = f, d
		}
	}
	if l.cutBy != nil {
		dropped := l.transit
		l.transit = nil
		for _, t := range dropped {
			l.Send(t.Envelope)
		}
	}
	for i := range l.transit {
		l.transit[i].due = min(l.transit[i].due, l.queue.Now()+l.delay)
	}
	l.Run()
}

// Route is the two links between a pair of parties.
type Route struct{ Out, Back *Link }

// Open reports whether both links are.
func (r Route) Open() bool { return r.Out.Open() && r.Back.Open() }

// Clear reports whether both links are.
func (r Route) Clear() bool { return r.Out.Clear() && r.Back.Clear() }

// RoundTrip is how long the links delay a message and its answer.
func (r Route) RoundTrip() time.Duration { return r.Out.delay + r.Back.delay }

// Links holds the links that were ever used, in order of first use.
type Links struct {
	Queue  *clock.Queue
	Faults *effects.Set
	all    []*Link
	// spare has room for the next links, which a starting cluster makes in numbers.
	spare []Link
}

// Route returns the links between two parties: brokers, faults.Controller or faults.Clients.
func (n *Links) Route(from, to int32) Route { return Route{n.link(from, to), n.link(to, from)} }

const linksAtOnce = 8

func (n *Links) link(from, to int32) *Link {
	if i := slices.IndexFunc(n.all, func(l *Link) bool { return l.from == from && l.to == to }); i >= 0 {
		return n.all[i]
	}
	if len(n.spare) == 0 {
		n.spare, n.all = make([]Link, linksAtOnce), slices.Grow(n.all, linksAtOnce)
	}
	l := &n.spare[0]
	*l, n.spare = Link{queue: n.Queue, from: from, to: to}, n.spare[1:]
	l.timer = n.Queue.TimerFor(nil, l)
	l.applyFaults(n.Faults)
	n.all = append(n.all, l)
	return l
}

// ApplyFaults must follow each change of the faults.
func (n *Links) ApplyFaults() {
	for _, l := range n.all {
		l.applyFaults(n.Faults)
	}
}
