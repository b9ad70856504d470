package steps

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/havoc"
	"github.com/ksim/ksim/internal/steps/workload"
	"github.com/ksim/ksim/internal/trace"
)

// Host keeps a cluster and its time.
type Host interface {
	// Do calls f with the cluster to itself.
	Do(f func(*core.Cluster) error) error
	// Await lets up to limit pass until done, which it calls as Do would, reports true.
	Await(ctx context.Context, limit time.Duration, done func(*core.Cluster) bool) (bool, error)
	// TakeIn lets the cluster handle what real clients have sent so far. A write with acks=0 has no answer to wait for.
	TakeIn()
	// Reset replaces the cluster with a new one, which clients reach only once prepare has returned.
	Reset(prepare func() error) error
}

// Runner runs steps on a host. It is as safe for concurrent use as its host.
type Runner struct {
	Host Host
	// StartUp is what `reset` runs again.
	StartUp []*Script
	// Programs is nil where `exec` is not allowed.
	Programs Programs
	// Service is nil unless the script has one.
	Service Service

	// Ended, if set, returns an error once the host has ended. That interrupts a step.
	Ended func() error

	// Chaos, if set, is told at once of each chaos step, and then of each fault and repair that it draws. It may be
	// called inside Host.Do.
	Chaos func(line string)

	// These are used only inside Host.Do.
	last          []int32
	workloads     *workload.Set
	workloadsHome *core.Cluster
	havoc         *havoc.Background
	havocHome     *core.Cluster
}

// Context is one run of a step.
type Context struct {
	context.Context
	*Runner
	// Host is the runner's, unless StepOn gave another.
	Host Host
	// Out takes what the step prints.
	Out io.Writer
	// Result is the step's outcome as a value, for the Go API and JSON.
	Result any

	step   *Step
	traced bool
	unsaid []string
}

// Err tells a step to stop, because its caller has given up or its host has ended.
func (ctx *Context) Err() error {
	if err := ctx.Context.Err(); err != nil {
		return err
	}
	return ctx.hostErr()
}

func (ctx *Context) hostErr() error {
	if ctx.Ended == nil {
		return nil
	}
	return ctx.Ended()
}

func (ctx *Context) interrupted() bool { return ctx.Err() != nil }

// printLater prints once the step is over, so that a slow reader never holds up the cluster.
func (ctx *Context) printLater(text string) { ctx.unsaid = append(ctx.unsaid, text) }

// Do calls f with the cluster to itself. The first call puts the step into the trace.
func (ctx *Context) Do(f func(*core.Cluster) error) error {
	return ctx.do(func(_ *Context, c *core.Cluster) error { return f(c) })
}

func (ctx *Context) do(work func(*Context, *core.Cluster) error) error {
	return ctx.Host.Do(func(c *core.Cluster) error {
		if !ctx.traced && ctx.step.Group != Checks {
			ctx.traced = true
			c.Record(trace.Event{Kind: trace.Step, Note: ctx.text()})
		}
		c.StopTimeWhen(ctx.Ended)
		err := work(ctx, c)
		return cmp.Or(ctx.hostErr(), err)
	})
}

// note puts a step that does not need the cluster into the trace.
func (ctx *Context) note() error { return ctx.Do(func(*core.Cluster) error { return nil }) }

func (ctx *Context) text() string { return ctx.step.traceText() }

// direct makes an action of work that needs the cluster once.
func direct(work func(*Context, *core.Cluster) error) Action {
	return func(ctx *Context) error { return ctx.do(work) }
}

// Step runs one step, and returns its result.
func (r *Runner) Step(ctx context.Context, step *Step, out io.Writer) (any, error) {
	return r.StepOn(ctx, r.Host, step, out)
}

// StepOn is Step by way of another host of the same cluster, such as one that waits differently.
func (r *Runner) StepOn(ctx context.Context, host Host, step *Step, out io.Writer) (any, error) {
	if err := ctx.Err(); err != nil && step.Group != Checks {
		return nil, err
	}
	if step.Group == Checks {
		host.TakeIn()
	}
	run := &Context{Context: ctx, Runner: r, Host: host, Out: out, step: step}
	err := step.action(run)
	if err != nil && run.traced {
		_ = r.Host.Do(func(c *core.Cluster) error { // a closed cluster has no use for it
			c.Record(trace.Event{Kind: trace.Step, Note: "failed: " + grammar.Shorten(err.Error())})
			return nil
		})
	}
	for _, text := range run.unsaid {
		_, writeErr := io.WriteString(out, text)
		err = errors.Join(err, writeErr)
	}
	return run.Result, err
}

// Run runs a script up to its first error, which is a *LineError.
func (r *Runner) Run(ctx context.Context, script *Script, out io.Writer) error {
	for _, step := range script.Steps {
		_, err := r.Step(ctx, step, out)
		if script.After != nil {
			_ = r.Host.Do(func(c *core.Cluster) error { script.After(c, step, err); return nil }) // it may have ended
		}
		if err != nil {
			return script.ErrorAt(step, err)
		}
	}
	return nil
}

// RunStartUp runs the start-up scripts.
func (r *Runner) RunStartUp(ctx context.Context, out io.Writer) error {
	for _, script := range r.StartUp {
		if err := r.Run(ctx, script, out); err != nil {
			return err
		}
	}
	return nil
}
