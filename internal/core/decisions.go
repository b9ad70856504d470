package core

import (
	"maps"
	"slices"

	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
)

// controllerListener carries the controller's decisions to the brokers and the trace.
type controllerListener Cluster

func (l *controllerListener) Publish(delta *metadata.Delta) {
	c := (*Cluster)(l)
	c.lastChange = c.Now()
	for _, change := range delta.Changes {
		switch change := change.(type) {
		case metadata.AddTopic:
			c.Record(trace.Event{Kind: trace.Topic, Topic: change.Name, Note: "is created"})
			c.suspectTopic(&change.Topic)
		case metadata.RemoveTopic:
			c.Record(trace.Event{Kind: trace.Topic, Topic: change.Name, Note: "is deleted"})
			c.ledger.TopicDeleted(change.ID)
			maps.DeleteFunc(c.eras, func(key partitionKey, _ []int32) bool { return key.topicID == change.ID })
		}
		c.traceChange(change)
	}
	for _, n := range c.nodes {
		p := n.proc
		if p == nil || !p.feed.subscribed {
			continue
		}
		if freeze := c.freezeOf(p.id); freeze != nil {
			freeze.hits++
			p.feed.behind = true
		} else if !p.feed.behind {
			p.sendUpdate(&update{delta: delta})
		}
	}
}

func (l *controllerListener) Decided(d controller.Decision) {
	c := (*Cluster)(l)
	defer c.tracePartition(d.Topic, d.Index, d.Next) // after the event that explains it
	key := partitionKey{d.Topic.ID, d.Index}
	if c.isUnused(d.Topic.Name, key) && c.ledger.Find(key.inLedger()) == nil {
		return
	}
	c.suspectOutage(key)
	e := trace.Event{Topic: d.Topic.Name, Partition: d.Index, Broker: d.Next.Leader, Epoch: d.Next.LeaderEpoch, ISR: d.Next.ISR}
	switch {
	case d.Next.Leader != d.Old.Leader:
		e.Kind, e.Note = trace.Election, d.Basis.String()
		c.auditElection(d)
		c.noteEra(d)
	case !slices.Equal(d.Next.ISR, d.Old.ISR):
		e.Kind, e.Note = trace.ISRChange, d.Why
	default:
		return
	}
	c.Record(e)
}

func (l *controllerListener) BrokerChanged(id int32, what string) {
	(*Cluster)(l).Record(trace.Event{Kind: trace.Broker, Broker: id, Note: what})
}

// isUnused tells the empty partitions of internal topics, whose events would bury the others.
func (c *Cluster) isUnused(topic string, key partitionKey) bool {
	return metadata.IsInternal(topic) && !slices.ContainsFunc(c.nodes, func(n *node) bool {
		part := n.replicas.get(key)
		return part != nil && part.log.End() > 0
	})
}
