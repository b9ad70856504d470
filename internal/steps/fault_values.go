package steps

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/core"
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

func spellFault(fault faults.Fault) (verb string, arguments []Token) {
	list := func(ids []int32) Token { return Word(IDList(ids)) }
	switch f := fault.(type) {
	case faults.Named:
		verb, arguments = spellFault(f.Fault)
		return verb, append(arguments, Option("name", f.Name))
	case faults.Timed:
		verb, arguments = spellFault(f.Fault)
		return verb, append(arguments, Option("for", f.For))
	case faults.Stall:
		if f.Topic != "" {
			return "stall", []Token{list(f.Brokers), Option("topic", f.Topic)}
		}
		return "stall", []Token{list(f.Brokers)}
	case faults.Inject:
		return "inject", injectArguments(f)
	case faults.SlowLoad:
		return "slow-load", []Token{Word(cmp.Or(f.Takes, -1))} // zero would end a fault, not make one
	case faults.Lag:
		return "lag", []Token{list(f.Brokers), Word(f.By)}
	case faults.Isolate:
		return "isolate", []Token{list(f.Brokers)}
	case faults.Blackhole:
		return "blackhole", []Token{list(f.Brokers)}
	case faults.FreezeMetadata:
		return "freeze-metadata", []Token{list(f.Brokers)}
	case faults.Cut:
		if f.OneWay {
			return "cut", []Token{list(f.From), list(f.To), Word("oneway")}
		}
		return "cut", []Token{list(f.From), list(f.To)}
	case faults.Latency:
		if len(f.To) == 0 {
			return "latency", []Token{list(f.From), Word(f.Delay)}
		}
		return "latency", []Token{list(f.From), list(f.To), Word(f.Delay)}
	}
	return "", nil
}
