package steps

import (
	"time"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/core"
)

const faultUsage = " [for=D] [name=N]"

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

func init() {
	define(Definition{
		Verb: "stall", Group: Replication, Usage: "B... [topic=T]" + faultUsage, Example: "stall followers:orders/0 for=20s",
		Summary: "The brokers stop fetching but still send heartbeats. Nothing that is appended later reaches them.",
		Parse: func(a *Args) Action {
			topic := a.Text("topic", "")
			return brokerFault(a, func(ids []int32) faults.Fault { return faults.Stall{Brokers: ids, Topic: topic} })
		},
	})
	define(Definition{
		Verb: "lag", Group: Replication, Usage: "B... DURATION" + faultUsage, Example: "lag 3 2s",
		Summary: "Each fetch that brings the brokers records arrives that much later.",
		Parse: func(a *Args) Action {
			by := a.LastDuration()
			return brokerFault(a, func(ids []int32) faults.Fault { return faults.Lag{Brokers: ids, By: by} })
		},
	})
	onBrokers("unstall", Replication, (*core.Cluster).Unstall, "Frees the brokers from every stall and lag.")

	simple := func(verb, summary string, build func([]int32) faults.Fault) {
		define(Definition{Verb: verb, Group: Network, Usage: "B..." + faultUsage, Example: verb + " 1", Summary: summary,
			Parse: func(a *Args) Action { return brokerFault(a, build) }})
	}
	simple("isolate", "Cuts each broker off from the other brokers and the controller. Clients still reach it, and it goes on believing that it leads.",
		func(ids []int32) faults.Fault { return faults.Isolate{Brokers: ids} })
	simple("blackhole", "Drops all that goes to or from the brokers, clients' requests too. Connections stay open and silent.",
		func(ids []int32) faults.Fault { return faults.Blackhole{Brokers: ids} })
	simple("freeze-metadata", "The brokers hear no more decisions from the controller, and act on what they last knew.",
		func(ids []int32) faults.Fault { return faults.FreezeMetadata{Brokers: ids} })
	define(Definition{
		Verb: "cut", Group: Network, Usage: "X Y [oneway]" + faultUsage, Example: "cut 1 controller",
		Summary: "Drops the messages between two sides: brokers, `controller` or `clients`. With oneway, only those from X to Y.",
		Parse: func(a *Args) Action {
			oneWay := a.Flag("oneway")
			return linkFault(a, a.Side(), a.Side(), func(from, to []int32) faults.Fault { return faults.Cut{From: from, To: to, OneWay: oneWay} })
		},
	})
	define(Definition{
		Verb: "latency", Group: Network, Usage: "X [Y] DURATION" + faultUsage, Example: "latency 1 clients 200ms",
		Summary: "Delays each message between two sides, in each direction. Without Y, those between X and everyone.",
		Parse:   parseLatency,
	})
	onBrokers("disconnect", Network, (*core.Cluster).Disconnect, "Closes the brokers' connections with clients, once.")
	define(Definition{
		Verb: "heal", Group: Network, Usage: "[NAME]", Example: "heal",
		Summary: "Undoes every replication, network and request fault, or the one with that name. It starts and resumes no broker.",
		Parse:   parseHeal,
	})
}

func parseLatency(a *Args) Action {
	delay, first := a.LastDuration(), a.Side()
	var second Selector
	if a.HasWord() {
		second = a.Side()
	}
	return linkFault(a, first, second, func(from, to []int32) faults.Fault { return faults.Latency{From: from, To: to, Delay: delay} })
}

func parseHeal(a *Args) Action {
	if !a.HasWord() {
		return direct(func(_ *Context, c *core.Cluster) error { c.Heal(); return nil })
	}
	name := a.Word("")
	return direct(func(_ *Context, c *core.Cluster) error {
		fault, err := c.NamedFault(name)
		if err == nil {
			c.RemoveFault(fault)
		}
		return err
	})
}
