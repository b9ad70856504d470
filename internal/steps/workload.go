package steps

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/simclient"
)

// workload is what one step such as `produce` has set going.
type workload interface {
	fmt.Stringer
	// outcome returns how it has fared so far.
	outcome() *Outcome
	// end makes it finish in good order, which may take time, or at once as in a crash.
	end(crash bool)
}

// Destination is the cluster that workloads talk to, and whose time they wait in.
type Destination interface {
	simclient.Cluster
	SkipUntil(limit time.Duration, done func() bool) bool
}

// Redirecting is a Host that sends workloads somewhere else than to its own cluster, such as to real Kafka.
type Redirecting interface {
	Host
	Destination() Destination
}

// workloads is the simulated clients of one cluster.
type workloads struct {
	home    *core.Cluster
	cluster Destination
	// producers outlive their steps, as an application's do.
	producers map[simclient.ProducerSettings]*simclient.Producer
	// numbered counts the records that got a number for their value.
	numbered int
	intents  simclient.Intents

	last       workload
	named      map[string]workload
	background []workload
	// lastReading and readingOf are the latest consumer, and that of each group.
	lastReading *reading
	readingOf   map[string]*reading
}

// workloadsOn must be called inside Host.Do. A cluster that was reset starts without any.
func (r *Runner) workloadsOn(c *core.Cluster) *workloads {
	if r.workloads == nil || r.workloads.home != c {
		r.workloads = &workloads{home: c, cluster: c, producers: map[simclient.ProducerSettings]*simclient.Producer{}, named: map[string]workload{}, readingOf: map[string]*reading{}}
		if host, ok := r.Host.(Redirecting); ok {
			r.workloads.cluster = host.Destination()
		}
	}
	return r.workloads
}

// find returns a workload by name, or the last one for an empty name.
func (all *workloads) find(name string) (workload, error) {
	switch {
	case name == "" && all.last == nil:
		return nil, errors.New("no workload, such as produce or consume, has run yet")
	case name == "":
		return all.last, nil
	case all.named[name] == nil:
		return nil, fmt.Errorf("no workload has name=%s", shorten(name))
	}
	return all.named[name], nil
}

// manner is the arguments that all workloads take.
type manner struct {
	name       string
	background bool
	// lasts is 0 for a workload that is not ended by the clock.
	lasts time.Duration
}

func (a *Args) manner() manner {
	m := manner{name: a.Text("name", ""), lasts: a.Span("for", 0)}
	m.background = a.Switch("background", false) || a.Flag("&")
	if a.Flag("foreground") && m.background {
		a.Failf("give either foreground or background, not both")
	}
	return m
}

// action makes a step of a way to start a workload.
func (m manner) action(start func(*workloads) (workload, error)) Action {
	return direct(func(ctx *Context, c *core.Cluster) error {
		all := ctx.workloadsOn(c)
		if other := all.named[m.name]; other != nil && !other.outcome().Done {
			return fmt.Errorf("a workload with name=%s is still running; `end %[1]s` ends it", shorten(m.name))
		}
		w, err := start(all)
		if err != nil {
			return err
		}
		if all.last = w; m.name != "" {
			all.named[m.name] = w
		}
		if m.lasts > 0 {
			all.cluster.Queue().After(nil, m.lasts, func() { w.end(false) })
		}
		if m.background {
			all.background = append(slices.DeleteFunc(all.background, isDone), w)
			return nil
		}
		return finish(ctx, all.cluster, w)
	})
}

func isDone(w workload) bool { return w.outcome().Done }

// finish skips time until a workload is done, and reports its outcome.
func finish(ctx *Context, c Destination, w workload) error {
	if !c.SkipUntil(core.MaxAge, func() bool { return isDone(w) || ctx.Err() != nil }) || !isDone(w) {
		w.end(true)
		return errors.Join(errors.New("the workload was cut short"), ctx.Err())
	}
	ctx.Result = *w.outcome()
	if ctx.Out != io.Discard {
		ctx.printLater(w.String() + "\n")
	}
	return nil
}
