package core

import (
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/isr"
)

// Audit tells what has become of the clients' data so far. It changes nothing.
func (c *Cluster) Audit() audit.Report { return c.ledger.Report() }

// Traffic grows whenever records are acknowledged to a client or reach one.
func (c *Cluster) Traffic() int { return c.ledger.Traffic() }

// audited is the cluster as its ledger sees it.
type audited Cluster

func (a *audited) Now() clock.Time    { return a.queue.Now() }
func (a *audited) Hidden() clock.Time { return a.hidden }

func (a *audited) Replicas(key ledger.Key) (replicas []ledger.Replica, leader int32) {
	c := (*Cluster)(a)
	replicas = make([]ledger.Replica, 0, len(c.nodes))
	for _, n := range c.nodes {
		if part := n.replicas.get(partitionKey{key.TopicID, key.Index}); part != nil {
			replicas = append(replicas, ledger.Replica{Broker: n.id, Log: part.log})
		}
	}
	image := c.controller.Image()
	if state := image.TopicByID(key.TopicID).Partition(key.Index); state != nil {
		if leader = state.Leader; leader == metadata.NoBroker {
			leader = c.leaderForClients(partitionKey{key.TopicID, key.Index}, state)
		}
		// A leader that died will be replaced, so what its disk lacks is not lost yet. One that has not
		// heard of its election may still fetch it.
		if n := c.node(leader); n != nil && n.proc != nil && n.proc.epoch == image.Broker(n.id).Epoch && !c.stillFollows(leader, key) {
			return replicas, n.id
		}
	}
	return replicas, metadata.NoBroker
}

func (a *audited) Electable(key ledger.Key) []int32 {
	c := (*Cluster)(a)
	topic := c.controller.Image().TopicByID(key.TopicID)
	state := topic.Partition(key.Index)
	switch {
	case state == nil:
		return nil
	case c.staysInOffice(state.Leader) && c.stillFollows(state.Leader, key):
		return []int32{state.Leader}
	case c.staysInOffice(state.Leader):
		return nil
	case c.controller.ElectsUncleanly(topic):
		return state.Replicas
	}
	eligible := slices.Concat(state.ISR, state.ELR)
	if !a.controller.ELR {
		return eligible
	}
	// After a crash a replica is no longer eligible. If none is, the last leader is elected all the same.
	trusted := slices.DeleteFunc(slices.Clone(eligible), func(id int32) bool { return !c.isTrusted(id) })
	if len(trusted) > 0 {
		return trusted
	}
	return isr.Without(append(eligible, state.LastLeader), metadata.NoBroker)
}

// stillFollows reports whether a running broker takes another for a partition's leader.
func (c *Cluster) stillFollows(id int32, key ledger.Key) bool {
	part := c.stored(id, partitionKey{key.TopicID, key.Index})
	return part != nil && part.state != nil && part.state.Leader != id && part.state.Leader != metadata.NoBroker
}

// staysInOffice reports whether nothing will make the controller replace a leader.
func (c *Cluster) staysInOffice(id int32) bool {
	n := c.node(id)
	return n != nil && n.proc != nil && n.proc.epoch == c.controller.Image().Broker(id).Epoch && !n.proc.diskFailed && !n.proc.scope.Paused() && n.toController.open()
}

// isTrusted reports whether a broker has run without a crash since the controller registered it.
func (c *Cluster) isTrusted(id int32) bool {
	n, known := c.node(id), c.controller.Image().Broker(id)
	return n != nil && known != nil && (n.cleanEpoch == known.Epoch || n.proc != nil && n.proc.epoch == known.Epoch && !n.proc.diskFailed)
}

func (a *audited) Setup(key ledger.Key) (now ledger.Setup, exists bool) {
	topic := a.controller.Image().TopicByID(key.TopicID)
	state := topic.Partition(key.Index)
	if state == nil {
		return now, false
	}
	levels := a.controller.Levels(topic)
	return ledger.Setup{
		Replicas: state.Replicas, Brokers: len(a.nodes), ELR: a.controller.ELR,
		MinISR:  levels.TopicValue("min.insync.replicas").Count(),
		Flushes: levels.TopicValue("flush.messages").Int() == 1,
		Unclean: levels.TopicValue("unclean.leader.election.enable").Bool(),
	}, true
}

func (key partitionKey) inLedger() ledger.Key {
	return ledger.Key{TopicID: key.topicID, Index: key.index}
}

// account returns the ledger's account of a replica's partition, while its broker runs.
func (part *partition) account() *ledger.Partition {
	if part.opened == nil {
		part.opened = part.proc.cluster.ledger.Partition(part.key.inLedger(), part.topic)
	}
	return part.opened
}

func (c *Cluster) auditElection(d controller.Decision) {
	key := partitionKey{d.Topic.ID, d.Index}
	e := ledger.Election{
		Leader: d.Next.Leader, Epoch: d.Next.LeaderEpoch, Unclean: d.Basis == isr.Unclean,
		Text: "was elected (" + d.Basis.String() + ") because " + d.Why,
	}
	e.Requested = e.Unclean && !c.controller.ElectsUncleanly(d.Topic)
	var log ledger.Log
	if part := c.stored(d.Next.Leader, key); part != nil {
		log = part.log
	}
	c.ledger.Partition(key.inLedger(), d.Topic.Name).Elected(e, log)
}

func (n *node) auditRemoval(part *partition, batches []*batch.Batch, why ledger.Removal) {
	if account := n.cluster.ledger.Find(part.key.inLedger()); account != nil {
		account.NoteStart(part.log)
		account.Removed(n.id, part.log, batches, why)
	}
}

// auditRole runs when a replica learns what it is to do, or that it is to go.
func (part *partition) auditRole() {
	p := part.proc
	if p.cluster.ledger.AnyOutage() || p.cluster.anyTrouble() {
		p.cluster.suspectOutage(part.key)
	}
	if part.state == nil && p.image.TopicByID(part.key.topicID) != nil {
		p.auditRemoval(part, part.log.Batches(), ledger.Reassignment)
	}
}
