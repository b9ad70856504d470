package core

import (
	"slices"
	"time"

	"github.com/ksim/ksim/internal/clock"
)

// message is something sent over a link. Exactly one of its methods is called, unless its receiver
// has ended.
type message interface {
	arrive()
	// lost says that the link dropped it. Its connection then hangs until the link is mended.
	lost()
}

// letter is a message made of functions. A nil onLoss does nothing.
type letter struct{ onArrival, onLoss func() }

func (l letter) arrive() { l.onArrival() }

func (l letter) lost() {
	if l.onLoss != nil {
		l.onLoss()
	}
}

// errand is a message that crosses no link.
type errand func()

func (e errand) arrive() { e() }
func (errand) lost()     {}

// envelope addresses a message. A nil receiver is the controller or a client, which never pause.
type envelope struct {
	to *process
	message
}

// Run delivers the message, or keeps it for a paused receiver.
func (e *envelope) Run() {
	switch p := e.to; {
	case p == nil || !p.scope.Paused() && !p.scope.Ended():
		e.arrive()
	case !p.scope.Ended():
		p.inbox = append(p.inbox, e)
	}
}

// link carries messages one way, in order. Without a fault it takes no time.
type link struct {
	queue    *clock.Queue
	from, to int32

	cutBy, slowedBy *Fault
	delay           time.Duration
	transit         []transit
	timer           clock.Timer
}

type transit struct {
	due clock.Time
	*envelope
}

func (l *link) open() bool { return l.cutBy == nil }

// clear reports whether a message sent now arrives now.
func (l *link) clear() bool { return l.cutBy == nil && l.delay == 0 && len(l.transit) == 0 }

func (l *link) send(e *envelope) {
	switch {
	case l.clear():
		l.queue.Post(e)
	case l.cutBy != nil:
		l.cutBy.hits++
		e.lost()
	default:
		if l.slowedBy != nil {
			l.slowedBy.hits++
		}
		l.transit = append(l.transit, transit{l.queue.Now() + l.delay, e})
		l.timer.ResetAt(l.transit[0].due)
	}
}

// Run delivers the messages that are due.
func (l *link) Run() {
	for len(l.transit) > 0 && l.transit[0].due <= l.queue.Now() {
		l.queue.Post(l.transit[0].envelope)
		l.transit[0], l.transit = transit{}, l.transit[1:]
	}
	if len(l.transit) > 0 {
		l.timer.ResetAt(l.transit[0].due)
	}
}

// applyFaults works out the link's state anew, for messages in transit too.
func (l *link) applyFaults(faults []*Fault) {
	l.cutBy, l.slowedBy, l.delay = nil, nil, 0
	for _, f := range faults {
		if l.cutBy == nil && f.cuts(l.from, l.to) {
			l.cutBy = f
		}
		if d := f.delays(l.from, l.to); d > l.delay {
			l.slowedBy, l.delay = f, d
		}
	}
	if l.cutBy != nil {
		dropped := l.transit
		l.transit = nil
		for _, t := range dropped {
			l.send(t.envelope)
		}
	}
	for i := range l.transit {
		l.transit[i].due = min(l.transit[i].due, l.queue.Now()+l.delay)
	}
	l.Run()
}

// route is the two links between a pair of parties.
type route struct{ out, back *link }

func (r route) open() bool  { return r.out.open() && r.back.open() }
func (r route) clear() bool { return r.out.clear() && r.back.clear() }

// links holds the links that were ever used, in order of first use.
type links []*link

func (c *Cluster) route(from, to int32) route { return route{c.link(from, to), c.link(to, from)} }

func (c *Cluster) link(from, to int32) *link {
	if i := slices.IndexFunc(c.links, func(l *link) bool { return l.from == from && l.to == to }); i >= 0 {
		return c.links[i]
	}
	l := &link{queue: &c.queue, from: from, to: to}
	l.timer = c.queue.TimerFor(nil, l)
	l.applyFaults(c.faults)
	c.links = append(c.links, l)
	return l
}

// disturb makes a change to the network or to a process. Resting heartbeats and fetches count on
// there being none, so they are woken first; afterwards everyone tries again what was stuck.
func (c *Cluster) disturb(change func()) {
	for _, n := range c.nodes {
		if p := n.proc; p != nil {
			p.wake()
		}
	}
	change()
	c.traceConditions()
	c.watch.disturbed = true
	for _, l := range c.links {
		l.applyFaults(c.faults)
	}
	for _, n := range c.nodes {
		if p := n.proc; p != nil {
			c.resumeFeed(p)
			c.queue.Post(&p.reconnection)
		}
	}
}
