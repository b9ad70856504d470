package coordinator

import (
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/txn"
	"github.com/ksim/ksim/replication"
)

// Transactions is the coordinator of transactions. A deleted topic is nothing to it: markers pass over partitions that
// no longer exist.
var Transactions = &Kind[txn.Coordinator]{
	Topic:  metadata.TransactionsTopic,
	load:   loadTransactions,
	resign: (*txn.Coordinator).Resign,
	expireDisconnected: func(c *txn.Coordinator) {
		for _, id := range c.States().IDs() {
			if !c.Connected(id) {
				c.Expire(id, "its client has disconnected", func(int16) {})
			}
		}
	},
}

// The pauses between a coordinator's attempts at what must succeed in the end.
const (
	firstRetryPause = 10 * time.Millisecond
	maxRetryPause   = 500 * time.Millisecond
)

func loadTransactions(h *Host[txn.Coordinator]) {
	p := h.proc
	h.Machine = txn.New(transactionLog{h}, txn.Environment{
		ClusterTime: p.Queue, ClientTime: &p.Env.ClientQueue, Scope: &p.Scope, Start: p.Env.Start,
		Settings: p.Levels(nil),
	}, txn.Replay(h.Replica.Log.Batches()))
}

// OfTransaction is Transactions.Find for an id that a client gave, which cannot be empty.
func OfTransaction(p *node.Process, id string) (*txn.Coordinator, int16) {
	if id == "" {
		return nil, code.InvalidRequest
	}
	return Transactions.Find(p, id)
}

// transactionLog is a host as the transaction coordinator needs it.
type transactionLog struct{ *Host[txn.Coordinator] }

// Write stores a change of state, and turns a failure into the error that makes a client act rightly.
func (h transactionLog) Write(b *batch.Batch, timeout time.Duration, done func(refusal int16)) {
	if replication.CheckSize(b, h.Replica.Log.Config) != nil {
		done(code.UnknownServerError)
		return
	}
	h.Replica.AppendReplicated(b, timeout, func(refusal int16) {
		switch {
		case h.Resigned, refusal == code.KafkaStorageError:
			done(code.NotCoordinator)
		case refusal != code.None:
			done(code.CoordinatorNotAvailable)
		default:
			done(code.None)
		}
	})
}

// NewProducerID takes one from the broker's block.
func (h transactionLog) NewProducerID() (int64, bool) { return h.proc.NewProducerID() }

// Version follows the feature transaction.version, as this broker knows it.
func (h transactionLog) Version() txn.Version {
	if h.proc.Image.FeatureLevel(release.TransactionFeature) >= int16(txn.Version2) {
		return txn.Version2
	}
	return txn.Version1
}

// Retry backs off, so that a long outage costs little.
func (h transactionLog) Retry(try func(again func())) {
	var attempt func()
	pause := firstRetryPause
	attempt = func() {
		if !h.Resigned {
			try(func() {
				h.proc.Queue.After(&h.proc.Scope, pause, attempt)
				pause = min(2*pause, maxRetryPause)
			})
		}
	}
	attempt()
}
