package steps

import (
	"math"
	"strings"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/inspect"
)

func init() {
	define(Definition{
		Verb: "status", Group: Checks, Example: "status",
		Summary: "Prints brokers, partitions with each replica's log end, groups, faults, quotas and parked requests.",
		Parse: func(*Args) Action {
			return direct(func(ctx *Context, c *core.Cluster) error {
				status := inspect.StatusOf(c)
				ctx.Result = status
				ctx.printLater(status.String())
				return nil
			})
		},
	})
	define(Definition{
		Verb: "replicas", Group: Checks, Usage: "[TOPIC | TOPIC/P]", Example: "replicas orders/0",
		Summary: "Prints each replica's role, high watermark and log by leader epoch, " +
			"and what it holds that the leader lacks.",
		Parse: func(a *Args) Action {
			only := grammar.PartitionName{Index: -1}
			if a.HasWord() {
				if only.Topic = a.Word("a topic"); strings.Contains(only.Topic, "/") {
					only = a.AsPartition(only.Topic)
				}
			}
			return direct(func(ctx *Context, c *core.Cluster) error {
				if _, err := c.Partition(only.Topic, max(only.Index, 0)); err != nil && only.Topic != "" {
					return err
				}
				tables := inspect.ReplicaTables(c, only)
				ctx.Result = tables
				for _, t := range tables {
					ctx.printLater(t.String())
				}
				return nil
			})
		},
	})
	define(Definition{
		Verb: "trace", Group: Checks, Usage: "[last=N]", Example: "trace last=20",
		Summary: "Prints the latest events, 100 by default.",
		Parse: func(a *Args) Action {
			last := int(a.Int("last", 100, 1, math.MaxInt32))
			return direct(func(ctx *Context, c *core.Cluster) error {
				ctx.Result = inspect.EventStatuses(c.Trace().Last(last))
				ctx.printLater(inspect.RecentEvents(c, last))
				return nil
			})
		},
	})
}
