package steps

import (
	"cmp"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/subject"
)

const groupWord = "the group's name"

func init() {
	roles["coordinator"] = role{"coordinator:GROUP", parseCoordinator}
	define(Definition{
		Verb: "rebalance", Group: Groups, Usage: "GROUP", Example: "rebalance billing",
		Summary: "Makes a group's members join again. They learn of it by their next heartbeat.",
		Parse: func(a *Args) Action {
			group := a.Word(groupWord)
			return direct(func(_ *Context, c *core.Cluster) error { return c.Rebalance(group) })
		},
	})
	define(Definition{
		Verb: "evict", Group: Groups, Usage: "GROUP [MEMBER]", Example: "evict billing worker-1",
		Summary: "Ends the session of every member, or of those with a member id, instance id or client id.",
		Parse:   parseEvict,
	})
	plain("expire-clients", Groups, (*core.Cluster).ExpireClients,
		"Times out what disconnected clients left behind, such as open transactions, and members with no connection to their coordinator.")
	defineFault(Definition{
		Verb: "slow-load", Group: Groups, Usage: "DURATION", Example: "slow-load 5s",
		Summary: "Coordinators that load from now on take this long, and answer COORDINATOR_LOAD_IN_PROGRESS. `slow-load 0` or `heal` ends it, and the loads under way.",
		Parse: func(a *Args) Action {
			takes := a.Duration()
			if takes == 0 {
				return direct(func(_ *Context, c *core.Cluster) error { c.EndSlowLoad(); return nil })
			}
			return faultAction(a, func(*Context, *core.Cluster) (faults.Fault, error) {
				return faults.SlowLoad{Takes: takes}, nil
			})
		},
	}, func(f faults.SlowLoad) []grammar.Token {
		return []grammar.Token{grammar.Word(cmp.Or(f.Takes, -1))} // zero would end a fault, not make one
	})
	define(Definition{
		Verb: "move-coordinator", Group: Leaders, Usage: "GROUP [broker=B]", Example: "move-coordinator billing",
		Summary: "Gives a group's partition of `__consumer_offsets` to B, or else to the next in-sync replica.",
		Parse:   parseMoveCoordinator,
	})
	defineSubject(subject.Group, parseGroupProbe)
	defineSubject(subject.Offset, parseOffsetProbe)
}

func parseCoordinator(a *Args, group string) Selector {
	if group == "" {
		a.Failf("a group's name must follow coordinator:")
	}
	return func(_ *Context, c *core.Cluster) ([]int32, error) {
		id, err := c.GroupCoordinator(group)
		return []int32{id}, err
	}
}

func parseEvict(a *Args) Action {
	group, member := a.Word(groupWord), ""
	if a.HasWord() {
		if member = a.Word(""); member == "" {
			a.Failf("the member is empty; leave it out to evict all")
		}
	}
	return direct(func(_ *Context, c *core.Cluster) error { return c.Evict(group, member) })
}

func parseMoveCoordinator(a *Args) Action {
	group, chosen := a.Word(groupWord), a.BrokerOption("broker")
	return direct(func(ctx *Context, c *core.Cluster) error {
		id, err := chosen.one(ctx, c)
		if err != nil {
			return err
		}
		return c.MoveCoordinator(group, id)
	})
}

func parseGroupProbe(a *Args) Probe {
	name := a.Word(groupWord)
	return func(_ *Context, c *core.Cluster) (subject.Observation, error) {
		return subject.ObserveGroup(c, name)
	}
}

func parseOffsetProbe(a *Args) Probe {
	group, name := a.Word(groupWord), a.Partition()
	return func(_ *Context, c *core.Cluster) (subject.Observation, error) {
		return subject.ObserveOffset(c, group, name)
	}
}
