package check

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/ksim/ksim/internal/script"
	"github.com/ksim/ksim/internal/service"
	"github.com/ksim/ksim/internal/steps"
)

// checker is one check under way.
type checker struct {
	Options
	streams []stream
	setUp   []string
	// noCommits are the inputs that the service does without commits on.
	noCommits []string
	// lingers says that runs without faults leave the service running for a while after its work seems done.
	lingers bool
	// writtenIdle has the topics that the service writes while it has no input. It is nil until that was tried.
	writtenIdle map[string]bool
	// slots has room for as many runs as may go on at once.
	slots  chan struct{}
	result Result
}

// undecided is why a service cannot be judged.
type undecided struct {
	reason string
	run    *script.Result // which shows it, if any
	// retry says that runs in turn, with more time, may do better.
	retry bool
	// empty says that outputs are lacking which a timer may yet flush.
	empty bool
}

func (u *undecided) Error() string { return u.reason }

func cannotJudge(run *script.Result, format string, args ...any) error {
	return &undecided{reason: fmt.Sprintf(format, args...), run: run}
}

// Run checks a service. An error is bad usage, or the end of ctx.
func Run(ctx context.Context, options Options) (*Result, error) {
	began, c := time.Now(), &checker{Options: options, result: Result{Trials: []Trial{}, Compared: []Compared{}}}
	c.Callbacks.Epoch = began
	err := options.validate()
	if err == nil {
		c.streams, err = options.streams()
	}
	if err == nil {
		c.setUp, err = options.setUp(ctx, c.streams)
	}
	if err != nil {
		return nil, err
	}
	if c.hasReset() || c.sharesRegistryPort() {
		c.Parallel = 1
	}
	c.slots = make(chan struct{}, cmp.Or(c.Parallel, 2))
	budget, cancel := context.WithTimeout(ctx, cmp.Or(c.Budget, DefaultBudget))
	defer cancel()
	err = c.check(ctx, budget)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if u, ok := errors.AsType[*undecided](err); ok {
		c.result.undecide(u)
	} else if err != nil {
		return nil, err
	}
	c.result.Seconds, c.result.Parallel = time.Since(began).Round(time.Millisecond).Seconds(), cap(c.slots)
	return &c.result, nil
}

// check sweeps anew whenever a control shows that the runs without faults had not told all.
func (c *checker) check(ctx, budget context.Context) error {
	const mostLessons = 4
	// Runs without faults overrun the budget too, once the service has connected: they may be a finding.
	learning, giveUp := context.WithCancel(ctx)
	defer giveUp()
	spare := context.AfterFunc(budget, giveUp)
	c.Callbacks.Connected = func() { spare() }
	r, err := c.learn(learning)
	if r == nil || err != nil {
		return err
	}
	c.slots = make(chan struct{}, c.parallelism(r))
	for lessons := 1; ; lessons++ {
		c.noCommits = r.runs[0].NoCommits
		c.result.describe(r)
		control, err := c.sweep(ctx, budget, r)
		if control == nil || err != nil {
			return err
		}
		if lessons == mostLessons {
			return cannotJudge(control, "runs without faults keep disagreeing: %s", r.disagreement(control.Service))
		}
		if r, err = c.relearn(ctx, r, control); err != nil {
			return err
		}
	}
}

// parallelism is more than the cores, since trials mostly wait. What keeps a core busy is a service's start.
func (c *checker) parallelism(r *reference) int {
	if c.Parallel > 0 {
		return c.Parallel
	}
	const trialLength, leastPerCore, mostPerCore = 3 * time.Second, 1.5, 8
	work := cmp.Or(r.CPU, 2*r.StartUp)
	perCore := min(max(float64(trialLength)/float64(work), leastPerCore), mostPerCore)
	return min(int(perCore*float64(runtime.GOMAXPROCS(0))), MaxParallel/2)
}

// run waits for a slot, and runs a script as ksim run does.
func (c *checker) run(ctx context.Context, text string) *script.Result {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return &script.Result{Verdict: script.Invalid, Reason: ctx.Err().Error(), Service: &service.Outcome{}}
	}
	name := cmp.Or(c.ScriptPath, "check")
	source := script.Source{Name: name, Timeline: c.Timeline, Service: c.Callbacks, Security: c.Security,
		TLSClients: c.TLSClients}
	source.Load = func() (*steps.Script, error) { return steps.ParseFrom(c.from, name, text) }
	result := script.Run(ctx, source, io.Discard)
	if result.Service == nil {
		result.Service = &service.Outcome{}
	}
	return &result
}

// runAll runs scripts side by side, as far as there are slots.
func (c *checker) runAll(ctx context.Context, texts ...string) []*script.Result {
	results, done := make([]*script.Result, len(texts)), make(chan struct{})
	for i, text := range texts {
		go func() {
			results[i] = c.run(ctx, text)
			done <- struct{}{}
		}()
	}
	for range texts {
		<-done
	}
	return results
}

func (c *checker) tell(format string, args ...any) {
	if c.Progress != nil {
		c.Progress(fmt.Sprintf(format, args...))
	}
}
