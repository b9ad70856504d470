// Package network is the links between brokers, the controller and clients, and the faults that cut or slow them.
package network

import "github.com/ksim/ksim/internal/clock"

// Message is something sent over a link. Exactly one of its methods is called, unless its receiver has ended.
type Message interface {
	Arrive()
	// Lost says that the link dropped it. Its connection then hangs until the link is mended.
	Lost()
}

// Letter is a message made of functions. A nil OnLoss does nothing.
type Letter struct{ OnArrival, OnLoss func() }

// Arrive calls OnArrival.
func (l Letter) Arrive() { l.OnArrival() }

// Lost calls OnLoss.
func (l Letter) Lost() {
	if l.OnLoss != nil {
		l.OnLoss()
	}
}

// Task is a message that crosses no link.
type Task func()

// Arrive does the task.
func (t Task) Arrive() { t() }

// Lost is never called.
func (Task) Lost() {}

// Envelope addresses a message. A nil receiver is one that never pauses or ends.
type Envelope struct {
	To *Inbox
	Message
}

// Run delivers the message, or keeps it for a paused receiver.
func (e *Envelope) Run() {
	switch to := e.To; {
	case to == nil || !to.Scope.Paused() && !to.Scope.Ended():
		e.Arrive()
	case !to.Scope.Ended():
		to.unread = append(to.unread, e)
	}
}

// Inbox is a receiver that can pause and end, as its Scope says.
type Inbox struct {
	Scope  *clock.Scope
	unread []*Envelope
}

// Unread returns what has arrived during the pause, oldest first.
func (in *Inbox) Unread() []*Envelope { return in.unread }

// Resume ends the pause, and delivers what has arrived during it.
func (in *Inbox) Resume(queue *clock.Queue) {
	in.Scope.Resume()
	for _, e := range in.unread {
		queue.Post(e)
	}
	in.unread = nil
}
