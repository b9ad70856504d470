package steps

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/trace"
)

// FromFault returns the step that applies a fault.
func FromFault(fault faults.Fault) (*Step, error) {
	verb, arguments := spellFault(fault)
	if verb == "" {
		return nil, fmt.Errorf("%T is not a fault; pass one of the types of package faults by value", fault)
	}
	return New(verb, arguments...)
}

// EndFault ends a fault if it is still in force, and says so in the trace.
func EndFault(c *core.Cluster, fault *core.Fault) {
	if slices.Contains(c.Faults(), fault) {
		c.Record(trace.Event{Kind: trace.Step, Note: "end of: " + fault.Text})
		c.RemoveFault(fault)
	}
}

// spellings holds, by a fault's type, how to write it as a step.
var spellings = map[reflect.Type]func(faults.Fault) (verb string, arguments []grammar.Token){}

// defineFault defines the step that applies faults of one type. spell is the reverse of its parser, apart from the
// options that every fault has.
func defineFault[F faults.Fault](d Definition, spell func(F) []grammar.Token) {
	d.Usage += " [for=D] [name=N]"
	define(d)
	spellings[reflect.TypeFor[F]()] = func(f faults.Fault) (string, []grammar.Token) { return d.Verb, spell(f.(F)) }
}

// onlyBrokers is the shape of a fault that says nothing but which brokers it hits.
type onlyBrokers = struct{ Brokers []int32 }

// defineBrokerFault is defineFault for a fault of that shape.
func defineBrokerFault[F interface {
	faults.Fault
	~onlyBrokers
}](verb string, group Group, summary string) {
	defineFault(Definition{
		Verb: verb, Group: group, Usage: "B...", Example: verb + " 1", Summary: summary,
		Parse: func(a *Args) Action {
			return brokerFault(a, func(ids []int32) faults.Fault { return F{Brokers: ids} })
		},
	}, func(f F) []grammar.Token { return []grammar.Token{brokerWord(onlyBrokers(f).Brokers)} })
}

func spellFault(fault faults.Fault) (verb string, arguments []grammar.Token) {
	switch f := fault.(type) {
	case faults.Named:
		verb, arguments = spellFault(f.Fault)
		return verb, append(arguments, grammar.Option("name", f.Name))
	case faults.Timed:
		verb, arguments = spellFault(f.Fault)
		return verb, append(arguments, grammar.Option("for", f.For))
	}
	if spell := spellings[reflect.TypeOf(fault)]; spell != nil {
		return spell(fault)
	}
	return "", nil
}

const forever = -1

// lifetime takes the option for=DURATION.
func (a *Args) lifetime() time.Duration {
	duration := a.Span("for", forever)
	if duration == 0 {
		a.Failf("for must be above zero")
	}
	return duration
}

// faultAction takes the options that every fault has, and applies the fault that build returns.
// The step's result is its *core.Fault.
func faultAction(a *Args, build func(*Context, *core.Cluster) (faults.Fault, error)) Action {
	name, duration := a.Text("name", ""), a.lifetime()
	return direct(func(ctx *Context, c *core.Cluster) error {
		fault, err := build(ctx, c)
		if err != nil {
			return err
		}
		if duration != forever {
			fault = faults.Timed{For: duration, Fault: fault}
		}
		ctx.Result, err = c.AddFault(faults.Named{Name: name, Fault: fault}, ctx.text())
		return err
	})
}

// brokerFault is faultAction for a fault on the brokers that the remaining words name.
func brokerFault(a *Args, build func(ids []int32) faults.Fault) Action {
	brokers := a.Brokers()
	return faultAction(a, func(ctx *Context, c *core.Cluster) (faults.Fault, error) {
		ids, err := brokers(ctx, c)
		return build(ids), err
	})
}

// linkFault is faultAction for a fault between two sides. A nil second side is everyone.
func linkFault(a *Args, first, second Selector, build func(from, to []int32) faults.Fault) Action {
	return faultAction(a, func(ctx *Context, c *core.Cluster) (_ faults.Fault, err error) {
		var to []int32
		if second != nil {
			if to, err = second(ctx, c); err != nil {
				return nil, err
			}
		}
		from, err := remembered(first)(ctx, c)
		return build(from, to), err
	})
}

// brokerWord spells brokers, or the sides of a link, as a word.
func brokerWord(ids []int32) grammar.Token { return grammar.Word(IDList(ids)) }
