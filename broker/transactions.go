package broker

import (
	"context"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// Transaction describes a transactional id as its coordinator knows it or, while none is ready, as
// the next one will.
type Transaction struct {
	ID string
	// State is "Empty", "Ongoing", "PrepareCommit", "PrepareAbort", "CompleteCommit" or "CompleteAbort".
	State      string
	ProducerID int64
	Epoch      int16
	// Coordinator is a broker, or NoLeader.
	Coordinator int32
	// Partitions are those of the open or ending transaction, such as "orders/0".
	Partitions []string
}

// Transaction describes a transactional id.
func (c *Cluster) Transaction(id string) Transaction {
	return view(c, func(cluster *core.Cluster) (Transaction, error) {
		t, err := cluster.Transaction(id)
		if err != nil {
			return Transaction{Coordinator: NoLeader}, err
		}
		return Transaction(t), nil
	})
}

// LastStable returns the end of what a read_committed consumer may read of a partition, or -1 if it
// has no leader.
func (c *Cluster) LastStable(topic string, partition int32) int64 {
	return view(c, func(cluster *core.Cluster) (int64, error) { return cluster.LastStable(topic, partition) })
}

// ExpireTransaction times out the open transaction of a transactional id, which skipped time does
// not. Its coordinator aborts it and fences its producer.
func (c *Cluster) ExpireTransaction(id string) error {
	return c.do("expire-txn", grammar.Option("id", id))
}

// ExpireTransactions times out every open transaction.
func (c *Cluster) ExpireTransactions() error { return c.do("expire-txn", grammar.Word("all")) }

// WaitTransaction waits until a transactional id is in one of the states of [Transaction].
func (c *Cluster) WaitTransaction(ctx context.Context, id, state string) error {
	return c.wait(ctx, "transaction", grammar.Word(id), grammar.Option("state", state))
}
