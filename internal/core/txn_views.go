package core

import (
	"fmt"

	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/suggest"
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

// Transaction describes a transactional id.
func (c *views) Transaction(id string) (TransactionView, error) {
	if topic := c.Metadata().Topic(metadata.TransactionsTopic); topic != nil {
		index := coordinator.PartitionOf(topic, id)
		if s, ok := coordinator.TransactionsOn(c.nodes, c.Metadata(), index)[id]; ok {
			v := TransactionView{
				ID: id, State: s.Phase.String(), ProducerID: s.Producer.ID, Epoch: s.Producer.Epoch,
				Coordinator: topic.Partitions[index].Leader,
			}
			for _, p := range s.Partitions {
				v.Partitions = append(v.Partitions, fmt.Sprintf("%s/%d", p.Topic, p.Index))
			}
			return v, nil
		}
	}
	ids := coordinator.AllTransactions(c.nodes, c.Metadata()).IDs()
	if len(ids) == 0 {
		return TransactionView{}, fmt.Errorf("there is no transactional id %q, nor any other yet", id)
	}
	return TransactionView{}, fmt.Errorf("there is no transactional id %q%s",
		id, suggest.Hint(id, ids))
}

// TxnCoordinator returns the broker that the controller has chosen to coordinate a transactional id.
func (c *views) TxnCoordinator(id string) (int32, error) {
	v, err := c.Transaction(id)
	if err == nil && v.Coordinator == metadata.NoBroker {
		err = fmt.Errorf("the transactional id %q has no coordinator, as its partition of %s has no leader",
			id, metadata.TransactionsTopic)
	}
	return v.Coordinator, err
}

// TxnHomes lists the partitions of the transaction log that have transactional ids.
func (c *views) TxnHomes() (indexes []int32) {
	if topic := c.Metadata().Topic(metadata.TransactionsTopic); topic != nil {
		for index := range int32(len(topic.Partitions)) {
			if len(coordinator.TransactionsOn(c.nodes, c.Metadata(), index)) > 0 {
				indexes = append(indexes, index)
			}
		}
	}
	return indexes
}

// LastStable returns the last stable offset on a partition's leader, or -1 if it has none.
func (c *views) LastStable(name string, index int32) (int64, error) {
	topic, err := c.findPartition(name, index)
	if err != nil {
		return -1, err
	}
	if log := c.leaderLog(topic, index); log != nil {
		return log.LastStable(), nil
	}
	return -1, nil
}
