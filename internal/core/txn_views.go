package core

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/suggest"
	"github.com/ksim/ksim/internal/txn"
)

// TransactionView is a transactional id as its coordinator knows it or, while none is ready, as the
// next one will.
type TransactionView struct {
	ID string
	// State is spelled as Kafka does.
	State      string
	ProducerID int64
	Epoch      int16
	// Coordinator is the broker that the controller has chosen, or -1.
	Coordinator int32
	// Partitions are those of the open or ending transaction, such as "orders/0".
	Partitions []string
}

// statesOn returns the transactional ids of a partition of the transactions topic, to look at.
func (c *Cluster) statesOn(topic *metadata.Topic, index int32) txn.States {
	state, key := topic.Partitions[index], partitionKey{topic.ID, index}
	for _, id := range slices.Concat([]int32{state.Leader}, state.ELR, []int32{state.LastLeader}, state.Replicas) {
		part := c.stored(id, key)
		if h := part.txnHost(); h != nil && h.transactions != nil {
			return h.states()
		} else if part != nil {
			return txn.Replay(part.log.Batches())
		}
	}
	return nil
}

func (c *Cluster) allTransactions() txn.States {
	all := txn.States{}
	if topic := c.Metadata().Topic(metadata.TransactionsTopic); topic != nil {
		for index := range topic.Partitions {
			maps.Copy(all, c.statesOn(topic, int32(index)))
		}
	}
	return all
}

// Transaction describes a transactional id.
func (c *Cluster) Transaction(id string) (TransactionView, error) {
	if topic := c.Metadata().Topic(metadata.TransactionsTopic); topic != nil {
		index := coordinatorIndex(topic, id)
		if s, ok := c.statesOn(topic, index)[id]; ok {
			v := TransactionView{ID: id, State: s.Phase.String(), ProducerID: s.Producer.ID, Epoch: s.Producer.Epoch, Coordinator: topic.Partitions[index].Leader}
			for _, p := range s.Partitions {
				v.Partitions = append(v.Partitions, fmt.Sprintf("%s/%d", p.Topic, p.Index))
			}
			return v, nil
		}
	}
	ids := c.allTransactions().IDs()
	if len(ids) == 0 {
		return TransactionView{}, fmt.Errorf("there is no transactional id %q, nor any other yet", id)
	}
	return TransactionView{}, fmt.Errorf("there is no transactional id %q; did you mean %q?", id, suggest.Nearest(id, ids))
}

// TxnCoordinator returns the broker that the controller has chosen to coordinate a transactional id.
func (c *Cluster) TxnCoordinator(id string) (int32, error) {
	v, err := c.Transaction(id)
	if err == nil && v.Coordinator == metadata.NoBroker {
		err = fmt.Errorf("the transactional id %q has no coordinator, as its partition of %s has no leader", id, metadata.TransactionsTopic)
	}
	return v.Coordinator, err
}

// LastStable returns the last stable offset on a partition's leader, or -1 if it has none.
func (c *Cluster) LastStable(name string, index int32) (int64, error) {
	topic, err := c.findPartition(name, index)
	if err != nil {
		return -1, err
	}
	if part := c.stored(topic.Partitions[index].Leader, partitionKey{topic.ID, index}); part != nil {
		return part.log.LastStable(), nil
	}
	return -1, nil
}
