package service

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/outputs"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/trace"
)

// catch is a steps.Catch in force.
type catch struct {
	steps.Catch
	skipped, hits int
	// carrying matches the record that it waits for, if it does.
	carrying *outputs.Matcher
	// resolved is closed once resolution is set. A refusal goes on until then.
	resolved   chan struct{}
	resolution steps.Resolution
	until      time.Time
}

func (c *catch) end(resolution steps.Resolution) {
	if c != nil && c.until.IsZero() {
		c.resolution, c.until = resolution, time.Now().Add(resolution.For)
		close(c.resolved)
	}
}

// Catch implements steps.Service.
func (h *Harness) Catch(spec steps.Catch) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.catch.end(steps.Resolution{})
	h.catch = &catch{Catch: spec, resolved: make(chan struct{})}
	if spec.Carrying != nil {
		h.catch.carrying = outputs.NewMatcher([]outputs.Want{*spec.Carrying})
	}
	h.outcome.Strikes = append(h.outcome.Strikes, "")
	return nil
}

// Resolve implements steps.Service.
func (h *Harness) Resolve(resolution steps.Resolution) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.catch != nil && h.catch.hits == 0 {
		resolution.For = 0 // the request never came
	}
	h.catch.end(resolution)
	h.watch.stir()
	return nil
}

// CaughtBroker implements steps.Service.
func (h *Harness) CaughtBroker() int32 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.history.caughtBroker
}

// holding reports whether a request is held. The lock is held.
func (h *Harness) holding() bool { return h.catch != nil && h.catch.hits > 0 && h.catch.until.IsZero() }

// catches returns the catch that takes a request or its answer, if one does. The lock is held.
func (h *Harness) catches(cluster *core.Cluster, e *exchange, afterApply bool) *catch {
	c := h.catch
	if c == nil || c.Instance != e.process.instance || !e.is(c.API) ||
		c.Topic != "" && !slices.Contains(e.topics, c.Topic) {
		return nil
	}
	switch {
	case c.AfterApply != afterApply && !e.silent: // acks=0 has no answer to hold
		return nil
	case afterApply && c.API == kmsg.Fetch && e.delivery == "":
		return nil
	case c.carrying != nil && !slices.ContainsFunc(e.records, func(r outputs.Record) bool {
		return c.carrying.Matches(0, r)
	}):
		return nil
	case !c.until.IsZero() && !time.Now().Before(c.until):
		return nil
	case c.Single && c.hits > 0:
		return nil
	case c.skipped < c.Skip:
		c.skipped++
		return nil
	}
	if c.hits++; c.hits == 1 {
		h.history.caughtBroker, h.outcome.Strikes[len(h.outcome.Strikes)-1] = e.broker, e.describe()
		h.log.markFault()
		cluster.Act(trace.Act{Verb: trace.Strike, Actor: e.process.actor(), Note: e.describe()})
	}
	h.instances[c.Instance].caught++
	e.process.struck = e.process.struck || c.API != kmsg.Fetch
	return c
}

// await returns what is to become of a request, once its catch has ended and its process is not frozen.
func (h *Harness) await(ctx context.Context, p *process, c *catch) (resolution steps.Resolution) {
	wait := func(done <-chan struct{}) {
		select {
		case <-done:
		case <-ctx.Done():
			resolution.HangUp = true
		case <-p.cut:
			resolution.HangUp = true
		}
	}
	if c != nil {
		if wait(c.resolved); resolution.HangUp {
			return resolution
		}
		resolution = c.resolution
	}
	h.mu.Lock()
	thawed, killed := p.thawed, p.killed
	h.mu.Unlock()
	if resolution.HangUp = resolution.HangUp || killed; thawed != nil {
		wait(thawed)
	}
	return resolution
}
