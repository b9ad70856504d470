package core

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/metadata"
)

// outageWatch finds the partitions whose availability may have changed during an instant.
type outageWatch struct {
	changed []partitionKey
	// obstacles are the faults that could keep a follower from fetching, at the last look.
	obstacles []faults.Fault
	// disturbed says that the faults may have changed since then.
	disturbed bool
}

func (c *Cluster) suspectOutage(key partitionKey) { c.watch.changed = append(c.watch.changed, key) }

func (c *Cluster) anyTrouble() bool {
	return len(c.faults) > 0 || slices.ContainsFunc(c.nodes, func(n *node) bool { return n.impaired != "" })
}

// suspectTopic looks at a new topic only if its leaders could be out of order.
func (c *Cluster) suspectTopic(topic *metadata.Topic) {
	if c.anyTrouble() {
		for i := range topic.Partitions {
			c.suspectOutage(partitionKey{topic.ID, int32(i)})
		}
	}
}

// reviewOutages runs before time moves on, so that states which last no time leave no trace.
func (c *Cluster) reviewOutages() {
	for _, n := range c.nodes {
		if why := n.impairment(); why != n.impaired {
			n.impaired = why
			c.suspectWhere(func(state *metadata.Partition) bool { return slices.Contains(state.Replicas, n.id) })
		}
	}
	if c.watch.disturbed {
		c.watch.disturbed = false
		c.reviewObstacles()
	}
	for i, key := range c.watch.changed {
		if i > 0 && key == c.watch.changed[i-1] {
			continue
		}
		topic := c.controller.Image().TopicByID(key.topicID)
		if topic == nil {
			continue
		}
		unwritable, unreadable := c.outageOf(key, c.leaderForClients(key, topic.Partitions[key.index]))
		if c.ledger.Find(key.inLedger()) != nil || unwritable != "" && !c.isUnused(topic.Name, key) {
			account := c.ledger.Partition(key.inLedger(), topic.Name)
			account.Review()
			account.SetOutage(unwritable, unreadable)
		}
	}
	c.watch.changed = c.watch.changed[:0]
}

func (c *Cluster) reviewObstacles() {
	var now []faults.Fault
	for _, f := range c.faults {
		switch f.Spec.(type) {
		case faults.Stall, faults.Isolate, faults.Blackhole, faults.Cut:
			now = append(now, f.Spec)
		}
	}
	if len(now)+len(c.watch.obstacles) > 0 && !reflect.DeepEqual(now, c.watch.obstacles) {
		c.watch.obstacles = now
		c.suspectWhere(func(state *metadata.Partition) bool { return len(state.Replicas) > 1 })
	}
}

const (
	down = "is down"
	// cutOff is the one impairment that leaves a broker able to follow.
	cutOff = "is cut off from clients"
)

func (n *node) impairment() string {
	switch p := n.proc; {
	case p == nil || !p.serving:
		return down
	case p.scope.Paused():
		return "is paused"
	case p.diskFailed:
		return "has lost its disk"
	case !n.fromClients.open():
		return cutOff
	}
	return ""
}

func (c *Cluster) impaired(id int32) string {
	if n := c.node(id); n != nil {
		return n.impaired
	}
	return down
}

func (c *Cluster) suspectWhere(concerned func(*metadata.Partition) bool) {
	for _, topic := range c.controller.Image().Topics() {
		for i, state := range topic.Partitions {
			if concerned(state) {
				c.suspectOutage(partitionKey{topic.ID, int32(i)})
			}
		}
	}
}

// leaderForClients is the elected leader, unless no replica in working order has heard of the election.
func (c *Cluster) leaderForClients(key partitionKey, state *metadata.Partition) int32 {
	if part := c.stored(state.Leader, key); part != nil && part.leader != nil {
		return state.Leader
	}
	var named *partition
	for _, id := range state.Replicas {
		part := c.stored(id, key)
		if part == nil || part.state == nil || c.node(id).impairment() != "" {
			continue
		}
		leader := c.stored(part.state.Leader, key)
		if leader == nil || leader.leader == nil || named != nil && named != leader {
			return state.Leader
		}
		named = leader
	}
	if named == nil {
		return state.Leader
	}
	return named.proc.id
}

func (c *Cluster) outageOf(key partitionKey, leader int32) (unwritable, unreadable string) {
	switch part := c.stored(leader, key); {
	case leader == metadata.NoBroker:
		unreadable = "there is no leader"
	case c.impaired(leader) != "":
		unreadable = "its leader, broker " + strconv.Itoa(int(leader)) + ", " + c.impaired(leader)
	case part == nil || part.leader == nil:
		unreadable = fmt.Sprintf("broker %d has not learned that it leads", leader)
	case part.leader.UnderMin():
		return "the ISR is smaller than min.insync.replicas, which refuses acks=all", ""
	default:
		return c.heldUp(part), ""
	}
	return unreadable, unreadable
}

// heldUp says why a leader would wait in vain for a follower that it takes to be in sync, or "".
func (c *Cluster) heldUp(part *partition) string {
	leader := part.proc.id
	for _, id := range part.leader.Committed {
		why := c.impaired(id)
		switch {
		case id == leader:
			continue
		case why != "" && why != cutOff:
		case slices.ContainsFunc(c.faults, func(f *Fault) bool { return f.cuts(id, leader) || f.cuts(leader, id) }):
			why = "is cut off from the leader"
		case c.stallOf(id, part.topic) != nil:
			why = "is stalled"
		default:
			continue
		}
		return "acks=all waits for broker " + strconv.Itoa(int(id)) + ", which is in the ISR but " + why
	}
	return ""
}
