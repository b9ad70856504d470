package broker

import (
	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/trace"
)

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
		return c.Release(f.fault)
	}))
}
