package steps

import (
	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
)

func init() {
	defineReplicationFaults()
	defineNetworkFaults()
}

func defineReplicationFaults() {
	defineFault(Definition{
		Verb: "stall", Group: Replication, Usage: "B... [topic=T]", Example: "stall followers:orders/0 for=20s",
		Summary: "The brokers stop fetching but still send heartbeats. Nothing that is appended later reaches them.",
		Parse: func(a *Args) Action {
			topic := a.Text("topic", "")
			return brokerFault(a, func(ids []int32) faults.Fault { return faults.Stall{Brokers: ids, Topic: topic} })
		},
	}, func(f faults.Stall) []grammar.Token {
		if f.Topic != "" {
			return []grammar.Token{brokerWord(f.Brokers), grammar.Option("topic", f.Topic)}
		}
		return []grammar.Token{brokerWord(f.Brokers)}
	})
	defineFault(Definition{
		Verb: "lag", Group: Replication, Usage: "B... DURATION", Example: "lag 3 2s",
		Summary: "Each fetch that brings the brokers records arrives that much later.",
		Parse: func(a *Args) Action {
			by := a.LastDuration()
			return brokerFault(a, func(ids []int32) faults.Fault { return faults.Lag{Brokers: ids, By: by} })
		},
	}, func(f faults.Lag) []grammar.Token { return []grammar.Token{brokerWord(f.Brokers), grammar.Word(f.By)} })
	onBrokers("unstall", Replication, (*core.Cluster).Unstall, "Frees the brokers from every stall and lag.")
}

func defineNetworkFaults() {
	defineBrokerFault[faults.Isolate]("isolate", Network, "Cuts each broker off from the other brokers and the "+
		"controller. Clients still reach it, and it goes on believing that it leads.")
	defineBrokerFault[faults.Blackhole]("blackhole", Network,
		"Drops all that goes to or from the brokers, clients' requests too. Connections stay open and silent.")
	defineBrokerFault[faults.FreezeMetadata]("freeze-metadata", Network,
		"The brokers hear no more decisions from the controller, and act on what they last knew.")
	defineFault(Definition{
		Verb: "cut", Group: Network, Usage: "X Y [oneway]", Example: "cut 1 controller",
		Summary: "Drops the messages between two sides: brokers, `controller` or `clients`. " +
			"With oneway, only those from X to Y.",
		Parse: parseCut,
	}, func(f faults.Cut) []grammar.Token {
		if f.OneWay {
			return []grammar.Token{brokerWord(f.From), brokerWord(f.To), grammar.Word("oneway")}
		}
		return []grammar.Token{brokerWord(f.From), brokerWord(f.To)}
	})
	defineFault(Definition{
		Verb: "latency", Group: Network, Usage: "X [Y] DURATION", Example: "latency 1 clients 200ms",
		Summary: "Delays each message between two sides, in each direction. Without Y, those between X and everyone.",
		Parse:   parseLatency,
	}, func(f faults.Latency) []grammar.Token {
		if len(f.To) == 0 {
			return []grammar.Token{brokerWord(f.From), grammar.Word(f.Delay)}
		}
		return []grammar.Token{brokerWord(f.From), brokerWord(f.To), grammar.Word(f.Delay)}
	})
	onBrokers("disconnect", Network, (*core.Cluster).Disconnect, "Closes the brokers' connections with clients, once.")
	define(Definition{
		Verb: "heal", Group: Network, Usage: "[NAME]", Example: "heal",
		Summary: "Undoes every fault that takes name=, or the one with that name. " +
			"It starts only the brokers that a full disk has halted, and resumes none.",
		Parse: parseHeal,
	})
}

func parseCut(a *Args) Action {
	oneWay := a.Flag("oneway")
	return linkFault(a, a.Side(), a.Side(), func(from, to []int32) faults.Fault {
		return faults.Cut{From: from, To: to, OneWay: oneWay}
	})
}

func parseLatency(a *Args) Action {
	delay, first := a.LastDuration(), a.Side()
	var second Selector
	if a.HasWord() {
		second = a.Side()
	}
	return linkFault(a, first, second, func(from, to []int32) faults.Fault {
		return faults.Latency{From: from, To: to, Delay: delay}
	})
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
