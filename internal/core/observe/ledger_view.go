package observe

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/remedy"
	"github.com/ksim/ksim/isr"
)

// ledgerView is the cluster as its ledger sees it.
type ledgerView struct{ *Observer }

func (o ledgerView) Now() clock.Time    { return o.now() }
func (o ledgerView) Hidden() clock.Time { return o.Observer.Hidden }

func (o ledgerView) Replicas(key ledger.Key) (replicas []ledger.Replica, leader int32) {
	replicas = make([]ledger.Replica, 0, len(o.nodes.All()))
	for _, n := range o.nodes.All() {
		if part := n.Replicas.Get(node.Key{TopicID: key.TopicID, Index: key.Index}); part != nil {
			replicas = append(replicas, ledger.Replica{Broker: n.ID, Log: part.Log})
		}
	}
	image := o.controller.Image()
	if state := image.TopicByID(key.TopicID).Partition(key.Index); state != nil {
		if leader = state.Leader; leader == metadata.NoBroker {
			leader = o.leaderForClients(node.Key{TopicID: key.TopicID, Index: key.Index}, state)
		}
		// A leader that died will be replaced, so what its disk lacks is not lost yet. One that has not
		// heard of its election may still fetch it.
		if n := o.nodes.Find(leader); n != nil && n.Proc != nil && n.Proc.Epoch == image.Broker(n.ID).Epoch &&
			!o.stillFollows(leader, key) {
			return replicas, n.ID
		}
	}
	return replicas, metadata.NoBroker
}

func (o ledgerView) Electable(key ledger.Key) []int32 {
	topic := o.controller.Image().TopicByID(key.TopicID)
	state := topic.Partition(key.Index)
	switch {
	case state == nil:
		return nil
	case o.staysInOffice(state.Leader) && o.stillFollows(state.Leader, key):
		return []int32{state.Leader}
	case o.staysInOffice(state.Leader):
		return nil
	case o.controller.Policy(topic).Unclean:
		return state.Replicas
	}
	eligible := slices.Concat(state.ISR, state.ELR)
	if !o.controller.HasELR() {
		return eligible
	}
	// After a crash a replica is no longer eligible. If none is, the last leader is elected all the same.
	trusted := slices.DeleteFunc(slices.Clone(eligible), func(id int32) bool { return !o.isTrusted(id) })
	// One that is out of action can be fenced before those that crashed, and is forgotten if enough of them are left.
	tooFew := len(state.ISR) <= o.controller.Policy(topic).MinISR
	outlasts := func(id int32) bool { return tooFew || o.staysInOffice(id) || slices.Contains(state.ELR, id) }
	if slices.ContainsFunc(trusted, outlasts) {
		return trusted
	}
	return isr.Without(append(eligible, state.LastLeader), metadata.NoBroker)
}

func (o ledgerView) RecoveredEnd(key ledger.Key, broker int32) int64 {
	log := o.nodes.Stored(broker, node.Key{TopicID: key.TopicID, Index: key.Index}).Log
	if o.nodes.Find(broker).MustRecover() {
		return log.RecoveredEnd()
	}
	return log.End()
}

// stillFollows reports whether a running broker takes another for a partition's leader.
func (o ledgerView) stillFollows(id int32, key ledger.Key) bool {
	part := o.nodes.Stored(id, node.Key{TopicID: key.TopicID, Index: key.Index})
	return part != nil && part.State != nil && part.State.Leader != id && part.State.Leader != metadata.NoBroker
}

// staysInOffice reports whether nothing will make the controller replace a leader.
func (o ledgerView) staysInOffice(id int32) bool {
	n := o.nodes.Find(id)
	return n != nil && n.Proc != nil && n.Proc.Epoch == o.controller.Image().Broker(id).Epoch && !n.Proc.DiskFailed &&
		!n.Proc.Scope.Paused() && !n.Proc.Controller.Cut()
}

// isTrusted reports whether a broker has run without a crash since the controller registered it.
func (o ledgerView) isTrusted(id int32) bool {
	n, known := o.nodes.Find(id), o.controller.Image().Broker(id)
	return n != nil && known != nil &&
		(n.CleanEpoch == known.Epoch || n.Proc != nil && n.Proc.Epoch == known.Epoch && !n.Proc.DiskFailed)
}

func (o ledgerView) Setup(key ledger.Key) (now remedy.Setup, exists bool) {
	topic := o.controller.Image().TopicByID(key.TopicID)
	state := topic.Partition(key.Index)
	if state == nil {
		return now, false
	}
	policy := o.controller.Policy(topic)
	return remedy.Setup{
		Replicas: state.Replicas, Brokers: len(o.nodes.All()), ELR: o.controller.HasELR(),
		MinISR: policy.MinISR, Flushes: policy.Flushes, Unclean: policy.Unclean,
	}, true
}

func (o ledgerView) Coordinated() ledger.Coordinated {
	known := ledger.Coordinated{Partitions: map[int64][]ledger.Key{}}
	image := o.controller.Image()
	if topic := image.Topic(metadata.TransactionsTopic); topic != nil {
		known.Partial = slices.ContainsFunc(topic.Partitions, func(state *metadata.Partition) bool {
			return !o.staysInOffice(state.Leader)
		})
	}
	for _, s := range coordinator.AllTransactions(o.nodes, image) {
		for _, p := range s.Partitions {
			givenUp := s.Phase != kmsg.TransactionStateOngoing && o.refusedMarkers[refusedMarker{s.Producer, p}]
			if topic := image.Topic(p.Topic); topic != nil && !givenUp {
				known.Partitions[s.Producer.ID] = append(known.Partitions[s.Producer.ID], ledger.Key{
					TopicID: topic.ID, Index: p.Index,
				})
			}
		}
	}
	return known
}

func (o ledgerView) Underway() (writes []*ledger.Write) {
	for _, n := range o.nodes.All() {
		for _, request := range o.Frontend.Underway(n.Proc) {
			r := request.Observer.(*observedRequest)
			for i := range r.writes {
				writes = append(writes, &r.writes[i])
			}
		}
	}
	return writes
}
