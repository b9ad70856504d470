package coordinator

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/txn"
)

// GroupsOn returns the groups of a partition of the offsets topic, as its coordinator knows them or, while none is
// ready, as the next one will. image is the controller's.
func GroupsOn(nodes *node.Set, image *metadata.Image, index int32) *groups.Coordinator {
	topic := image.Topic(Groups.Topic)
	state, key := topic.Partitions[index], node.Key{TopicID: topic.ID, Index: index}
	part := nodes.Stored(state.Leader, key)
	if h := Groups.On(part); h != nil && h.Machine != nil {
		return h.Machine
	}
	if state.Leader == metadata.NoBroker {
		for _, id := range slices.Concat(state.ELR, []int32{state.LastLeader}, state.Replicas) {
			part = cmp.Or(part, nodes.Stored(id, key))
		}
	}
	known := func() *metadata.Image { return image }
	if part == nil {
		return groups.Replay(nil, 0, known)
	}
	return groups.Replay(part.Log.Batches(), part.Log.End(), known, guestTypes...)
}

// TransactionsOn is GroupsOn for the transactions topic.
func TransactionsOn(nodes *node.Set, image *metadata.Image, index int32) txn.States {
	part := bestStored(nodes, image.Topic(Transactions.Topic), index)
	if h := Transactions.On(part); h != nil && h.Machine != nil {
		return h.Machine.States()
	} else if part != nil {
		return txn.Replay(part.Log.Batches())
	}
	return nil
}

// bestStored returns the replica that leads a partition or is likeliest to lead it next, or nil.
func bestStored(nodes *node.Set, topic *metadata.Topic, index int32) (part *node.Replica) {
	state := topic.Partitions[index]
	for _, id := range slices.Concat([]int32{state.Leader}, state.ELR, []int32{state.LastLeader}, state.Replicas) {
		part = cmp.Or(part, nodes.Stored(id, node.Key{TopicID: topic.ID, Index: index}))
	}
	return part
}

// AllTransactions joins those of all partitions.
func AllTransactions(nodes *node.Set, image *metadata.Image) txn.States {
	all := txn.States{}
	if topic := image.Topic(Transactions.Topic); topic != nil {
		for index := range topic.Partitions {
			maps.Copy(all, TransactionsOn(nodes, image, int32(index)))
		}
	}
	return all
}
