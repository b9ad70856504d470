package frontend

import (
	"fmt"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/core/effects"
)

// hold is a request, a reply or a muted connection that an injected fault keeps waiting.
type hold struct {
	request *Request
	// resume is nil as long as the request has yet to be answered.
	resume func()
	timer  *clock.Timer
}

func (in *injection) newHold(r *Request) *hold {
	h := &hold{request: r}
	r.lent = true
	in.holds = append(in.holds, h)
	return h
}

func (in *injection) start(h *hold, resume func()) {
	h.resume = resume
	if in.Hold {
		return
	}
	h.timer = in.injector.Env.Queue.After(nil, max(in.Delay, in.Throttle), func() {
		in.holds = slices.DeleteFunc(in.holds, func(other *hold) bool { return other == h })
		h.end()
		in.endIfSpent()
	})
}

func (h *hold) end() {
	h.timer.Stop()
	if h.resume != nil {
		h.request.Conn.Proc.Post(h.resume)
	}
}

// throttle follows KIP-219: a client that knows to hold back is told at once, and an older one late.
func (in *injection) throttle(h *hold) {
	r, conn := h.request, h.request.Conn
	if body := r.reply.Body; body != nil {
		if change := r.api.Refusals.Throttle; change != nil {
			change(r, &r.reply)
		}
		body.(kmsg.SetThrottleResponse).SetThrottle(int32(min(in.Throttle.Milliseconds(), math.MaxInt32)))
		if _, holdsBack := body.(kmsg.ThrottleResponse).Throttle(); !holdsBack {
			in.start(h, r.showReply)
			return
		}
	}
	r.showReply()
	if conn.current != nil || conn.closed {
		in.start(h, func() {}) // another fault has kept or dropped the reply
		return
	}
	// A request without a body takes the connection's turn, so that real ones queue behind it.
	h.request = &Request{Conn: conn}
	conn.current = h.request
	in.start(h, func() {
		conn.current = nil
		conn.beginNext()
	})
}

func (in *injection) endHolds() {
	for _, h := range in.holds {
		h.end()
	}
	in.holds = nil
}

func (in *injection) endIfSpent() {
	if !in.spent() || in.fault.Ended() {
		return
	}
	waits := func(h *hold) bool {
		conn := h.request.Conn
		return !conn.Proc.Scope.Ended() && (h.resume != nil || conn.current == h.request)
	}
	if !slices.ContainsFunc(in.holds, waits) {
		in.injector.Env.Faults.Remove(in.fault)
	}
}

// LetGo lets the requests that a fault holds go on, or with nil those of all faults. A fault that has not used up its
// count goes on holding later ones.
func (j *Injector) LetGo(only *effects.Fault) error {
	if only != nil {
		if s, ok := only.Spec.(faults.Inject); !ok || !s.Hold {
			return fmt.Errorf("only a fault with hold can be released; heal ends this one: %s", only.Text)
		}
	}
	for _, in := range slices.Clone(j.active) {
		if in.Hold && (only == nil || in.fault == only) {
			in.endHolds()
			in.endIfSpent()
		}
	}
	return nil
}

func (j *Injector) heldRequests() (requests []*Request) {
	for _, in := range j.active {
		for _, h := range in.holds {
			if h.resume != nil && h.request.Body != nil {
				requests = append(requests, h.request)
			}
		}
	}
	return requests
}
