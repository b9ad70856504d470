package service

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"syscall"
	"time"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/subject"
	"github.com/ksim/ksim/internal/supervisor"
	"github.com/ksim/ksim/internal/trace"
)

const (
	// gracePeriod is how long a process has to end after SIGTERM.
	gracePeriod = 10 * time.Second
	// The pause before a restart doubles from the first to the last.
	firstBackoff = 50 * time.Millisecond
	lastBackoff  = time.Second
)

// instance is one of the service's replicas, across its restarts.
type instance struct {
	// process is the latest. It is nil before the first start.
	process *process
	// wanted says that it is restarted when it exits. dismiss ends that, and down is closed once its last process has
	// ended.
	wanted  bool
	dismiss context.CancelFunc
	down    chan struct{}

	starts, caught int
	// polled are the partitions that it has fetched from since it was started or last crashed.
	polled map[partition]bool
	// completed says that a process has exited with 0 of its own accord.
	completed bool
}

// process is one life of an instance.
type process struct {
	instance int
	runner   runner
	// output and meter are nil for a function.
	output *lineWriter
	meter  *supervisor.Meter

	began, connected, terminated, ended time.Time
	status                              supervisor.Status
	// struck says that a request other than a Fetch was caught.
	killed, struck bool
	// cut is closed when it is killed or has ended. thawed is not nil while it is frozen.
	cut    chan struct{}
	thawed chan struct{}
	// outside says that it was evicted, and has not joined again.
	wasEvicted, outside bool
	unawareUntil        time.Time
	// start is its number among those of its instance.
	start int

	taps map[*tap]bool
	// from is where it began to read each partition, position where it is, and reached the end of what it was given.
	from, position, reached map[partition]int64
	// offered are the furthest offsets that it has tried to commit.
	offered map[partition]int64
	// shared are the partitions that it reads in a share group, and acquired the records that it got there.
	shared   []partition
	acquired []stretch
	// members are its ids, each with its group.
	members map[[2]string]bool
}

func (p *process) running() bool { return p != nil && p.ended.IsZero() && !p.killed }

func (p *process) String() string {
	if p.start == 1 {
		return fmt.Sprintf("instance %d", p.instance)
	}
	return fmt.Sprintf("instance %d (start %d)", p.instance, p.start)
}

func (p *process) actor() trace.Actor {
	return trace.Actor{Instance: fmt.Sprint("instance ", p.instance)}
}

// Start implements steps.Service.
func (h *Harness) Start(ctx context.Context, n int) error {
	if h.dir == "" {
		return errUndeclared
	}
	in := &h.instances[n]
	if h.isWanted(n) {
		return nil
	}
	if err := h.awaitDown(ctx, n); err != nil {
		return err
	}
	supervised, dismiss := context.WithCancel(context.Background())
	h.mu.Lock()
	in.wanted, in.dismiss, in.down, in.polled, in.completed = true, dismiss, make(chan struct{}),
		map[partition]bool{}, false
	h.mu.Unlock()
	first := make(chan error, 1)
	go h.supervise(supervised, n, first)
	h.watch.stir()
	return <-first
}

func (h *Harness) isWanted(n int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.instances[n].wanted
}

func (h *Harness) awaitDown(ctx context.Context, n int) error {
	if down := h.instances[n].down; down != nil {
		select {
		case <-down:
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

// supervise restarts an instance until it is dismissed. One that has no input is done when it exits with 0.
func (h *Harness) supervise(ctx context.Context, n int, first chan<- error) {
	defer close(h.instances[n].down)
	for backoff := firstBackoff; ; backoff = min(2*backoff, lastBackoff) {
		p, err := h.startProcess(ctx, n)
		if first != nil {
			first <- err
			first = nil
		}
		if p != nil && h.bury(p, p.runner.Wait()) {
			return
		}
		select {
		case <-time.After(backoff):
		case <-ctx.Done():
			return
		}
	}
}

// startProcess returns nil if the instance was dismissed meanwhile.
func (h *Harness) startProcess(ctx context.Context, n int) (_ *process, err error) {
	p := &process{
		instance: n, began: time.Now(), cut: make(chan struct{}),
		taps: map[*tap]bool{}, from: map[partition]int64{}, position: map[partition]int64{},
		reached: map[partition]int64{},
		offered: map[partition]int64{}, members: map[[2]string]bool{},
	}
	listener := h.claimListener(p)
	h.cluster.Inspect(func(c *core.Cluster) { c.Launched(p.actor().Instance, listener) })
	p.runner, err = h.launch(p, h.run(listener, n))
	h.mu.Lock()
	defer h.mu.Unlock()
	if err != nil {
		h.listeners[slices.Index(h.listeners, p)] = nil
		return nil, err
	}
	in := &h.instances[n]
	in.starts++
	in.process, p.start, h.history.processes = p, in.starts, append(h.history.processes, p)
	if ctx.Err() != nil {
		p.kill()
	}
	return p, nil
}

// claimListener takes the one that has been free for longest, so that no late connection of its last user arrives.
func (h *Harness) claimListener(p *process) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	since := func(last *process) time.Time {
		if last == nil {
			return time.Time{}
		}
		if !last.ended.IsZero() {
			select {
			case <-last.runner.Done():
				return last.ended
			default:
				return last.ended.Add(time.Hour)
			}
		}
		return time.Now().Add(2 * time.Hour)
	}
	best := 1
	for i := 2; i < len(h.listeners); i++ {
		if since(h.listeners[i]).Before(since(h.listeners[best])) {
			best = i
		}
	}
	h.listeners[best] = p
	return best
}

// bury times out what a process has left behind, which would take the next one most of a minute. It
// reports whether the instance's work is done.
func (h *Harness) bury(p *process, status supervisor.Status) (done bool) {
	if p.output != nil {
		p.output.flush()
	}
	h.mu.Lock()
	in := &h.instances[p.instance]
	p.status, p.ended = status, time.Now()
	voluntary := !p.killed && p.terminated.IsZero()
	end := trace.Act{Verb: trace.Close, Actor: p.actor(), Note: fmt.Sprint(status)}
	if p.killed || p.terminated.IsZero() && !status.Success() {
		end.Verb = trace.Crash
	}
	if !p.killed {
		close(p.cut)
	}
	if voluntary && status.Success() {
		in.completed = true
	} else {
		in.polled = map[partition]bool{}
	}
	if h.catch != nil && h.catch.Instance == p.instance && h.catch.hits > 0 && h.catch.until.IsZero() {
		h.catch.end(steps.Resolution{HangUp: true})
		h.catch = nil
	}
	done = in.completed && len(h.inputs) == 0
	h.mu.Unlock()
	h.awaitHangUps(p)
	_ = h.cluster.Do(func(c *core.Cluster) error { // a closed cluster has nothing to time out
		if c.Act(end); voluntary {
			c.Record(trace.Event{Kind: trace.Step, Note: fmt.Sprintf("%v ends with %v", p, status)})
		}
		return c.ExpireClients()
	})
	return done
}

// awaitHangUps lets the last requests of a process arrive, and then closes what a function has left open.
func (h *Harness) awaitHangUps(p *process) {
	const lastRequests, longest = 200 * time.Millisecond, 2 * time.Second
	for began := time.Now(); time.Since(began) < longest; time.Sleep(time.Millisecond) {
		h.mu.Lock()
		open := len(p.taps)
		if time.Since(began) > lastRequests {
			p.killed = p.killed || open > 0 && h.Func != nil
			p.hangUp()
		}
		h.mu.Unlock()
		if open == 0 {
			return
		}
	}
}

func (p *process) hangUp() {
	for t := range p.taps {
		t.hangUp()
	}
}

func (p *process) kill() {
	if p.running() {
		p.killed, p.status = true, supervisor.Status{Signal: syscall.SIGKILL}
		p.runner.Kill()
		close(p.cut)
		p.hangUp()
	}
}

func (p *process) thaw() {
	if p.thawed != nil {
		close(p.thawed)
		p.thawed = nil
		p.runner.Thaw()
	}
}

// signal does something to an instance's process, if it has one that runs.
func (h *Harness) signal(n int, dismiss bool, act func(*process)) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	in := &h.instances[n]
	if in.down == nil {
		return fmt.Errorf("instance %d was never started", n)
	}
	if dismiss {
		in.wanted = false
		in.dismiss()
	}
	if in.process.running() {
		act(in.process)
	}
	h.watch.stir()
	return nil
}

// Kill implements steps.Service.
func (h *Harness) Kill(ctx context.Context, n int) error {
	if err := h.signal(n, true, (*process).kill); err != nil {
		return err
	}
	return h.awaitDown(ctx, n)
}

// Terminate implements steps.Service.
func (h *Harness) Terminate(_ context.Context, n int) error {
	h.mu.Lock()
	h.outcome.HeldAtSIGTERM = h.holding()
	h.mu.Unlock()
	return h.terminate(n, gracePeriod)
}

func (h *Harness) terminate(n int, grace time.Duration) error {
	return h.signal(n, true, func(p *process) {
		if p.terminated.IsZero() {
			p.terminated = time.Now()
		}
		p.thaw()
		p.runner.Terminate(grace)
	})
}

// Freeze implements steps.Service.
func (h *Harness) Freeze(_ context.Context, n int) error {
	return h.signal(n, false, func(p *process) {
		if p.thawed == nil {
			p.thawed = make(chan struct{})
			p.runner.Freeze()
		}
	})
}

// Thaw implements steps.Service.
func (h *Harness) Thaw(_ context.Context, n int) error {
	return h.signal(n, false, func(p *process) {
		if p.thawed != nil && p.outside {
			p.unawareUntil = time.Now().Add(min(h.spec.Latency, time.Second))
		}
		p.thaw()
	})
}

// Evict implements steps.Service.
func (h *Harness) Evict(_ context.Context, n int) error {
	var members [][2]string
	err := h.signal(n, false, func(p *process) {
		members = slices.Collect(maps.Keys(p.members))
		p.wasEvicted, p.outside = true, len(members) > 0
		h.instances[n].polled = map[partition]bool{}
	})
	if err != nil {
		return err
	}
	return h.cluster.Do(func(c *core.Cluster) error {
		for _, member := range members {
			_ = c.ExpireLocks(member[0], member[1]) // only a share group has any
			_ = c.Evict(member[0], member[1])       // it has left some of them since
		}
		return nil
	})
}

// stopAll ends every instance in one way, and waits until they are down.
func (h *Harness) stopAll(ctx context.Context, stop func(context.Context, int) error) {
	for n := range h.instances {
		_ = stop(ctx, n) // most were never started
	}
	for n := range h.instances {
		_ = h.awaitDown(ctx, n) // the caller looks at ctx
	}
}

// Observe implements steps.Service.
func (h *Harness) Observe(n int) subject.Observation {
	h.mu.Lock()
	defer h.mu.Unlock()
	in := &h.instances[n]
	return subject.Observation{"running": in.process.running(), "starts": in.starts, "caught": in.caught}
}
