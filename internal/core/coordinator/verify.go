package coordinator

import (
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/txn"
)

// Verifies reports whether the broker asks the coordinator before a transaction's first write.
func Verifies(p *node.Process, from txn.Caller) bool {
	return from.Version == txn.Version2 || p.Setting("transaction.partition.verification.enable").Bool()
}

// AskTxnCoordinator has the coordinator confirm that partitions are in a producer's transaction or,
// in version 2, add them. knowsAbortable is whether the client knows TRANSACTION_ABORTABLE.
func AskTxnCoordinator(
	p *node.Process, from txn.Caller, partitions []txn.Partition, knowsAbortable bool, done func(refusals []int16),
) {
	refusals := make([]int16, len(partitions))
	answered := func(outcome int16) {
		told := make([]int16, len(partitions))
		for i, refusal := range refusals {
			if outcome != code.None {
				refusal = outcome
			}
			if told[i] = SpellFencing(refusal, false); refusal == code.TransactionAbortable && !knowsAbortable {
				told[i] = code.InvalidTxnState
			}
		}
		done(told)
	}
	leader := BrokerOf(p, Transactions.Topic, from.TransactionalID)
	if leader == nil {
		answered(code.CoordinatorNotAvailable)
		return
	}
	p.CallPeer(leader.ID, func(peer *node.Process, answer func(int16)) {
		AddPartitions(peer, from, partitions, from.Version != txn.Version2, refusals, func() { answer(code.None) })
	}, answered)
}

// AddPartitions fills in a refusal for each partition, and calls done. All are added or none.
func AddPartitions(
	p *node.Process, from txn.Caller, partitions []txn.Partition, verifyOnly bool, refusals []int16, done func(),
) {
	refuseRest := func(refusal int16) {
		for i := range refusals {
			if refusals[i] == code.None {
				refusals[i] = refusal
			}
		}
		done()
	}
	anyUnknown := false
	for i, wanted := range partitions {
		if p.Image.Topic(wanted.Topic).Partition(wanted.Index) == nil {
			refusals[i], anyUnknown = code.UnknownTopicOrPartition, true
		}
	}
	switch c, refusal := OfTransaction(p, from.TransactionalID); {
	case anyUnknown:
		refuseRest(code.OperationNotAttempted)
	case c == nil:
		refuseRest(refusal)
	case verifyOnly:
		for i, wanted := range partitions {
			if refusals[i] = c.Verify(from, wanted); refusals[i] == code.TransactionAbortable &&
				p.Kafka.EarlyVerification {
				refusals[i] = code.InvalidTxnState
			}
		}
		done()
	default:
		c.Add(from, partitions, refuseRest)
	}
}

// SpellFencing gives a client that does not know PRODUCER_FENCED the older error.
func SpellFencing(refusal int16, knowsFenced bool) int16 {
	if refusal == code.ProducerFenced && !knowsFenced {
		return code.InvalidProducerEpoch
	}
	return refusal
}
