package core

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/txn"
)

func init() {
	serve(kmsg.AddPartitionsToTxn, 0, 5, (*process).addPartitionsToTxn)
	serve(kmsg.AddOffsetsToTxn, 0, 4, (*process).addOffsetsToTxn)
}

// batchedTransactions is the first version of AddPartitionsToTxn that is meant for brokers.
const batchedTransactions = 4

func (p *process) addPartitionsToTxn(r *Request, req *kmsg.AddPartitionsToTxnRequest) {
	asked := req.Transactions
	if req.Version < batchedTransactions {
		asked = []kmsg.AddPartitionsToTxnRequestTransaction{{TransactionalID: req.TransactionalID, ProducerID: req.ProducerID, ProducerEpoch: req.ProducerEpoch}}
		for _, t := range req.Topics {
			asked[0].Topics = append(asked[0].Topics, kmsg.AddPartitionsToTxnRequestTransactionTopic(t))
		}
	}
	resp := &kmsg.AddPartitionsToTxnResponse{Transactions: make([]kmsg.AddPartitionsToTxnResponseTransaction, len(asked))}
	finishOne := afterAll(len(asked), func() {
		if req.Version < batchedTransactions {
			flattenAdded(resp)
		}
		r.answer(resp)
	})
	for i, t := range asked {
		if t.VerifyOnly || slices.ContainsFunc(t.Topics, p.lacksPartition) { // otherwise the answer echoes the request
			t.Topics = eachOnce(t.Topics, func(t *kmsg.AddPartitionsToTxnRequestTransactionTopic) (partitionRef, *[]int32) {
				return partitionRef{topic: t.Topic}, &t.Partitions
			})
		}
		var partitions []txn.Partition
		for _, topic := range t.Topics {
			for _, index := range topic.Partitions {
				partitions = append(partitions, txn.Partition{Topic: topic.Topic, Index: index})
			}
		}
		from, refusals := r.txnCaller(t.TransactionalID, t.ProducerID, t.ProducerEpoch, req.Version >= batchedTransactions), make([]int16, len(partitions))
		p.addPartitions(from, partitions, t.VerifyOnly, refusals, func() {
			resp.Transactions[i] = describeAdded(t, refusals, req.Version)
			finishOne()
		})
	}
}

func (p *process) lacksPartition(t kmsg.AddPartitionsToTxnRequestTransactionTopic) bool {
	return slices.ContainsFunc(t.Partitions, func(index int32) bool { return p.image.Topic(t.Topic).Partition(index) == nil })
}

// addPartitions fills in a refusal for each partition, and calls done. All are added or none.
func (p *process) addPartitions(from txn.Caller, partitions []txn.Partition, verifyOnly bool, refusals []int16, done func()) {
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
		if p.image.Topic(wanted.Topic).Partition(wanted.Index) == nil {
			refusals[i], anyUnknown = code.UnknownTopicOrPartition, true
		}
	}
	switch c, refusal := p.txnCoordinator(from.TransactionalID); {
	case anyUnknown:
		refuseRest(code.OperationNotAttempted)
	case c == nil:
		refuseRest(refusal)
	case verifyOnly:
		for i, wanted := range partitions {
			if refusals[i] = c.Verify(from, wanted); refusals[i] == code.TransactionAbortable && p.cluster.release.EarlyVerification {
				refusals[i] = code.InvalidTxnState
			}
		}
		done()
	default:
		c.Add(from, partitions, refuseRest)
	}
}

func describeAdded(asked kmsg.AddPartitionsToTxnRequestTransaction, refusals []int16, version int16) kmsg.AddPartitionsToTxnResponseTransaction {
	result := kmsg.AddPartitionsToTxnResponseTransaction{TransactionalID: asked.TransactionalID}
	for _, t := range asked.Topics {
		topic := kmsg.AddPartitionsToTxnResponseTransactionTopic{Topic: t.Topic}
		for i, index := range t.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.AddPartitionsToTxnResponseTransactionTopicPartition{Partition: index, ErrorCode: spellFencing(refusals[i], version >= 2)})
		}
		result.Topics, refusals = append(result.Topics, topic), refusals[len(t.Partitions):]
	}
	return result
}

func flattenAdded(resp *kmsg.AddPartitionsToTxnResponse) {
	for _, t := range resp.Transactions[0].Topics {
		flat := kmsg.AddPartitionsToTxnResponseTopic{Topic: t.Topic}
		for _, result := range t.Partitions {
			flat.Partitions = append(flat.Partitions, kmsg.AddPartitionsToTxnResponseTopicPartition(result))
		}
		resp.Topics = append(resp.Topics, flat)
	}
	resp.Transactions = nil
}

func (p *process) addOffsetsToTxn(r *Request, req *kmsg.AddOffsetsToTxnRequest) {
	done := func(refusal int16) {
		r.answer(&kmsg.AddOffsetsToTxnResponse{ErrorCode: spellFencing(refusal, req.Version >= 2)})
	}
	c, refusal := p.txnCoordinator(req.TransactionalID)
	if c == nil {
		done(refusal)
		return
	}
	topic := p.image.Topic(metadata.OffsetsTopic)
	if topic == nil { // it will have as many partitions as is set
		topic = &metadata.Topic{Partitions: make([]*metadata.Partition, p.setting("offsets.topic.num.partitions").Count())}
	}
	home := txn.Partition{Topic: metadata.OffsetsTopic, Index: coordinatorIndex(topic, req.Group)}
	c.Add(r.txnCaller(req.TransactionalID, req.ProducerID, req.ProducerEpoch, false), []txn.Partition{home}, done)
}
