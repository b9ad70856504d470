package observe

import (
	"fmt"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/trace"
	"github.com/ksim/ksim/internal/txn"
)

// coordinators is the observer as coordinators need it.
type coordinators struct{ *Observer }

// Coordinators returns their observer.
func (o *Observer) Coordinators() coordinator.Observer { return coordinators{o} }

func (o coordinators) CoordinatorActed(broker int32, key, what string) {
	o.Record(trace.Event{Kind: trace.Group, Broker: broker, Topic: key, Note: what})
}

// GroupsLoaded makes the trace follow the commits of a coordinator, in place of the one before it.
func (o coordinators) GroupsLoaded(part *node.Replica, loaded *groups.Coordinator) {
	source := o.Trace.FollowCoordinator(part.Key.TopicID, part.Key.Index, part.State.LeaderEpoch)
	if source == nil {
		return
	}
	if loaded != nil {
		loaded.Watch(func(group string, p groups.Partition, value groups.Offset) {
			var commit trace.Commit
			if value != nil {
				commit = trace.Commit{Offset: value.Offset, Exists: true}
			}
			progress := trace.Progress{Group: group, Partition: trace.Partition{Topic: p.Topic, Index: p.Index}}
			source.Set(o.now(), progress, commit)
		})
	}
	source.Loaded(o.now())
}

func (o coordinators) Decided(transactionalID string, m batch.Marker, v txn.Version) {
	o.Ledger.Decided(transactionalID, m, v == txn.Version2)
	o.Act(trace.Act{Verb: trace.Decide, Transaction: transactionalID, Note: ending(m.Commit)})
}

func (o coordinators) Marked(producerID int64) { o.Ledger.Marked(producerID) }

// refusedMarker is one that ends nothing, although its coordinator still counts on it.
type refusedMarker struct {
	producer txn.Producer
	to       txn.Partition
}

func (o coordinators) MarkerRefused(m batch.Marker, to txn.Partition) {
	if o.refusedMarkers == nil {
		o.refusedMarkers = map[refusedMarker]bool{}
	}
	o.refusedMarkers[refusedMarker{txn.Producer{ID: m.ProducerID, Epoch: m.Epoch}, to}] = true
}

func (o coordinators) MarkerDropped(broker int32, m batch.Marker, to txn.Partition, why string) {
	o.Ledger.MarkerDropped(m.ProducerID, ledger.Drop{
		Topic: to.Topic, Partition: to.Index,
		Why:    fmt.Sprintf("at %.3fs broker %d dropped its marker %s", o.now().Seconds(), broker, why),
		Remedy: "Kafka " + release.KeepsMarkers().Name,
	})
}
