package core

import (
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
)

// peerCheck is how soon a broker notices that the connection of a call has been reset.
const peerCheck = 250 * time.Millisecond

// peerCall is one broker's request to another, or to itself.
type peerCall struct {
	from, to *process // to is nil if nothing listens there
	route    route
	deadline clock.Time
	check    *clock.Timer
	lost     bool
	done     func(outcome int16) // nil once it is over
}

// callPeer runs ask on a broker and brings its answer back to done, over the links between them. If
// the connection is refused or reset, or request.timeout.ms passes, done gets NETWORK_EXCEPTION.
func (p *process) callPeer(id int32, ask func(peer *process, answer func(outcome int16)), done func(outcome int16)) {
	call := &peerCall{from: p, to: p.cluster.serving(id), done: done, deadline: p.queue.Now() + p.setting("request.timeout.ms").Millis()}
	if id != p.id {
		call.route = p.cluster.route(p.id, id)
	}
	call.check = p.queue.After(&p.scope, peerCheck, call.review)
	answer := func(outcome int16) { call.send(call.route.back, p, func() { call.finish(outcome) }) }
	call.send(call.route.out, call.to, func() {
		if call.to == nil {
			answer(code.NetworkException)
		} else {
			ask(call.to, answer)
		}
	})
}

func (call *peerCall) send(over *link, to *process, arrive func()) {
	if over == nil {
		call.from.post(arrive)
	} else {
		over.send(&envelope{to, letter{onArrival: arrive, onLoss: func() { call.lost = true }}})
	}
}

func (call *peerCall) review() {
	broken := call.lost || call.to != nil && call.to.scope.Ended()
	if left := call.deadline - call.from.queue.Now(); left <= 0 || broken && call.route.open() {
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
