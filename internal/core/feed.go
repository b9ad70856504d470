package core

import (
	"slices"

	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
)

// feed is the controller's end of the stream of metadata to one process.
type feed struct {
	subscribed bool
	// behind says that a delta did not get through, so the next thing to send is a snapshot.
	behind bool
}

func (c *Cluster) subscribe(p *process) {
	p.feed = feed{subscribed: true, behind: true}
	c.resumeFeed(p)
}

func (c *Cluster) resumeFeed(p *process) {
	if p.feed.behind && p.toController.back.open() && c.freezeOf(p.id) == nil {
		p.feed.behind = false
		p.sendUpdate(&update{snapshot: c.controller.Image().Clone()})
	}
}

// update is a delta or a snapshot on its way to a broker.
type update struct {
	envelope
	delta    *metadata.Delta
	snapshot *metadata.Image
}

func (p *process) sendUpdate(u *update) {
	u.envelope = envelope{p, u}
	p.toController.back.send(&u.envelope)
}

func (u *update) arrive() {
	if u.delta != nil {
		u.to.applyDelta(u.delta)
	} else {
		u.to.applySnapshot(u.snapshot)
	}
}

func (u *update) lost() { u.to.feed.behind = true }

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
