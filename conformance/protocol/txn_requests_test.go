package protocol

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/observe"
	"github.com/ksim/ksim/internal/batch"
)

// producer is an idempotent producer or, with a name, a transactional one.
type producer struct {
	name        string
	coordinator int32
	id          int64
	epoch       int16
}

func initProducer(name *string) *kmsg.InitProducerIDRequest {
	return &kmsg.InitProducerIDRequest{Version: 4, TransactionalID: name, TransactionTimeoutMillis: 600_000, ProducerID: -1, ProducerEpoch: -1}
}

func (s *session) idempotent() producer {
	return producer{id: do(s, 1, initProducer(nil)).ProducerID}
}

// transactional starts a producer, or a successor to the one of that name.
func (s *session) transactional(suffix string) producer {
	p := producer{name: s.Name(suffix), coordinator: s.Coordinator(observe.Transaction, s.Name(suffix))}
	answer := do(s, p.coordinator, initProducer(&p.name))
	p.id, p.epoch = answer.ProducerID, answer.ProducerEpoch
	return p
}

func (p producer) inEpoch(epoch int16) producer {
	p.epoch = epoch
	return p
}

// write produces to partition 0. A transactional write at this version needs its partition added first.
func (p producer) write(t topic, sequence int32, values ...string) *kmsg.ProduceRequest {
	options := batch.Options{Producer: &batch.Producer{ID: p.id, Epoch: p.epoch, Sequence: sequence}, Transactional: p.name != ""}
	request := t.produce(0, batchOf(options, values...))
	if p.name != "" {
		request.TransactionID = &p.name
	}
	return request
}

func (p producer) addPartitions(t topic, partitions ...int32) *kmsg.AddPartitionsToTxnRequest {
	return &kmsg.AddPartitionsToTxnRequest{
		Version: 3, TransactionalID: p.name, ProducerID: p.id, ProducerEpoch: p.epoch,
		Topics: []kmsg.AddPartitionsToTxnRequestTopic{{Topic: t.name, Partitions: partitions}},
		Transactions: []kmsg.AddPartitionsToTxnRequestTransaction{{
			TransactionalID: p.name, ProducerID: p.id, ProducerEpoch: p.epoch,
			Topics: []kmsg.AddPartitionsToTxnRequestTransactionTopic{{Topic: t.name, Partitions: partitions}},
		}},
	}
}

func (p producer) addOffsets(g group) *kmsg.AddOffsetsToTxnRequest {
	return &kmsg.AddOffsetsToTxnRequest{Version: 3, TransactionalID: p.name, ProducerID: p.id, ProducerEpoch: p.epoch, Group: g.name}
}

func (p producer) commitOffset(g group, t topic, offset int64) *kmsg.TxnOffsetCommitRequest {
	return &kmsg.TxnOffsetCommitRequest{
		Version: 3, TransactionalID: p.name, Group: g.name, ProducerID: p.id, ProducerEpoch: p.epoch, Generation: -1,
		Topics: []kmsg.TxnOffsetCommitRequestTopic{{Topic: t.name, TopicID: t.id, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: offset, LeaderEpoch: -1}}}},
	}
}

// The ends of a transaction.
const commit, abort = true, false

func (p producer) end(outcome bool) *kmsg.EndTxnRequest {
	return &kmsg.EndTxnRequest{Version: 3, TransactionalID: p.name, ProducerID: p.id, ProducerEpoch: p.epoch, Commit: outcome}
}

func (p producer) describe() *kmsg.DescribeTransactionsRequest {
	return &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{p.name}}
}

func (t topic) describeProducers(partitions ...int32) *kmsg.DescribeProducersRequest {
	return &kmsg.DescribeProducersRequest{Topics: []kmsg.DescribeProducersRequestTopic{{Topic: t.name, Partitions: partitions}}}
}

// open begins a transaction that writes the values to partition 0.
func (s *session) open(p producer, t topic, sequence int32, values ...string) {
	do(s, p.coordinator, p.addPartitions(t, 0))
	do(s, 1, p.write(t, sequence, values...))
}

// finish ends a transaction and waits for its markers.
func (s *session) finish(p producer, request *kmsg.EndTxnRequest) *kmsg.EndTxnResponse {
	defer s.awaitMarkers(p)
	return do(s, p.coordinator, request)
}

func (s *session) awaitMarkers(p producer) {
	await(s, p.coordinator, p.describe(), func(r *kmsg.DescribeTransactionsResponse) bool {
		state := r.TransactionStates[0]
		return !strings.HasPrefix(state.State, "Prepare") && state.ErrorCode != kerr.ConcurrentTransactions.Code
	})
}
