package node

import (
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/network"
)

// peerCheck is how soon a broker notices that the connection of a call has been reset.
const peerCheck = 250 * time.Millisecond

// peerCall is one broker's request to another, or to itself.
type peerCall struct {
	from, to *Process // to is nil if nothing listens there
	route    network.Route
	deadline clock.Time
	check    *clock.Timer
	lost     bool
	done     func(outcome int16) // nil once it is over
}

// CallPeer runs ask on a broker and brings its answer back to done, over the links between them. If
// the connection is refused or reset, or request.timeout.ms passes, done gets NETWORK_EXCEPTION.
func (p *Process) CallPeer(id int32, ask func(peer *Process, answer func(outcome int16)), done func(outcome int16)) {
	call := &peerCall{
		from: p, to: p.set.Serving(id), done: done, deadline: p.Queue.Now() + p.Setting("request.timeout.ms").Millis(),
	}
	if id != p.ID {
		call.route = p.set.links.Route(p.ID, id)
	}
	call.check = p.Queue.After(&p.Scope, peerCheck, call.review)
	answer := func(outcome int16) { call.send(call.route.Back, p, func() { call.finish(outcome) }) }
	call.send(call.route.Out, call.to, func() {
		if call.to == nil {
			answer(code.NetworkException)
		} else {
			ask(call.to, answer)
		}
	})
}

func (call *peerCall) send(over *network.Link, to *Process, arrive func()) {
	if over == nil {
		call.from.Post(arrive)
		return
	}
	e := &network.Envelope{Message: network.Letter{OnArrival: arrive, OnLoss: func() { call.lost = true }}}
	if to != nil {
		e.To = &to.Inbox
	}
	over.Send(e)
}

func (call *peerCall) review() {
	broken := call.lost || call.to != nil && call.to.Scope.Ended()
	if left := call.deadline - call.from.Queue.Now(); left <= 0 || broken && call.route.Open() {
		call.finish(code.NetworkException)
	} else {
		call.check.Reset(min(left, peerCheck))
	}
}

func (call *peerCall) finish(outcome int16) {
	if done := call.done; done != nil {
		call.done = nil
		call.check.Stop()
		done(outcome)
	}
}
