package core

import (
	"slices"
	"time"

	"github.com/ksim/ksim/internal/controller"
)

// forwardTimeout is how long a broker tries to pass a client's request on to the controller.
const forwardTimeout = time.Minute

// controllerCall is a broker's request to the controller. If it or its answer is lost, it is sent
// again when the route is mended, so the controller may see it twice.
type controllerCall struct {
	envelope // carries the request, and then the answer
	proc     *process
	ask      func(*controller.Controller)
	answered func()
	over     bool
}

// callController runs ask at the controller, and then answered back at the broker. The answer
// travels behind the metadata that the call caused.
func (p *process) callController(ask func(*controller.Controller), answered func()) *controllerCall {
	call := &controllerCall{proc: p, ask: ask, answered: answered}
	p.sendCall(call)
	return call
}

// forward is callController for a client's request, which does not wait for ever.
func (p *process) forward(ask func(*controller.Controller), answered, timedOut func()) {
	var call *controllerCall
	deadline := p.queue.After(&p.scope, forwardTimeout, func() {
		call.over = true
		timedOut()
	})
	call = p.callController(ask, func() {
		deadline.Stop()
		answered()
	})
}

func (p *process) sendCall(call *controllerCall) {
	call.envelope = envelope{message: call}
	p.toController.out.send(&call.envelope)
}

func (call *controllerCall) arrive() {
	switch p := call.proc; {
	case call.to == nil:
		call.ask(p.cluster.controller)
		call.to = p
		p.toController.back.send(&call.envelope)
	case !call.over:
		call.over = true
		call.answered()
	}
}

func (call *controllerCall) lost() {
	p := call.proc
	p.calls = append(slices.DeleteFunc(p.calls, func(c *controllerCall) bool { return c.over }), call)
}

func (p *process) resendCalls() {
	if !p.toController.open() {
		return
	}
	lost := p.calls
	p.calls = nil
	for _, call := range lost {
		if !call.over {
			p.sendCall(call)
		}
	}
}
