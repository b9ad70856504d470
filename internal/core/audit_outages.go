package core

import (
	"fmt"

	"github.com/ksim/ksim/internal/metadata"
)

// outageWatch finds the partitions whose availability may have changed during an instant.
type outageWatch struct {
	changed []partitionKey
	// impaired holds, by broker, why clients cannot use it.
	impaired map[int32]string
}

func (c *Cluster) suspectOutage(key partitionKey) { c.watch.changed = append(c.watch.changed, key) }

// suspectTopic looks at a new topic only if its leaders could be out of order.
func (c *Cluster) suspectTopic(topic *metadata.Topic) {
	if len(c.faults)+len(c.watch.impaired) > 0 {
		for i := range topic.Partitions {
			c.suspectOutage(partitionKey{topic.ID, int32(i)})
		}
	}
}

// reviewOutages runs before time moves on, so that states which last no time leave no trace.
func (c *Cluster) reviewOutages() {
	for _, n := range c.nodes {
		if why := n.impairment(); why != c.watch.impaired[n.id] {
			c.setImpaired(n.id, why)
		}
	}
	for _, key := range c.watch.changed {
		topic := c.controller.Image().TopicByID(key.topicID)
		if topic == nil {
			continue
		}
		unwritable, unreadable := c.outageOf(key, topic.Partitions[key.index].Leader)
		if c.ledger.Find(key.inLedger()) != nil || unwritable != "" && !c.isUnused(topic.Name, key) {
			c.ledger.Partition(key.inLedger(), topic.Name).SetOutage(unwritable, unreadable)
		}
	}
	c.watch.changed = c.watch.changed[:0]
}

func (n *node) impairment() string {
	switch p := n.proc; {
	case p == nil || !p.serving:
		return "is down"
	case p.scope.Paused():
		return "is paused"
	case p.diskFailed:
		return "has lost its disk"
	case !n.fromClients.open():
		return "is cut off from clients"
	}
	return ""
}

func (c *Cluster) setImpaired(id int32, why string) {
	if c.watch.impaired == nil {
		c.watch.impaired = map[int32]string{}
	}
	if c.watch.impaired[id] = why; why == "" {
		delete(c.watch.impaired, id)
	}
	for _, topic := range c.controller.Image().Topics() {
		for i, state := range topic.Partitions {
			if state.Leader == id {
				c.suspectOutage(partitionKey{topic.ID, int32(i)})
			}
		}
	}
}

func (c *Cluster) outageOf(key partitionKey, leader int32) (unwritable, unreadable string) {
	switch part := c.stored(leader, key); {
	case leader == metadata.NoBroker:
		unreadable = "there is no leader"
	case c.watch.impaired[leader] != "":
		unreadable = fmt.Sprintf("its leader, broker %d, %s", leader, c.watch.impaired[leader])
	case part == nil || part.leader == nil:
		unreadable = fmt.Sprintf("broker %d has not learned that it leads", leader)
	case part.leader.UnderMin():
		return "the ISR is smaller than min.insync.replicas, which refuses acks=all", ""
	}
	return unreadable, unreadable
}
