package steps

import (
	"cmp"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/inspect"
	"github.com/ksim/ksim/internal/streamsgroup"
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
	plain("expire-clients", Groups, (*core.Cluster).ExpireClients, "Times out what disconnected clients left behind, such as open transactions, and members with no connection to their coordinator.")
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
	defineSubject(Subject{
		Name: "group", Usage: "NAME", Example: "wait group billing state=Stable members=2",
		Summary: "A group, which is Dead until it exists. `assigned` counts partitions. `lag` is the sum over all partitions of the topics that it subscribes to or has committed on, or -1 if there are none or one has no leader.",
		Fields: []Field{
			{Name: "state", Kind: Text, Choices: []string{groups.Empty, groups.PreparingRebalance, groups.CompletingRebalance, groups.Assigning, groups.Reconciling, streamsgroup.NotReady, groups.Stable, groups.Dead}},
			{Name: "generation", Kind: Counter}, {Name: "members"}, {Name: "assigned"}, {Name: "coordinator"}, {Name: "lag"},
		},
		Implied: &grammar.Token{Key: "state", Value: groups.Stable},
		Parse:   parseGroupProbe,
	})
	defineSubject(Subject{
		Name: "offset", Usage: "GROUP TOPIC/P", Example: "expect offset billing orders/0 committed=3 lag=0",
		Summary: "A group's committed offset, or `none`, and how far the end of the log is past it. The lag is 0 if only markers and aborted records are left.",
		Fields:  []Field{{Name: "committed"}, {Name: "lag"}},
		Implied: &grammar.Token{Key: "committed>", Value: "0"},
		Parse:   parseOffsetProbe,
	})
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
	return func(_ *Context, c *core.Cluster) (Observation, error) {
		g, missing := c.Group(name)
		if missing != nil {
			g = core.GroupView{State: groups.Dead, Coordinator: metadata.NoBroker}
		}
		assigned := 0
		for _, m := range g.Members {
			for _, partitions := range m.Assigned {
				assigned += len(partitions)
			}
		}
		return Observation{
			"state": g.State, "generation": g.Generation, "members": len(g.Members), "assigned": assigned,
			"coordinator": g.Coordinator, "lag": inspect.TotalLag(g), detailField: missingGroup(c, name),
		}, nil
	}
}

func parseOffsetProbe(a *Args) Probe {
	group, name := a.Word(groupWord), a.Partition()
	return func(_ *Context, c *core.Cluster) (Observation, error) {
		o, err := c.GroupOffset(group, name.Topic, name.Index)
		return Observation{"committed": o.Committed, "lag": o.Lag, detailField: missingGroup(c, group)}, err
	}
}

// missingGroup is the detail of a check that may have failed for a slip in the group's name.
func missingGroup(c *core.Cluster, name string) func() any {
	return func() any {
		if _, err := c.Group(name); err != nil {
			return err.Error()
		}
		return ""
	}
}
