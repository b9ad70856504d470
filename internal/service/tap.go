package service

import (
	"context"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/server"
)

// longestFetchWait has brokers answer an empty Fetch early. Some clients neither shut down, rebalance nor
// read another broker's records until it is answered, which takes up to 10 s.
const longestFetchWait = 200

// tap is one connection of a process.
type tap struct {
	*Harness
	process *process
	broker  int32
	hangUp  func()
}

func (h *Harness) newTap(listener int, broker int32, hangUp func()) server.Tap {
	h.mu.Lock()
	defer h.mu.Unlock()
	p := h.listeners[listener]
	if p == nil {
		return nil
	}
	t := &tap{h, p, broker, hangUp}
	p.taps[t] = true
	return t
}

// Closed implements server.Tap.
func (t *tap) Closed() {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.process.taps, t)
}

// locked calls f with both the cluster and the harness to itself.
func (h *Harness) locked(f func(*core.Cluster)) {
	h.cluster.Inspect(func(c *core.Cluster) {
		h.mu.Lock()
		defer h.mu.Unlock()
		f(c)
	})
}

// Request implements server.Tap.
func (t *tap) Request(ctx context.Context, request kmsg.Request) server.Passage {
	if fetch, ok := request.(*kmsg.FetchRequest); ok {
		fetch.MaxWaitMillis = min(fetch.MaxWaitMillis, longestFetchWait)
	}
	if fetch, ok := request.(*kmsg.ShareFetchRequest); ok {
		fetch.MaxWaitMillis = min(fetch.MaxWaitMillis, longestFetchWait)
	}
	e := newExchange(t.process, t.broker, request)
	var caught *catch
	t.locked(func(c *core.Cluster) {
		if t.noteRequest(c, e); ctx.Err() == nil {
			caught = t.catches(c, e, false)
		}
	})
	resolution := t.await(ctx, t.process, caught)
	t.delayHeartbeat(ctx, e)
	t.locked(func(c *core.Cluster) {
		e.held, e.refusal = caught != nil, resolution.Refusal
		if e.refusal != 0 {
			e.answered = time.Now()
		} else if !resolution.HangUp {
			t.notePassing(c, e)
		}
	})
	if resolution.Refusal != 0 && !resolution.HangUp {
		return server.Passage{Answer: core.Refusal(request, resolution.Refusal), HangUp: e.silent} // as a broker does
	}
	return server.Passage{HangUp: resolution.HangUp,
		Replied: func(reply core.Reply) bool { return t.replied(ctx, e, reply) }}
}

// delayHeartbeat lets a thawed process act before it learns of its eviction. Otherwise a race would decide that.
func (t *tap) delayHeartbeat(ctx context.Context, e *exchange) {
	if e.api != kmsg.Heartbeat && e.api != kmsg.ConsumerGroupHeartbeat {
		return
	}
	t.mu.Lock()
	delay := time.Until(t.process.unawareUntil)
	t.mu.Unlock()
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
}

func (t *tap) replied(ctx context.Context, e *exchange, reply core.Reply) bool {
	var caught *catch
	t.locked(func(c *core.Cluster) {
		t.noteReply(c, e, reply)
		caught = t.catches(c, e, true)
	})
	resolution := t.await(ctx, t.process, caught)
	if resolution.HangUp || resolution.Refusal != 0 { // an answer that is made cannot become another
		return false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.noteDelivery(e)
	return true
}
