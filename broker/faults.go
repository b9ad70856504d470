package broker

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/trace"
)

// Fault is the handle of a fault that was applied.
type Fault struct {
	cluster *Cluster
	fault   *core.Fault // nil if it could not be applied
	err     error
}

// Apply applies any fault of package faults. If the fault is invalid nothing changes, the test
// fails, and the handle's Err says why.
func (c *Cluster) Apply(fault faults.Fault) *Fault {
	f := &Fault{cluster: c}
	step, err := steps.FromFault(fault)
	if err == nil {
		var result any
		if result, err = c.runner.Step(context.Background(), step, io.Discard); err == nil {
			f.fault = result.(*core.Fault)
		}
	}
	if err != nil {
		f.err = c.loudly(fmt.Errorf("applying %T: %w", fault, err))
	}
	return f
}

// Err says why the fault could not be applied, or is nil.
func (f *Fault) Err() error { return f.err }

// Hits counts the times that the fault changed the course of events. Each fault says what hits it.
func (f *Fault) Hits() (hits int) {
	if f.fault != nil {
		f.cluster.server.Inspect(func(*core.Cluster) { hits = f.fault.Hits() })
	}
	return hits
}

// Wait waits until the fault has been hit at least that many times.
func (f *Fault) Wait(ctx context.Context, hits int) error {
	if f.fault == nil {
		return f.err
	}
	limit := waitLimit(ctx)
	reached, err := f.cluster.server.Await(ctx, limit, func(*core.Cluster) bool { return f.fault.Hits() >= hits })
	if err = whyUnreached(reached, limit, err); err == nil {
		return nil
	}
	return f.cluster.checked(fmt.Errorf("waiting for %d hits of %q: %w, and it has %d", hits, f.fault.Text, err, f.Hits()))
}

// Remove ends the fault, if it has not ended.
func (f *Fault) Remove() {
	_ = f.cluster.server.Do(func(c *core.Cluster) error { // a closed cluster has no faults to end
		steps.EndFault(c, f.fault)
		return nil
	})
}

// Stall stops brokers from fetching as followers. See [faults.Stall].
func (c *Cluster) Stall(brokers ...int32) *Fault { return c.Apply(faults.Stall{Brokers: brokers}) }

// Lag makes a follower's records arrive late. See [faults.Lag].
func (c *Cluster) Lag(broker int32, by time.Duration) *Fault {
	return c.Apply(faults.Lag{Brokers: []int32{broker}, By: by})
}

// Isolate cuts brokers off from other brokers and the controller, but not from clients. See [faults.Isolate].
func (c *Cluster) Isolate(brokers ...int32) *Fault { return c.Apply(faults.Isolate{Brokers: brokers}) }

// Blackhole drops all that goes to or from brokers. See [faults.Blackhole].
func (c *Cluster) Blackhole(brokers ...int32) *Fault {
	return c.Apply(faults.Blackhole{Brokers: brokers})
}

// Cut drops the messages between two brokers, or a broker and [faults.Controller] or [faults.Clients].
func (c *Cluster) Cut(x, y int32) *Fault {
	return c.Apply(faults.Cut{From: []int32{x}, To: []int32{y}})
}

// Latency delays every message to and from a broker. See [faults.Latency].
func (c *Cluster) Latency(broker int32, delay time.Duration) *Fault {
	return c.Apply(faults.Latency{From: []int32{broker}, Delay: delay})
}

// FreezeMetadata keeps the controller's decisions from brokers. See [faults.FreezeMetadata].
func (c *Cluster) FreezeMetadata(brokers ...int32) *Fault {
	return c.Apply(faults.FreezeMetadata{Brokers: brokers})
}

// Unstall frees brokers from every stall and lag.
func (c *Cluster) Unstall(brokers ...int32) error { return c.onBrokers("unstall", brokers) }

// Heal ends every fault. It starts only the brokers that a full disk has halted, and resumes none.
func (c *Cluster) Heal() error { return c.do("heal") }

// Inject fails, delays, drops, holds or throttles clients' requests. See [faults.Inject].
func (c *Cluster) Inject(fault faults.Inject) *Fault { return c.Apply(fault) }

// Release lets every held request go on. A fault holds later ones until its count is used up.
func (c *Cluster) Release() error { return c.do("release") }

// Release lets the requests that this fault holds go on.
func (f *Fault) Release() error {
	if f.fault == nil {
		return f.err
	}
	return f.cluster.checked(f.cluster.server.Do(func(c *core.Cluster) error {
		c.Record(trace.Event{Kind: trace.Step, Note: "release of: " + f.fault.Text})
		return c.LetGo(f.fault)
	}))
}
