package core

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/suggest"
	"github.com/ksim/ksim/internal/trace"
)

// Fault is a fault that was applied. It goes on telling its hits after it has ended.
type Fault struct {
	// Spec is the fault without its name and duration.
	Spec faults.Fault
	Name string
	// Text is the step that made it.
	Text string

	hits  int
	ended bool
	timer *clock.Timer
	// injection is set if Spec is a faults.Inject.
	injection *injection
}

// Hits counts the times that the fault changed the course of events.
func (f *Fault) Hits() int { return f.hits }

// Ended reports whether the fault was removed, healed or is over.
func (f *Fault) Ended() bool { return f.ended }

// AddFault applies a fault. text describes it in the status and the trace.
func (c *Cluster) AddFault(spec faults.Fault, text string) (*Fault, error) {
	f := &Fault{Text: text}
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
	if err := c.checkFault(f); err != nil {
		return nil, err
	}
	if f.Name != "" {
		if c.named == nil {
			c.named = map[string]*Fault{}
		}
		c.named[f.Name] = f
	}
	if duration > 0 {
		f.timer = c.queue.After(nil, duration, func() {
			c.Record(trace.Event{Kind: trace.Step, Note: "end of: " + f.Text})
			c.endFaults(func(other *Fault) bool { return other == f })
		})
	}
	c.faultCount++
	c.disturb(func() { c.faults = append(c.faults, f) })
	c.Run()
	return f, nil
}

func (c *Cluster) checkFault(f *Fault) error {
	if earlier := c.named[f.Name]; earlier != nil && !earlier.ended {
		return fmt.Errorf("a fault named %q is still in force; heal it first, or choose another name", f.Name)
	}
	switch s := f.Spec.(type) {
	case faults.Stall:
		if s.Topic != "" {
			if _, err := c.findTopic(s.Topic); err != nil {
				return err
			}
		}
		return c.CheckBrokers(s.Brokers...)
	case faults.Lag:
		return errors.Join(c.CheckBrokers(s.Brokers...), checkDelay(s.By))
	case faults.Isolate:
		return c.CheckBrokers(s.Brokers...)
	case faults.Blackhole:
		return c.CheckBrokers(s.Brokers...)
	case faults.FreezeMetadata:
		return c.CheckBrokers(s.Brokers...)
	case faults.SlowLoad:
		return checkDelay(s.Takes)
	case faults.Inject:
		return c.prepareInjection(f, s)
	case faults.Cut:
		return c.checkSides(s.From, s.To)
	case faults.Latency:
		if len(s.To) == 0 {
			s.To = append(c.BrokerIDs(), faults.Controller, faults.Clients)
		}
		return errors.Join(c.checkSides(s.From, s.To), checkDelay(s.Delay))
	}
	return fmt.Errorf("%T is not a fault; pass it by value", f.Spec)
}

func checkDelay(d time.Duration) error {
	if d <= 0 || d > MaxAge/100 {
		return fmt.Errorf("a delay must be above zero and at most a year, not %v", d)
	}
	return nil
}

func (c *Cluster) checkSides(from, to []int32) error {
	brokers := slices.DeleteFunc(slices.Concat(from, to), func(id int32) bool { return id == faults.Controller || id == faults.Clients })
	linked := func(a int32) bool {
		return slices.ContainsFunc(to, func(b int32) bool { return a != b && max(a, b) > 0 })
	}
	if !slices.ContainsFunc(from, linked) {
		return errors.New("there is no link between these sides: one must be a broker, and the other another broker, the controller or clients")
	}
	return c.CheckBrokers(brokers...)
}

// NamedFault returns the latest fault that was given a name.
func (c *Cluster) NamedFault(name string) (*Fault, error) {
	if f := c.named[name]; f != nil {
		return f, nil
	}
	if len(c.named) == 0 {
		return nil, fmt.Errorf("no fault is named %q, nor has any a name; name=NAME on a fault's step gives it one", name)
	}
	return nil, fmt.Errorf("no fault is named %q; did you mean %q?", name, suggest.Nearest(name, sortedKeys(c.named)))
}

// Faults returns the faults in force, oldest first.
func (c *Cluster) Faults() []*Fault { return slices.Clone(c.faults) }

// RemoveFault ends one fault, if it has not ended.
func (c *Cluster) RemoveFault(f *Fault) {
	c.endFaults(func(other *Fault) bool { return other == f })
	c.Run()
}

// Heal ends every fault. It starts no broker.
func (c *Cluster) Heal() {
	c.endFaults(func(*Fault) bool { return true })
	c.Run()
}

// Unstall frees brokers from every stall and lag.
func (c *Cluster) Unstall(ids ...int32) error {
	if err := c.CheckBrokers(ids...); err != nil {
		return err
	}
	others := func(brokers []int32) []int32 {
		return slices.DeleteFunc(slices.Clone(brokers), func(id int32) bool { return slices.Contains(ids, id) })
	}
	c.endFaults(func(f *Fault) bool {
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

func (c *Cluster) endFaults(over func(*Fault) bool) {
	c.disturb(func() {
		c.faults = slices.DeleteFunc(c.faults, func(f *Fault) bool {
			if f.ended = over(f); f.ended {
				f.timer.Stop()
				f.injection.releaseAll()
			}
			return f.ended
		})
	})
}
