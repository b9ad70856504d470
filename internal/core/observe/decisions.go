package observe

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
	"github.com/ksim/ksim/isr"
)

// Published records a delta of the controller.
func (o *Observer) Published(delta *metadata.Delta) {
	o.metadataChanged()
	for _, change := range delta.Changes {
		switch change := change.(type) {
		case metadata.AddTopic:
			o.Record(trace.Event{Kind: trace.Topic, Topic: change.Name, Note: "is created"})
			o.outages.suspectTopic(&change.Topic)
		case metadata.RemoveTopic:
			o.Record(trace.Event{Kind: trace.Topic, Topic: change.Name, Note: "is deleted"})
			o.Ledger.TopicDeleted(change.ID)
			maps.DeleteFunc(o.eras.firstEpochs, func(key node.Key, _ []int32) bool { return key.TopicID == change.ID })
		case metadata.SetFeatures:
			for _, name := range slices.Sorted(maps.Keys(change)) {
				o.BrokerActed(trace.Controller, fmt.Sprintf("sets %s to %d", name, change[name]))
			}
		}
		o.traceChange(change)
	}
}

// Decided records a decision about a partition.
func (o *Observer) Decided(d controller.Decision) {
	defer o.tracePartition(d.Topic, d.Index, d.Next) // after the event that explains it
	key := node.Key{TopicID: d.Topic.ID, Index: d.Index}
	if o.isUnused(d.Topic.Name, key) && o.Ledger.Find(inLedger(key)) == nil {
		return
	}
	o.outages.suspect(key)
	e := trace.Event{
		Topic: d.Topic.Name, Partition: d.Index, Broker: d.Next.Leader, Epoch: d.Next.LeaderEpoch, ISR: d.Next.ISR,
	}
	switch {
	case d.Next.Leader != d.Old.Leader:
		e.Kind, e.Note = trace.Election, d.Basis.String()
		o.auditElection(d)
		o.noteEra(d)
	case !slices.Equal(d.Next.ISR, d.Old.ISR):
		e.Kind, e.Note = trace.ISRChange, d.Why
	default:
		return
	}
	o.Record(e)
}

// isUnused tells the empty partitions of internal topics, whose events would bury the others.
func (o *Observer) isUnused(topic string, key node.Key) bool {
	return metadata.IsInternal(topic) && !slices.ContainsFunc(o.nodes.All(), func(n *node.Node) bool {
		part := n.Replicas.Get(key)
		return part != nil && part.Log.End() > 0
	})
}

func (o *Observer) auditElection(d controller.Decision) {
	key := node.Key{TopicID: d.Topic.ID, Index: d.Index}
	e := ledger.Election{
		Leader: d.Next.Leader, Epoch: d.Next.LeaderEpoch, Unclean: d.Basis == isr.Unclean,
		Text: "was elected (" + d.Basis.String() + ") because " + d.Why,
	}
	e.Requested = e.Unclean && !o.controller.Policy(d.Topic).Unclean
	if n := o.nodes.Find(d.Next.Leader); n != nil {
		e.Down = n.Proc == nil
	}
	var log ledger.Log
	if part := o.nodes.Stored(d.Next.Leader, key); part != nil {
		log = part.Log
	}
	o.Ledger.Partition(inLedger(key), d.Topic.Name).Elected(e, log)
}
