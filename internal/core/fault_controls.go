package core

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/effects"
	"github.com/ksim/ksim/internal/core/registrylink"
	"github.com/ksim/ksim/internal/serde"
	"github.com/ksim/ksim/internal/suggest"
	"github.com/ksim/ksim/internal/trace"
)

// faultControls applies and ends faults.
type faultControls struct {
	*views
	*timekeeper
	seed  uint64
	added int
	named map[string]*effects.Fault
	// registryLink is nil without a schema registry.
	registryLink *registrylink.Link
}

// CheckInject finds the mistakes in a fault that do not depend on a cluster's brokers and topics.
func CheckInject(s faults.Inject) error {
	if registrylink.AimsAtRegistry(s) {
		return registrylink.CheckInject(s)
	}
	return apis.CheckInject(s)
}

// AddFault applies a fault. text describes it in the status and the trace.
func (c *faultControls) AddFault(spec faults.Fault, text string) (*effects.Fault, error) {
	f := &effects.Fault{Text: text}
	var duration time.Duration
	for f.Spec == nil {
		switch s := spec.(type) {
		case nil:
			return nil, errors.New("no fault was given")
		case faults.Named:
			f.Name, spec = s.Name, s.Fault
		case faults.Timed:
			if duration, spec = s.For, s.Fault; duration <= 0 {
				return nil, fmt.Errorf("a fault cannot last for %v", duration)
			}
		default:
			f.Spec = s
		}
	}
	if err := c.prepare(f); err != nil {
		return nil, err
	}
	if f.Name != "" {
		if c.named == nil {
			c.named = map[string]*effects.Fault{}
		}
		c.named[f.Name] = f
	}
	if duration > 0 {
		timer := c.env.Queue.After(nil, duration, func() {
			c.observer.Record(trace.Event{Kind: trace.Step, Note: "end of: " + f.Text})
			c.env.Faults.Remove(f)
		})
		f.OnEnd(timer.Stop)
	}
	c.added++
	c.env.Faults.Add(f)
	c.Run()
	return f, nil
}

func (c *faultControls) prepare(f *effects.Fault) error {
	if earlier := c.named[f.Name]; earlier != nil && !earlier.Ended() {
		return fmt.Errorf("a fault named %q is still in force; heal it first, or choose another name", f.Name)
	}
	inject, injects := f.Spec.(faults.Inject)
	if !injects {
		return effects.Check(f.Spec, c.views)
	}
	switch random := randomStream(c.seed, "fault "+strconv.Itoa(c.added)); {
	case !registrylink.AimsAtRegistry(inject):
		return c.frontend.Injector.Add(apis, f, c.views, random)
	case c.registryLink == nil:
		return serde.ErrNoRegistry
	default:
		return c.registryLink.AddFault(f, random)
	}
}

// NamedFault returns the latest fault that was given a name.
func (c *faultControls) NamedFault(name string) (*effects.Fault, error) {
	if f := c.named[name]; f != nil {
		return f, nil
	}
	if len(c.named) == 0 {
		return nil, fmt.Errorf("no fault is named %q, nor has any a name; name=NAME on a fault's step gives it one",
			name)
	}
	return nil, fmt.Errorf("no fault is named %q%s", name, suggest.Hint(name, sortedKeys(c.named)))
}

// Faults returns the faults in force, oldest first.
func (c *faultControls) Faults() []*effects.Fault { return slices.Clone(c.env.Faults.Active()) }

// RemoveFault ends one fault, if it has not ended.
func (c *faultControls) RemoveFault(f *effects.Fault) {
	c.env.Faults.Remove(f)
	c.Run()
}

// Heal ends every fault. It starts only the brokers that a full disk has halted.
func (c *faultControls) Heal() {
	c.env.Faults.End(func(*effects.Fault) bool { return true })
	c.Run()
}

// Unstall frees brokers from every stall and lag.
func (c *faultControls) Unstall(ids ...int32) error {
	if err := c.CheckBrokers(ids...); err != nil {
		return err
	}
	others := func(brokers []int32) []int32 {
		return slices.DeleteFunc(slices.Clone(brokers), func(id int32) bool { return slices.Contains(ids, id) })
	}
	c.env.Faults.End(func(f *effects.Fault) bool {
		switch s := f.Spec.(type) {
		case faults.Stall:
			s.Brokers = others(s.Brokers)
			f.Spec = s
			return len(s.Brokers) == 0
		case faults.Lag:
			s.Brokers = others(s.Brokers)
			f.Spec = s
			return len(s.Brokers) == 0
		}
		return false
	})
	c.Run()
	return nil
}

// EndSlowLoad ends every slow-load fault.
func (c *faultControls) EndSlowLoad() {
	c.env.Faults.End(coordinator.SlowLoads.Is)
	c.Run()
}

// LetGo lets the requests that a fault holds go on, or with nil those of all faults.
func (c *faultControls) LetGo(only *effects.Fault) error {
	err := c.frontend.Injector.LetGo(only)
	if c.registryLink != nil {
		c.registryLink.LetGo(only)
	}
	c.Run()
	return err
}
