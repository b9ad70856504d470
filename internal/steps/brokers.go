package steps

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// onBrokers defines a step that does one thing to each broker named.
func onBrokers(verb string, group Group, act func(*core.Cluster, ...int32) error, summary string) {
	define(Definition{Verb: verb, Group: group, Usage: targetUsage(verb), Summary: summary, Example: verb + " 2",
		Parse: func(a *Args) Action {
			return brokerAction(a.targets(verb), act)
		}})
}

// failsBrokers is onBrokers for a step that for=DURATION undoes.
func failsBrokers(verb string, act func(*core.Cluster, ...int32) error, summary string) {
	define(Definition{Verb: verb, Group: Brokers, Usage: targetUsage(verb) + " [for=D]", Summary: summary,
		Example: verb + " 2", Parse: func(a *Args) Action {
			duration := a.lifetime()
			return brokerAction(a.targets(verb), func(c *core.Cluster, ids ...int32) error {
				err := act(c, ids...)
				if err == nil && duration != forever {
					c.RestoreAfter(duration, ids...)
				}
				return err
			})
		}})
}

// ofController are the verbs that take the controller as well as brokers.
var ofController = []string{"stop", "kill", "start", "restart", "pause", "resume"}

func targetUsage(verb string) string {
	if slices.Contains(ofController, verb) {
		return "B|controller..."
	}
	return "B..."
}

func (a *Args) targets(verb string) Selector {
	if slices.Contains(ofController, verb) {
		return a.servers()
	}
	return a.Brokers()
}

func brokerAction(brokers Selector, act func(*core.Cluster, ...int32) error) Action {
	return direct(func(ctx *Context, c *core.Cluster) error {
		ids, err := brokers(ctx, c)
		if err != nil {
			return err
		}
		return act(c, ids...)
	})
}

// plain defines a step without arguments.
func plain(verb string, group Group, act func(*core.Cluster) error, summary string) {
	define(Definition{Verb: verb, Group: group, Summary: summary, Example: verb, Parse: func(*Args) Action {
		return direct(func(_ *Context, c *core.Cluster) error { return act(c) })
	}})
}

func init() {
	failsBrokers("stop", (*core.Cluster).Stop,
		"Controlled shutdown: leaderships move first, and the logs are flushed. If a fault holds up the handover, the wait (5 minutes at most) is skipped.")
	failsBrokers("kill", (*core.Cluster).Kill,
		"Ends the process. Its page cache survives. It stays leader until it is fenced, up to 9 s later. Without the controller, reads and writes go on, but nobody is fenced, no ISR changes and admin calls hang.")
	failsBrokers("powerloss", (*core.Cluster).PowerLoss,
		"Kills the broker, which loses every record that it had not flushed.")
	failsBrokers("wipe", (*core.Cluster).Wipe, "Kills the broker and empties its disk.")
	onBrokers("start", Brokers, (*core.Cluster).Start,
		"Starts a broker at its old address and returns at once. After a crash it is refused until its old session has run out.")
	onBrokers("restart", Brokers, (*core.Cluster).Restart,
		"Stops and starts each in turn. It waits for a broker to be back in sync before the next, but not after the last.")
	failsBrokers("pause", (*core.Cluster).Pause,
		"Freezes the process, as a long garbage collection does. Connections stay open, and requests wait.")
	onBrokers("resume", Brokers, (*core.Cluster).Resume, "Lets a paused broker run on.")
	failsBrokers("fail-disk", (*core.Cluster).FailDisk,
		"Takes the broker's replicas offline until it restarts. If log.dirs names just one directory, the broker halts.")
	onBrokers("readdress", Brokers, (*core.Cluster).Readdress,
		"Moves the broker to a new port while it runs. The old one closes.")
	onBrokers("remove-broker", Brokers, (*core.Cluster).RemoveBroker,
		"Stops a broker for good and unregisters it. Reassign its replicas first, or they are gone.")
	onBrokers("flush", Brokers, (*core.Cluster).Flush,
		"Writes the broker's page cache to disk, so that its records survive a power loss.")
	plain("rolling-restart", Brokers, (*core.Cluster).RollingRestart,
		"Stops and starts each running broker in turn, and waits for it to be back in sync before the next.")
	define(Definition{
		Verb: "rotate-cert", Group: Brokers, Usage: "[expired|untrusted] [broker=B]", Example: "rotate-cert expired",
		Summary: "All brokers, or B, show a new certificate to new connections, while open ones go on. It has run " +
			"out, or is from an unknown authority, or else is a good one: from your own files, if you gave some. " +
			"The cluster needs TLS.",
		Parse: parseRotateCert,
	})
	define(Definition{
		Verb: "add-broker", Group: Brokers, Example: "add-broker",
		Summary: "Starts an empty broker with the next id, and prints that id. It becomes `last`.",
		Parse:   func(*Args) Action { return direct(addBroker) },
	})
}

func addBroker(ctx *Context, c *core.Cluster) error {
	id, err := c.AddBroker()
	if err != nil {
		return err
	}
	ctx.last, ctx.Result = []int32{id}, id
	ctx.printLater(fmt.Sprintln(id))
	return nil
}

func parseRotateCert(a *Args) Action {
	kind, brokers := core.ValidCert, a.BrokerOption("broker")
	if a.HasWord() {
		word := a.Word("")
		if kind = core.CertKind(strings.ToLower(word)); kind != core.ExpiredCert && kind != core.UntrustedCert {
			a.Failf("a certificate can be expired or untrusted, not %q", grammar.Shorten(word))
		}
	}
	return direct(func(ctx *Context, c *core.Cluster) error {
		if brokers == nil {
			return c.RotateCert(kind)
		}
		ids, err := brokers(ctx, c)
		if err == nil {
			err = c.CheckBrokers(ids...) // none would mean all
		}
		if err != nil {
			return err
		}
		return c.RotateCert(kind, ids...)
	})
}
