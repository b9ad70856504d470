package steps

import (
	"errors"
	"io"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/workload"
)

// Redirecting is a Host that sends workloads somewhere else than to its own cluster, such as to real Kafka.
type Redirecting interface {
	Host
	Destination() workload.Destination
}

// workloadsOn must be called inside Host.Do. A cluster that was reset starts without any.
func (r *Runner) workloadsOn(c *core.Cluster) *workload.Set {
	if r.workloadsHome != c {
		var destination workload.Destination = c
		if host, ok := r.Host.(Redirecting); ok {
			destination = host.Destination()
		}
		r.workloads, r.workloadsHome = workload.NewSet(destination), c
	}
	return r.workloads
}

// manner is the arguments that all workloads take.
type manner workload.Manner

func (a *Args) manner() manner {
	m := manner{Name: a.Text("name", ""), Lasts: a.Span("for", 0)}
	m.Background = a.Switch("background", false) || a.Flag("&")
	if a.Flag("foreground") && m.Background {
		a.Failf("give either foreground or background, not both")
	}
	return m
}

// stays reports whether the workload goes on when it has nothing left to do.
func (m manner) stays() bool { return m.Background || m.Lasts > 0 }

// action makes a step of a way to start a workload.
func (m manner) action(start func(*workload.Set) (workload.Workload, error)) Action {
	return direct(func(ctx *Context, c *core.Cluster) error {
		all := ctx.workloadsOn(c)
		w, err := all.Add(workload.Manner(m), start)
		if err != nil || m.Background {
			return err
		}
		return finish(ctx, all, w)
	})
}

// finish skips time until a workload is done, and reports its outcome.
func finish(ctx *Context, all *workload.Set, w workload.Workload) error {
	if !all.Finish(w, core.MaxAge, ctx.interrupted) {
		return errors.Join(errors.New("the workload was cut short"), ctx.Err())
	}
	ctx.Result = *w.Result()
	if ctx.Out != io.Discard {
		ctx.printLater(w.String() + "\n")
	}
	return nil
}
