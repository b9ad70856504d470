package search

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/chaos"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/inspect"
	"github.com/ksim/ksim/internal/trace"
)

// Kind is a way in which a run fails.
type Kind string

// The kinds of failure. Those up to Corruption can be Kafka's own behaviour; the others are bugs in ksim.
const (
	Loss            Kind = "loss"
	Duplicate       Kind = "duplicate"
	AbortedRead     Kind = "aborted-read"
	PassedOver      Kind = "skipped"
	Stuck           Kind = "stuck"
	Corruption      Kind = "corrupt"
	BrokenInvariant Kind = "invariant"
	NoConvergence   Kind = "convergence"
	Panic           Kind = "panic"
)

const (
	watchStep       = "check-invariants"
	invariantsCheck = "expect invariants broken=0"
	settleStep      = "settle"
	convergedCheck  = "expect converged"
	corruptionCheck = "expect audit corrupt=0"
)

// Tally counts what happened in some runs.
type Tally struct {
	Runs int `json:"runs"`
	// Tested counts the runs in which a write was acknowledged, or a transaction committed, during a fault.
	Tested       int `json:"runs_with_writes_during_faults"`
	Steps        int `json:"steps"`
	Acknowledged int `json:"acknowledged"`
	Elections    int `json:"elections"`
	Truncations  int `json:"truncations"`
	ISRChanges   int `json:"isr_changes"`
	// Seconds is cluster time.
	Seconds int64 `json:"cluster_seconds"`
}

func (t *Tally) add(other Tally) {
	t.Runs += other.Runs
	t.Tested += other.Tested
	t.Steps += other.Steps
	t.Acknowledged += other.Acknowledged
	t.Elections += other.Elections
	t.Truncations += other.Truncations
	t.ISRChanges += other.ISRChanges
	t.Seconds += other.Seconds
}

// worker runs plans, one at a time.
type worker struct {
	*space
	ctx    context.Context
	parsed map[string]*steps.Step
	scene  chaos.Scene
}

func (s *space) newWorker(ctx context.Context) *worker {
	return &worker{space: s, ctx: ctx, parsed: map[string]*steps.Step{}}
}

// run is a script that is written as it is carried out.
type run struct {
	*worker
	cluster *core.Cluster
	runner  steps.Runner
	cursor  trace.Cursor

	script []string
	tally  Tally
	// failed and reason say what the script's last line found. err is a step that could not run.
	failed Kind
	reason string
	err    error
}

func (w *worker) start() *run {
	options := w.cluster
	options.EventsOnly = true // a timeline is drawn from a replay of the script
	host, err := steps.NewOffline(options)
	return &run{worker: w, cluster: host.Cluster, runner: steps.Runner{Host: host}, script: make([]string, 0, 48),
		tally: Tally{Runs: 1}, err: err}
}

// execute carries out a plan, mends all that it broke, and makes the checks, gravest first.
func (w *worker) execute(p plan) *run {
	r := w.start()
	r.do(w.clusterStep, "")
	r.do(watchStep, "")
	for i, topic := range w.workload.topics() {
		r.do(w.topicStep(topic, p.partitions, i), "")
	}
	r.play(p.moves)
	if r.over() {
		return r
	}
	inspect.Survey(r.cluster, 0, &w.scene)
	for _, line := range append(w.scene.Recovery(), w.workload.closing()...) {
		r.do(line, "")
	}
	r.do(settleStep, NoConvergence)
	r.check(invariantsCheck, BrokenInvariant)
	if r.hasCorrupted() {
		r.check(corruptionCheck, Corruption)
	}
	r.check(convergedCheck, NoConvergence)
	for _, p := range w.workload.promises() {
		if p.kind == "" {
			r.do(p.line, "")
		} else {
			r.check(p.line, p.kind)
		}
	}
	r.tally.Steps, r.tally.Seconds = len(r.script), int64(r.cluster.Now()/time.Second)
	return r
}

func (r *run) play(moves []move) {
	aimer := chaos.Aimer{MaxCrashed: r.MaxCrashed}
	// A fault that is over at once, such as an election, counts for the next step of work.
	jolted := false
	for _, m := range moves {
		if r.over() {
			return
		}
		if m.line == "" || r.tally.Tested == 0 {
			inspect.Survey(r.cluster, m.Partition, &r.scene)
		}
		if m.line == "" {
			if line, _ := aimer.Aim(m.Move, &r.scene); line != "" {
				r.do(line, "")
				jolted = jolted || m.IsFault() && m.Repair() == ""
			}
			continue
		}
		before, troubled := r.tally.Acknowledged, !r.scene.Calm()
		r.do(m.text(), "")
		if r.tally.Acknowledged > before && r.tally.Tested == 0 {
			if inspect.Survey(r.cluster, 0, &r.scene); jolted || troubled && !r.scene.Calm() {
				r.tally.Tested = 1
			}
		}
		jolted = false
	}
}

func (r *run) over() bool { return r.failed != "" || r.err != nil }

func (r *run) hasCorrupted() bool {
	return slices.ContainsFunc(r.script, func(line string) bool { return strings.HasPrefix(line, "corrupt ") })
}

// check is do for a step that stays in the script only if it fails.
func (r *run) check(line string, kind Kind) {
	if !r.over() {
		if r.do(line, kind); !r.over() {
			r.script = r.script[:len(r.script)-1]
		}
	}
}

// do adds a line to the script and runs it. If it fails, so does the run: with that kind, if it has one.
func (r *run) do(line string, kind Kind) {
	if r.over() {
		return
	}
	r.script = append(r.script, line)
	defer func() {
		if value := recover(); value != nil {
			r.failed, r.reason = Panic, fmt.Sprint(value)
		}
	}()
	step, err := r.parse(line)
	if err == nil {
		_, err = r.runner.Step(r.ctx, step, io.Discard)
	}
	switch {
	case err == nil:
		r.cluster.Trace().Read(&r.cursor, r.count)
	case step != nil && r.ctx.Err() == nil && kind != BrokenInvariant && r.hasCorrupted() && r.cluster.Audit().Corrupt > 0:
		// Followers that are stuck at the batch can make a settle or a restart fail too.
		r.failed, r.reason = Corruption, r.cluster.Audit().Err(audit.Corrupt).Error()
	case kind == "" || step == nil || r.ctx.Err() != nil:
		r.err = fmt.Errorf("%s: %w", line, err)
	default:
		r.failed, r.reason = kind, err.Error()
	}
}

func (w *worker) parse(line string) (*steps.Step, error) {
	if step := w.parsed[line]; step != nil {
		return step, nil
	}
	script, err := steps.Parse("", line)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	w.parsed[line] = script.Steps[0]
	return script.Steps[0], nil
}

func (r *run) count(e *trace.Event) {
	switch e.Kind {
	case trace.Election:
		if e.Broker != metadata.NoBroker {
			r.tally.Elections++
		}
	case trace.Truncation:
		r.tally.Truncations++
	case trace.ISRChange:
		r.tally.ISRChanges++
	default:
		r.tally.Acknowledged += r.workload.achieved(e)
	}
}

// needed returns the script without the step that only a broken invariant needs.
func (r *run) needed() []string {
	return slices.DeleteFunc(slices.Clone(r.script), func(line string) bool {
		return line == watchStep && r.failed != BrokenInvariant
	})
}
