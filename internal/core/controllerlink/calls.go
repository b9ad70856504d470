package controllerlink

import (
	"slices"
	"time"

	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/network"
)

// forwardTimeout is how long a broker tries to pass a client's request on to the controller.
const forwardTimeout = time.Minute

// call is a broker's request to the controller. If it or its answer is lost, it is sent again when the route is
// mended, so the controller may see it twice.
type call struct {
	envelope network.Envelope // carries the request, and then the answer
	link     *Link
	ask      func(*controller.Controller)
	answered func()
	over     bool
	busy     *bool // see Hub.reads
}

// Call runs ask at the controller, and then answered back at the broker. ask must not keep its argument.
func (l *Link) Call(ask func(*controller.Controller), answered func()) {
	(&call{link: l, ask: ask, answered: answered}).send()
}

// Forward is Call for a client's request, which does not wait for ever.
func (l *Link) Forward(ask func(*controller.Controller), answered, timedOut func()) {
	c := &call{link: l, ask: ask, busy: &l.forwardWaits}
	deadline := l.hub.queue.After(l.inbox.Scope, forwardTimeout, func() {
		c.over = true
		timedOut()
	})
	c.answered = func() {
		deadline.Stop()
		answered()
	}
	c.send()
}

func (c *call) send() {
	c.envelope = network.Envelope{Message: c}
	c.link.route.Out.Send(&c.envelope)
}

func (c *call) Arrive() {
	switch l := c.link; {
	case c.envelope.To == nil:
		if !l.hub.reads(c, c.busy) {
			return
		}
		c.ask(l.hub.controller)
		c.envelope.To = l.inbox
		l.route.Back.Send(&c.envelope)
	case !c.over:
		c.over = true
		c.answered()
	}
}

func (c *call) Lost() {
	l := c.link
	l.lostCalls = append(slices.DeleteFunc(l.lostCalls, func(other *call) bool { return other.over }), c)
}

// ResendCalls repeats those that were lost, if the route has been mended and the controller runs.
func (l *Link) ResendCalls() {
	if !l.Open() {
		return
	}
	lost := l.lostCalls
	l.lostCalls = nil
	for _, c := range lost {
		if !c.over {
			c.send()
		}
	}
}
