package service

import (
	"context"
	"errors"
	"maps"
	"math"
	"os"
	"slices"
	"time"

	"github.com/ksim/ksim/internal/outputs"
	"github.com/ksim/ksim/internal/steps"
)

// These are in units of the service's latency, which is 300 ms or more.
const (
	// lingering is the lull after which a service without wants has shown all its outputs.
	lingering = 2
	// givingUp is the lull after which an output whose input is committed will not come.
	givingUp = 3
	// outboxDelay is givingUp for a service with state of its own, which may hold the output for a retry.
	outboxDelay = 10
	// commitTimer outlasts the usual 5 s of auto-commit.
	commitTimer = 20
	// producing is how long a service without input goes on, if it does not stop by itself.
	producing = 10
)

// Check implements steps.Service.
func (h *Harness) Check(ctx context.Context, check steps.ServiceCheck) error {
	if h.dir == "" {
		return errUndeclared
	}
	if !h.hasEffects() && (check.Reported || h.wantsEffects()) {
		return errNoEffects
	}
	_ = h.Resolve(steps.Resolution{}) // it cannot fail
	for n := range h.instances {
		_ = h.Thaw(ctx, n) // most were never started
	}
	if !h.anyInstance(0, func(in *instance) bool { return in.wanted }) {
		if err := errors.Join(h.Start(ctx, h.firstInstance()), h.RunUntil(ctx, steps.Ready, 0, 0)); err != nil {
			return err
		}
	}
	if err := h.Feed(ctx, math.MaxInt, false); err != nil {
		return err
	}
	f, err := h.finish(ctx, check, false)
	if err == nil && f.deservesRestart() {
		if err = h.Start(ctx, h.firstInstance()); err == nil {
			f, err = h.finish(ctx, check, true)
		}
	}
	if err != nil {
		return err
	}
	h.outcome.Outputs = f.records
	for _, topic := range slices.Sorted(maps.Keys(h.history.inputPartitions)) {
		if h.watch.grouped[topic] && !f.hasCommitOn(topic) || slices.Contains(h.spec.NoCommits, topic) {
			h.outcome.NoCommits = append(h.outcome.NoCommits, topic)
		}
	}
	if h.outcome.Finding = h.judge(f); h.outcome.Finding != nil {
		h.outcome.Finding.Log = append([]string{}, h.log.tail()...)
		return &steps.Unmet{Reason: h.outcome.Finding.String()}
	}
	return nil
}

func (h *Harness) firstInstance() int {
	for n := range h.instances {
		if h.instances[n].down != nil {
			return n
		}
	}
	return 1
}

func (h *Harness) wantsEffects() bool {
	return slices.ContainsFunc(h.wants, func(w outputs.Want) bool { return w.Topic == outputs.Effects })
}

// ending is the state in which the service was stopped.
type ending struct {
	*view
	check steps.ServiceCheck
	// records are all outputs, with the effects.
	records    []outputs.Record
	difference outputs.Difference
	// stalled says that it was stopped for making no progress, after so long.
	stalled bool
	waited  time.Duration
}

// deservesRestart is true where ksim's SIGTERM may be why something is undone. A service that has stalled
// with outputs missing gets none, since no supervisor would give it one.
func (f *ending) deservesRestart() bool {
	d := f.difference
	if f.hopeless || len(f.ends) == 0 || len(d.Duplicated) > 0 || len(d.Missing) > 0 && f.stalled {
		return false
	}
	return len(d.Missing) > 0 || !f.committed
}

// finish lets the service come to its end, stops it, and compares.
func (h *Harness) finish(ctx context.Context, check steps.ServiceCheck, restarted bool) (*ending, error) {
	began, effects := time.Now(), 0
	v, reached, err := h.runUntil(ctx, 0, func(v *view) bool {
		if v.quiet >= h.spec.Patience/3 {
			h.stopRivals(ctx)
		}
		if len(h.inputs) == 0 {
			return h.hasProduced(v, began)
		}
		return h.hasFinished(v, check, restarted) && !h.effectsGrow(ctx, &effects)
	})
	if err != nil {
		return nil, err
	}
	f := &ending{check: check, stalled: !reached, waited: v.quiet}
	grace := gracePeriod
	switch { // some take seconds to close, and some ignore SIGTERM
	case v.drained && v.complete() && !h.hasEffects() && len(h.wants) > 0 && !h.writesAtStop():
		grace = h.spec.Latency
	case v.drained && len(v.ends) > 0:
		grace = min(grace, outboxDelay*h.spec.Latency)
	}
	h.stopAll(ctx, func(_ context.Context, n int) error { return h.terminate(n, grace) })
	if f.view, err = h.look(); errors.Join(err, ctx.Err()) != nil {
		return nil, errors.Join(err, ctx.Err())
	}
	f.hopeless, f.committed = v.hopeless, !slices.ContainsFunc(h.inputs, func(in input) bool {
		return f.owesCommit(h, in)
	})
	f.records = markLate(v.records, f.view.records)
	lines, err := h.readEffects(ctx)
	f.records = append(f.records, lines...)
	if !check.Reported {
		f.difference = h.wantMatcher().Compare(f.records, check.Rules, h.inputIndex())
	}
	if f.hopeless {
		return f, nil // that explains it better than what the effects make of it
	}
	return f, err
}

// markLate marks the records that came after the service was told to stop.
func markLate(before, after []outputs.Record) []outputs.Record {
	ends := map[partition]int64{}
	for _, r := range before {
		ends[partition{r.Topic, r.Partition}] = r.Offset + 1
	}
	marked := slices.Clone(after)
	for i, r := range marked {
		if r.Offset >= ends[partition{r.Topic, r.Partition}] {
			marked[i].After = outputs.AtStop
		}
	}
	return marked
}

func (f *ending) owesCommit(h *Harness, in input) bool {
	return h.watch.grouped[in.topic] && f.passed[in.partition] <= in.offset && !f.isTable(h, in.topic)
}

// isTable reports whether the service commits the input that is fed last, and never this one. It reads that
// whole at each start.
func (v *view) isTable(h *Harness, topic string) bool {
	return !v.hasCommitOn(topic) && v.hasCommitOn(h.inputs[len(h.inputs)-1].topic)
}

// lagsOnlyOnTables reports whether it has read tables, and has committed all else.
func (v *view) lagsOnlyOnTables(h *Harness) bool {
	for _, topic := range v.lagging {
		if _, isInput := h.history.inputPartitions[topic]; !isInput || !v.isTable(h, topic) {
			return false
		}
	}
	for at, end := range v.ends {
		if h.watch.grouped[at.topic] && v.passed[at] < end && !v.isTable(h, at.topic) {
			return false
		}
	}
	return v.fetched && len(v.lagging) > 0
}

func (v *view) hasCommitOn(topic string) bool {
	for at, offset := range v.offsets {
		if at.topic == topic && offset > 0 {
			return true
		}
	}
	return false
}

// commitsAll reports whether commits cover all that was fed, which is the service's own word that it is done.
func (v *view) commitsAll(but []string) (some bool) {
	for at, end := range v.ends {
		if slices.Contains(but, at.topic) {
			continue
		}
		if some = true; v.offsets[at] < end {
			return false
		}
	}
	return some
}

func (h *Harness) writesAtStop() bool {
	return slices.ContainsFunc(h.wants, func(w outputs.Want) bool { return w.After == outputs.AtStop })
}

// stopRivals leaves one instance, since two may fence each other for ever.
func (h *Harness) stopRivals(ctx context.Context) {
	first := true
	for n := range h.instances {
		if h.isWanted(n) {
			if !first {
				_ = h.Kill(ctx, n) // the caller looks at ctx
			}
			first = false
		}
	}
}

func (h *Harness) hasProduced(v *view, began time.Time) bool {
	return h.anyInstance(0, func(in *instance) bool { return in.completed }) ||
		v.ready && len(v.records) > 0 &&
			(v.quiet >= givingUp*h.spec.Latency || time.Since(began) >= producing*h.spec.Latency)
}

func (h *Harness) hasFinished(v *view, check steps.ServiceCheck, restarted bool) bool {
	lull := func(latencies time.Duration) bool { return v.ready && v.quiet >= latencies*h.spec.Latency }
	// A timer that commits the tables would have fired by then.
	drained := func() bool {
		return v.drained || !restarted && v.idle >= commitTimer*h.spec.Latency && v.lagsOnlyOnTables(h)
	}
	switch learning := len(h.wants) == 0; {
	case learning && drained():
		return lull(commitTimer) || (len(v.records) > 0 || h.hasEffects()) && lull(lingering)
	case v.fetched && !v.committed && h.endsOneShort(v) && lull(commitTimer):
		return true
	case learning:
		return v.fetched && (!restarted || v.committed) && lull(commitTimer)
	case !v.complete() && v.drained && !restarted && v.commitsAll(h.spec.NoCommits):
		return lull(1) // what it has committed must come after a restart too
	case !v.complete() && v.drained && h.keepsState():
		return lull(outboxDelay)
	case !v.complete() && v.drained:
		return lull(givingUp)
	case !v.complete():
		return h.writesAtStop() && !restarted && v.fetched && lull(givingUp) ||
			h.allExcused(v, check) && v.fetched && lull(commitTimer)
	case v.committed && (h.wantsEffects() || len(check.Latest) > 0):
		return restarted && lull(givingUp) || !restarted && (v.drained && lull(1) || lull(commitTimer))
	case v.committed:
		return v.drained || lull(1)
	case restarted || !v.fetched:
		return false
	case check.StopEarly:
		return lull(1)
	}
	// Effects cannot be seen while it runs, so only the commit tells a slow service from a stuck one.
	return !h.wantsEffects() && lull(givingUp)
}

func (h *Harness) allExcused(v *view, check steps.ServiceCheck) bool {
	return check.DeadLetter != "" && v.quiet >= commitTimer*h.spec.Latency &&
		!slices.ContainsFunc(h.wantMatcher().Compare(v.records, check.Rules, h.inputIndex()).Missing,
			func(want int) bool { return h.wants[want].Topic != outputs.Effects })
}

// endsOneShort reports whether each commit is at the last record instead of past it, which no waiting mends.
func (h *Harness) endsOneShort(v *view) bool {
	for at, end := range v.ends {
		if h.watch.grouped[at.topic] && v.offsets[at] != end-1 {
			return false
		}
	}
	return v.complete() && len(v.ends) > 0
}

func (h *Harness) keepsState() bool {
	files, _ := os.ReadDir(h.dir) // one that cannot be read holds none
	return len(files) > 0 || h.hasEffects() || h.spec.Reset != "" || h.Reset != nil
}

// effectsGrow is the only sign of life of a service that neither commits nor writes.
func (h *Harness) effectsGrow(ctx context.Context, last *int) bool {
	if !h.hasEffects() || len(h.watch.grouped) > 0 {
		return false
	}
	lines, _ := h.readEffects(ctx) // they are read again once the service has stopped
	size := 0
	for _, line := range lines {
		size += len(line.Value)
	}
	grown := size > *last
	if *last = size; grown {
		h.watch.stir()
	}
	return grown
}
