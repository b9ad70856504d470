package service

import (
	"context"
	"slices"
	"time"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps"
)

const (
	pollInterval = 10 * time.Millisecond
	// expiryInterval is how often, in a lull, what clients have left behind is timed out.
	expiryInterval = 2 * time.Second
	// longestWait is how many times its patience a service gets, however busy it seems.
	longestWait = 8
)

// runUntil returns the last view, and whether it was the one that was waited for.
func (h *Harness) runUntil(ctx context.Context, within time.Duration, reached func(*view) bool) (*view, bool, error) {
	began, expired := h.watch.elapsed, time.Now()
	for {
		v, err := h.look()
		switch waited := h.watch.elapsed - began; {
		case err != nil:
			return v, false, err
		case reached(v):
			return v, true, nil
		case within > 0 && waited >= within:
			return v, false, nil
		case within == 0 && (v.connected && v.quiet >= h.spec.Patience ||
			waited >= longestWait*h.spec.Patience), v.hopeless:
			return v, false, nil
		case min(v.quiet, time.Since(expired)) >= expiryInterval:
			expired = time.Now()
			_ = h.cluster.Do((*core.Cluster).ExpireClients) // the next look has the error too
		}
		select {
		case <-ctx.Done():
			return v, false, ctx.Err()
		case <-time.After(pollInterval + min(v.quiet/50, pollInterval)):
		}
	}
}

// RunUntil implements steps.Service.
func (h *Harness) RunUntil(ctx context.Context, milestone steps.Milestone, n int, within time.Duration) error {
	if h.dir == "" {
		return errUndeclared
	}
	began := time.Now()
	_, _, err := h.runUntil(ctx, within, func(v *view) bool {
		// A commit timer runs by the wall clock, however busy the machine is.
		return h.hasReached(v, milestone, n) ||
			milestone == steps.Overtaken && within > 0 && time.Since(began) >= within*3/2
	})
	return err
}

func (h *Harness) hasReached(v *view, milestone steps.Milestone, n int) bool {
	done := v.ready && v.drained && v.quiet >= h.lull(v)
	switch milestone {
	case steps.Connected:
		return h.anyInstance(n, func(in *instance) bool {
			return in.process.running() && !in.process.connected.IsZero()
		})
	case steps.Stopped:
		return !h.anyInstance(n, func(in *instance) bool { return in.process.running() })
	case steps.Ready:
		return n == 0 && v.polled || v.readers[n]
	case steps.Fetched:
		return v.fetched
	case steps.Caught:
		if len(h.inputs) == 0 {
			return v.holding || h.anyInstance(0, func(in *instance) bool { return in.completed })
		}
		return v.holding || v.complete() && done && h.fed > 0 && v.quiet >= 2*h.spec.Latency
	case steps.Overtaken:
		return !v.holding && v.quiet >= h.spec.Latency || h.isOvertaken(v)
	case steps.Committed:
		return v.ready && v.drained && h.showsDone(v) || done
	case steps.Idle:
		// Without wants to go by, the first output may take longer than any other.
		warm := len(h.wants) > 0 || len(v.records) > 0 || v.quiet >= 5*h.spec.Latency
		return done || v.ready && v.fetched && v.complete() &&
			(v.drained && len(h.wants) > 0 && h.showsDone(v) || warm && v.quiet >= h.spec.Latency)
	}
	return true
}

// showsDone reports whether the outputs that are due are there. Only a commit speaks for effects.
func (h *Harness) showsDone(v *view) bool {
	return v.complete() && (!h.wantsEffects() || v.commitsAll(h.spec.NoCommits))
}

// lull is how long a service that has committed all must be quiet, until nothing more is expected of it.
func (h *Harness) lull(v *view) time.Duration {
	if h.showsDone(v) {
		return h.spec.Latency / 3
	}
	return h.spec.Latency
}

// anyInstance asks of instance n, or with 0 of all.
func (h *Harness) anyInstance(n int, holds func(*instance) bool) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	for i := range h.instances {
		if (n == 0 || n == i) && holds(&h.instances[i]) {
			return true
		}
	}
	return false
}

// isOvertaken reports whether an input is committed whose output is not there.
func (h *Harness) isOvertaken(v *view) bool {
	if len(h.watch.grouped) == 0 {
		return false
	}
	uncommitted := func(i int) bool { return v.offsets[h.inputs[i].partition] <= h.inputs[i].offset }
	return v.committed || slices.ContainsFunc(v.missing[:min(len(v.missing), 50)], func(want int) bool {
		sources := h.inputIndex().SourcesOf(h.wants[want])
		return len(sources) > 0 && !slices.ContainsFunc(sources, func(i int) bool {
			return i >= h.fed || uncommitted(i)
		})
	})
}
