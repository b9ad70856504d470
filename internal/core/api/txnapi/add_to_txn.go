package txnapi

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/txn"
)

var addPartitionsToTxnAPI = &frontend.API{
	Key:      kmsg.AddPartitionsToTxn,
	Versions: frontend.Versions(0, 5),
	Shape: &protocol.Shape{
		TransactionalID: protocol.Fields{"TransactionalID"},
		Topic:           protocol.Fields{"Topic"},
		Partition:       protocol.Fields{"Partition", "Partitions"},
	},
	Permission: frontend.Needs(frontend.Rule(mayAddPartitions, frontend.TransactionalID, frontend.Topic)).Terse(4),
	Handler:    frontend.Handle(addPartitionsToTxn),
}

var addOffsetsToTxnAPI = &frontend.API{
	Key:        kmsg.AddOffsetsToTxn,
	Versions:   frontend.Versions(0, 4),
	Shape:      &protocol.Shape{Group: protocol.Fields{"Group"}, TransactionalID: protocol.Fields{"TransactionalID"}},
	Permission: frontend.Needs(frontend.OnTransactions(frontend.OpWrite), frontend.OnGroups(frontend.OpRead)),
	Handler:    frontend.Handle(addOffsetsToTxn),
}

// batchedTransactions is the first version of AddPartitionsToTxn that is meant for brokers.
const batchedTransactions = 4

func addPartitionsToTxn(p *node.Process, r *frontend.Request, req *kmsg.AddPartitionsToTxnRequest) {
	asked := req.Transactions
	if req.Version < batchedTransactions {
		asked = []kmsg.AddPartitionsToTxnRequestTransaction{{
			TransactionalID: req.TransactionalID, ProducerID: req.ProducerID, ProducerEpoch: req.ProducerEpoch,
		}}
		for _, t := range req.Topics {
			asked[0].Topics = append(asked[0].Topics, kmsg.AddPartitionsToTxnRequestTransactionTopic(t))
		}
	}
	resp := &kmsg.AddPartitionsToTxnResponse{
		Transactions: make([]kmsg.AddPartitionsToTxnResponseTransaction, len(asked)),
	}
	finishOne := node.AfterAll(len(asked), func() {
		if req.Version < batchedTransactions {
			flattenAdded(resp)
		}
		r.Answer(resp)
	})
	lacksPartition := func(t kmsg.AddPartitionsToTxnRequestTransactionTopic) bool {
		topic := p.Image.Topic(t.Topic)
		return slices.ContainsFunc(t.Partitions, func(index int32) bool { return topic.Partition(index) == nil })
	}
	for i, t := range asked {
		if t.VerifyOnly || slices.ContainsFunc(t.Topics, lacksPartition) { // otherwise the answer echoes the request
			t.Topics = protocol.EachOnce(t.Topics,
				func(t *kmsg.AddPartitionsToTxnRequestTransactionTopic) (protocol.PartitionRef, *[]int32) {
					return protocol.PartitionRef{Topic: t.Topic}, &t.Partitions
				})
		}
		var partitions []txn.Partition
		for _, topic := range t.Topics {
			for _, index := range topic.Partitions {
				partitions = append(partitions, txn.Partition{Topic: topic.Topic, Index: index})
			}
		}
		from, refusals := r.TxnCaller(t.TransactionalID, t.ProducerID, t.ProducerEpoch,
			req.Version >= batchedTransactions), make([]int16, len(partitions))
		coordinator.AddPartitions(p, from, partitions, t.VerifyOnly, refusals, func() {
			resp.Transactions[i] = describeAdded(t, refusals, req.Version)
			finishOne()
		})
	}
}

func describeAdded(
	asked kmsg.AddPartitionsToTxnRequestTransaction, refusals []int16, version int16,
) kmsg.AddPartitionsToTxnResponseTransaction {
	result := kmsg.AddPartitionsToTxnResponseTransaction{TransactionalID: asked.TransactionalID}
	for _, t := range asked.Topics {
		topic := kmsg.AddPartitionsToTxnResponseTransactionTopic{Topic: t.Topic}
		for i, index := range t.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.AddPartitionsToTxnResponseTransactionTopicPartition{
				Partition: index, ErrorCode: coordinator.SpellFencing(refusals[i], version >= 2),
			})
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

func addOffsetsToTxn(p *node.Process, r *frontend.Request, req *kmsg.AddOffsetsToTxnRequest) {
	done := func(refusal int16) {
		r.Answer(&kmsg.AddOffsetsToTxnResponse{ErrorCode: coordinator.SpellFencing(refusal, req.Version >= 2)})
	}
	c, refusal := coordinator.OfTransaction(p, req.TransactionalID)
	if c == nil {
		done(refusal)
		return
	}
	topic := p.Image.Topic(metadata.OffsetsTopic)
	if topic == nil { // it will have as many partitions as is set
		topic = &metadata.Topic{
			Partitions: make([]*metadata.Partition, p.Setting("offsets.topic.num.partitions").Count()),
		}
	}
	home := txn.Partition{Topic: metadata.OffsetsTopic, Index: coordinator.PartitionOf(topic, req.Group)}
	c.Add(r.TxnCaller(req.TransactionalID, req.ProducerID, req.ProducerEpoch, false), []txn.Partition{home}, done)
}

// mayAddPartitions adds all partitions or none. From version 4 the request is for brokers.
func mayAddPartitions(g *frontend.Guard, e protocol.Entry, s protocol.Subject) *code.Error {
	req := g.Request.Body.(*kmsg.AddPartitionsToTxnRequest)
	switch {
	case req.Version >= 4:
		return g.Require(frontend.OpClusterAction, acl.Cluster)
	case e.IsRoot():
		return g.Require(frontend.OpWrite, acl.TransactionalID(req.TransactionalID))
	case !g.Allows(frontend.OpWrite, acl.Topic(s.Topic)):
		return g.Require(frontend.OpWrite, acl.Topic(s.Topic))
	case !slices.ContainsFunc(req.Topics, func(t kmsg.AddPartitionsToTxnRequestTopic) bool {
		return !g.Allows(frontend.OpWrite, acl.Topic(t.Topic))
	}):
		return nil
	case s.Partition == protocol.NoPartition:
		return nil // each partition has its own answer
	case g.Image.Topic(s.Topic).Partition(s.Partition) == nil:
		return &code.Error{Code: code.UnknownTopicOrPartition}
	}
	return &code.Error{Code: code.OperationNotAttempted}
}
