package core

import (
	"fmt"

	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
)

// Unconverged describes each partition that is not as a healthy cluster at rest has it: led, with
// every replica in sync, and with the same log on all of them, all of it committed.
func (c *views) Unconverged() (problems []string) {
	for _, topic := range c.controller.Image().Topics() {
		for i, state := range topic.Partitions {
			if problem := c.divergence(node.Key{TopicID: topic.ID, Index: int32(i)}, state); problem != "" {
				problems = append(problems, fmt.Sprintf("%s/%d %s", topic.Name, i, problem))
			}
		}
	}
	return problems
}

func (c *views) divergence(key node.Key, state *metadata.Partition) string {
	if state.Leader == metadata.NoBroker {
		return "has no leader"
	}
	if len(state.ISR) < len(state.Replicas) {
		return fmt.Sprintf("has replicas %s but ISR %s", trace.IDs(state.Replicas), trace.IDs(state.ISR))
	}
	end := c.replicaView(state.Leader, key).LogEnd
	for _, id := range state.Replicas {
		if r := c.replicaView(id, key); r.LogEnd != end || r.HighWatermark != end {
			return fmt.Sprintf("ends at %d on its leader, but broker %d has log end %d and high watermark %d",
				end, id, r.LogEnd, r.HighWatermark)
		}
	}
	return ""
}
