package dataapi

import (
	"slices"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/txn"
	"github.com/ksim/ksim/replication"
)

// checkTransaction refuses a whole Produce that is transactional without an id, or for several
// producers, or in which the search for a transactional batch runs into one that cannot be read.
func (pr *production) checkTransaction() *code.Error {
	batches := pr.request.Batches
	switch i := slices.IndexFunc(batches, func(in batch.Inspection) bool {
		return in.Unreadable || in.Transactional
	}); {
	case i >= 0 && batches[i].Unreadable:
		return batches[i].Framing
	case i >= 0 && pr.body.TransactionID == nil:
		return &code.Error{Code: code.TransactionalIDAuthorizationFailed}
	case i < 0 || pr.failure != nil || pr.proc.Kafka.EarlyVerification:
		return pr.failure
	}
	var first *batch.Batch
	for i := range pr.writes {
		switch b := pr.writes[i].in.Batch; {
		case b == nil || pr.writes[i].early != nil || !b.IsTransactional():
		case first == nil:
			first = b
		case b.ProducerID() != first.ProducerID() || b.ProducerEpoch() != first.ProducerEpoch():
			return code.Errorf(code.InvalidProducerIDMapping,
				"the request holds transactional batches of several producers")
		}
	}
	return nil
}

// verify asks the coordinator about the writes that would open a transaction on their partition, and
// then appends.
func (pr *production) verify() {
	var from txn.Caller
	var opening []*write
	for i := range pr.writes {
		w := &pr.writes[i]
		if w.early != nil || w.in.Batch == nil || !w.in.Batch.IsTransactional() {
			continue
		}
		if from.Connection == nil { // the first batch speaks for all
			from = pr.request.TxnCaller(*pr.body.TransactionID, w.in.Batch.ProducerID(), w.in.Batch.ProducerEpoch(),
				pr.body.Version >= 12)
		}
		if w.verified = coordinator.Verifies(pr.proc, from); w.verified {
			if w.permit, w.early = pr.requestPermit(w, from); w.permit != nil {
				opening = append(opening, w)
			}
			w.explained = w.early != nil && pr.proc.Kafka.EarlyVerification
		}
	}
	if len(opening) == 0 {
		pr.appendAll()
		return
	}
	patience := min(pr.proc.Setting("add.partitions.to.txn.retry.backoff.max.ms").Millis(),
		clock.Millis(pr.body.TimeoutMillis))
	pr.askCoordinator(from, opening, pr.proc.Queue.Now()+patience)
}

func (pr *production) requestPermit(w *write, from txn.Caller) (*replication.Permit, *code.Error) {
	part, refusal := pr.proc.Leading(w.Topic, w.result.Partition, node.AnyEpoch)
	if refusal != code.None {
		return nil, &code.Error{Code: refusal}
	}
	return part.Leader.RequestPermit(batch.Producer{
		ID: from.Producer.ID, Epoch: from.Producer.Epoch, Sequence: w.in.Batch.FirstSequence(),
	}, from.Version == txn.Version2)
}

// askCoordinator gives a coordinator that is busy with the previous transaction a little time, in version 2.
func (pr *production) askCoordinator(from txn.Caller, opening []*write, giveUp clock.Time) {
	p := pr.proc
	partitions := make([]txn.Partition, len(opening))
	for i, w := range opening {
		partitions[i] = txn.Partition{Topic: w.Topic.Name, Index: w.result.Partition}
	}
	coordinator.AskTxnCoordinator(p, from, partitions, pr.body.Version >= 11, func(refusals []int16) {
		if from.Version == txn.Version2 && refusals[0] == code.ConcurrentTransactions && p.Queue.Now() < giveUp {
			p.Queue.After(&p.Scope, p.Setting("add.partitions.to.txn.retry.backoff.ms").Millis(), func() {
				pr.askCoordinator(from, opening, giveUp)
			})
			return
		}
		for i, w := range opening {
			w.early = unverified(refusals[i], from.Version)
			w.explained = w.early != nil
		}
		pr.appendAll()
	})
}

// unverified words the coordinator's answer for a producer. Trouble with the coordinator becomes an
// error on which every client retries.
func unverified(refusal int16, v txn.Version) *code.Error {
	switch {
	case refusal == code.None:
		return nil
	case refusal == code.NetworkException, refusal == code.CoordinatorLoadInProgress,
		refusal == code.CoordinatorNotAvailable,
		refusal == code.NotCoordinator, refusal == code.ConcurrentTransactions && v != txn.Version2:
		return code.Errorf(code.NotEnoughReplicas, "the transaction's coordinator could not confirm the partition: %s",
			code.Name(refusal))
	case refusal == code.InvalidTxnState:
		return code.Errorf(refusal, "the producer has not added this partition to its transaction")
	}
	return &code.Error{Code: refusal}
}
