package steps

import (
	"github.com/ksim/ksim/internal/core"
)

func init() {
	define(Definition{
		Verb: "elect", Group: Leaders, Usage: "TOPIC/P [broker=B] [unclean]", Example: "elect orders/0 broker=2",
		Summary: "Makes an in-sync replica the leader: B, or else the preferred one. With unclean, B may be out of sync; without B, a leaderless partition goes to any running replica.",
		Parse:   parseElect,
	})
	define(Definition{
		Verb: "reassign", Group: Leaders, Usage: "TOPIC/P replicas=1,2,3", Example: "reassign orders/0 replicas=3,2",
		Summary: "Moves a partition to other replicas. New ones copy the log by fetching; the old ones go once those are in sync. As in Kafka, a second one does not undo one that is running; an admin client can cancel that.",
		Parse:   parseReassign,
	})
	define(Definition{
		Verb: "shuffle-leaders", Group: Leaders, Usage: "[TOPIC]...", Example: "shuffle-leaders orders",
		Summary: "Gives each partition another leader, drawn from its ISR. Without topics, it takes all that are not internal.",
		Parse: func(a *Args) Action {
			var topics []string
			for a.HasWord() {
				topics = append(topics, a.Word(""))
			}
			return direct(func(_ *Context, c *core.Cluster) error { return c.ShuffleLeaders(topics) })
		},
	})
}

func parseElect(a *Args) Action {
	name := a.Partition()
	unclean, chosen := a.Flag("unclean"), a.BrokerOption("broker")
	return direct(func(ctx *Context, c *core.Cluster) error {
		id, err := chosen.one(ctx, c)
		if err != nil {
			return err
		}
		return c.Elect(name.Topic, name.Index, id, unclean)
	})
}

func parseReassign(a *Args) Action {
	name, replicas := a.Partition(), a.IDs("replicas")
	if replicas == nil {
		replicas = a.AsIDs(a.Word("replicas=1,2,3"))
	}
	return direct(func(_ *Context, c *core.Cluster) error { return c.Reassign(name.Topic, name.Index, replicas) })
}
