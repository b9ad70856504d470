package observe

import (
	"cmp"
	"slices"

	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/replication"
)

func (r *observedReplica) tellStore() {
	if store := r.nodes.Store; store != nil {
		store.ReplicaChanged(r.broker, r.part.Key)
	}
}

func (o *Observer) metadataChanged() {
	if store := o.nodes.Store; store != nil {
		store.MetadataChanged()
	}
}

// Restored opens the accounts of the logs that brokers have begun with, before anything has happened to those.
// With resumes, the clients of the saved cluster go on in this one.
func (o *Observer) Restored(stocks map[node.Key]ledger.Stock, resumes bool) {
	var parts []*node.Replica
	image := o.controller.Image()
	for _, n := range o.nodes.All() {
		parts = append(parts, n.Replicas.List...)
		if known := image.Broker(n.ID); known != nil && known.Epoch != n.CleanEpoch {
			o.eras.wiped = append(o.eras.wiped, n.ID) // for all that is known
		}
	}
	slices.SortStableFunc(parts, func(a, b *node.Replica) int { return cmp.Compare(a.Log.Start(), b.Log.Start()) })
	o.eras.firstEpochs = map[node.Key][]int32{}
	for _, part := range parts {
		state := image.TopicByID(part.Key.TopicID).Partition(part.Key.Index)
		if state == nil {
			continue // its broker had yet to hear that the topic is deleted
		}
		account := observed(part).account()
		account.Restored(stocks[part.Key])
		restoreEpochs(account, part.Log)
		if resumes {
			account.RestoredReads()
		}
		o.eras.firstEpochs[part.Key] = []int32{state.LeaderEpoch + 1} // its history may have forked before
	}
}

func restoreEpochs(account *ledger.Partition, log *replication.Log) {
	parent := log.Head().Epoch
	if parent >= 0 {
		account.RestoredEpoch(parent, replication.NoEpoch.Epoch, 0, log.Start())
	}
	epochs := log.Epochs()
	for i, e := range epochs {
		end := log.End()
		if i+1 < len(epochs) {
			end = epochs[i+1].Start
		}
		if e.Start < end {
			account.RestoredEpoch(e.Epoch, parent, e.Start, end)
			parent = e.Epoch
		}
	}
}

// RestoredStarted follows Started in a restored cluster. It puts into the trace what that has begun with, and tells
// the ledger how far each group had come.
func (o *Observer) RestoredStarted() {
	image := o.controller.Image()
	for _, topic := range image.Topics() {
		for i, state := range topic.Partitions {
			o.tracePartition(topic, int32(i), state)
		}
	}
	for _, n := range o.nodes.All() {
		for _, part := range n.Replicas.List {
			if h := coordinator.Groups.On(part); h != nil {
				coordinators{o}.GroupsLoaded(part, h.Machine)
			}
			part.Observer.Changed()
		}
	}
	if topic := image.Topic(metadata.OffsetsTopic); topic != nil {
		for index := range int32(len(topic.Partitions)) {
			if o.Ledger.Find(ledger.Key{TopicID: topic.ID, Index: index}) != nil {
				o.restoreCommits(index)
			}
		}
	}
}

func (o *Observer) restoreCommits(index int32) {
	image := o.controller.Image()
	known := coordinator.GroupsOn(o.nodes, image, index)
	for _, group := range known.GroupIDs() {
		for p, committed := range known.Committed(group) {
			topic := image.Topic(p.Topic)
			if topic == nil {
				continue
			}
			key := node.Key{TopicID: topic.ID, Index: p.Index}
			for _, n := range o.nodes.All() {
				if part := n.Replicas.Get(key); part != nil && part.Log.End() > 0 {
					observed(part).account().RestoredCommit(group, part.Log, committed.Offset)
				}
			}
		}
	}
}
