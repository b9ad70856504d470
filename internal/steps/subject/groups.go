package subject

import (
	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/inspect"
	"github.com/ksim/ksim/internal/streamsgroup"
)

// Group is the subject "group".
var Group = &Subject{
	Name: "group", Usage: "NAME", Example: "wait group billing state=Stable members=2",
	Summary: "A group, which is Dead until it exists. `assigned` counts partitions. `lag` is the sum over all partitions of the topics that it subscribes to or has committed on, or -1 if there are none or one has no leader.",
	Fields: []Field{
		{Name: "state", Kind: Text, Choices: []string{groups.Empty, groups.PreparingRebalance, groups.CompletingRebalance,
			groups.Assigning, groups.Reconciling, streamsgroup.NotReady, groups.Stable, groups.Dead}},
		{Name: "generation", Kind: Counter}, {Name: "members"}, {Name: "assigned"}, {Name: "coordinator"}, {Name: "lag"},
	},
	Implied: &grammar.Token{Key: "state", Value: groups.Stable},
}

// Offset is the subject "offset".
var Offset = &Subject{
	Name: "offset", Usage: "GROUP TOPIC/P", Example: "expect offset billing orders/0 committed=3 lag=0",
	Summary: "A group's committed offset, or `none`, and how far the end of the log is past it. The lag is 0 if only markers and aborted records are left.",
	Fields:  []Field{{Name: "committed"}, {Name: "lag"}},
	Implied: &grammar.Token{Key: "committed>", Value: "0"},
}

// Share is the subject "share".
var Share = &Subject{
	Name: "share", Usage: "GROUP TOPIC/P", Example: "expect share workers orders/0 acquired=0",
	Summary: "A share group's progress. `start` is the lowest offset that it is not done with, and " +
		"`stored-start` the one that its share coordinator has; each can be `none`. " +
		"`released` records wait for another delivery.",
	Fields: []Field{{Name: "start"}, {Name: "stored-start"}, {Name: "lag"}, {Name: "acquired"}, {Name: "released"}},
}

// ObserveGroup finds a group that does not exist to be Dead.
func ObserveGroup(c *core.Cluster, name string) (Observation, error) {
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
		"coordinator": g.Coordinator, "lag": inspect.TotalLag(g), Detail: missingGroup(c, name),
	}, nil
}

// ObserveOffset reads a group's commit.
func ObserveOffset(c *core.Cluster, group string, name grammar.PartitionName) (Observation, error) {
	o, err := c.GroupOffset(group, name.Topic, name.Index)
	return Observation{"committed": o.Committed, "lag": o.Lag, Detail: missingGroup(c, group)}, err
}

// ObserveShare reads a share group's progress.
func ObserveShare(c *core.Cluster, group string, name grammar.PartitionName) (Observation, error) {
	v, err := c.Share(group, name.Topic, name.Index)
	return Observation{
		"start": v.Start, "stored-start": v.StoredStart, "lag": v.Lag, "acquired": v.Acquired,
		"released": v.Released, Detail: missingGroup(c, group),
	}, err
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
