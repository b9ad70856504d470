//go:build differential

package differential

import (
	"math"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// producer is an idempotent producer, or with an id a transactional one.
type producer struct {
	transactionalID *string
	id              int64
	epoch           int16
	// version2 says that it speaks KIP-890. added and addedOffsets are what it has told the coordinator otherwise.
	version2, added, addedOffsets bool
	batches                       map[int32][]sentBatch // of this epoch, by partition
}

type sentBatch struct{ sequence, count int32 }

func (p *producer) become(id int64, epoch int16) {
	if id != p.id || epoch != p.epoch {
		p.id, p.epoch, p.batches = id, epoch, nil
	}
}

// nextBatch is the next in the sequence, or the retry of an earlier one.
func (p *producer) nextBatch(d *dice, partition, count int32) sentBatch {
	earlier, next := p.batches[partition], int32(0)
	if n := len(earlier); n > 0 {
		if next = (earlier[n-1].sequence + earlier[n-1].count) & math.MaxInt32; d.oneIn(4) {
			return earlier[n-1-d.roll(n)]
		}
	}
	return sentBatch{twist(d, next, next+1, max(next-1, 0), 0, math.MaxInt32), count}
}

func (p *producer) stored(partition int32, b sentBatch) {
	for _, earlier := range p.batches[partition] {
		if earlier == b {
			return
		}
	}
	if p.batches == nil {
		p.batches = map[int32][]sentBatch{}
	}
	p.batches[partition] = append(p.batches[partition], b)
}

func (w *world) identity(p *producer, d *dice) (id int64, epoch int16) {
	return twist(d, p.id, w.unissuedProducerID()), twist(d, p.epoch, p.epoch-1, p.epoch+1, 0)
}

func (w *world) transactional(d *dice) *producer { return w.producers[pick(d, 0, 0, 0, 1, 2, 2)] }

func (w *world) transactionalID(p *producer, d *dice) string {
	return twist(d, *p.transactionalID, w.prefix+"other", "")
}

// version picks one of the producer's protocol, where version 2 begins at split.
func (p *producer) version(d *dice, oldest, split, newest int16) int16 {
	if p.version2 != d.twisted() {
		return d.version(split, newest)
	}
	return d.version(oldest, split-1)
}

// txnNext does what a transactional client might do next.
func txnNext(w *world, d *dice) call {
	p := w.transactional(d)
	switch kind := d.roll(6); {
	case p.id < 0:
		return w.initAs(p, d)
	case kind == 5:
		return w.endAs(p, d)
	case kind >= 4 || len(w.own.partitions) == 0:
		if !p.version2 && !p.addedOffsets {
			return w.addOffsetsAs(p, d)
		}
		return w.commitAs(p, d)
	case !p.version2 && !p.added:
		return w.addPartitionsAs(p, d)
	}
	return w.produceAs(p, d, p.version(d, 3, 12, 13))
}

func initProducerID(w *world, d *dice) call { return w.initAs(pick(d, w.producers...), d) }

func (w *world) initAs(p *producer, d *dice) call {
	request := &kmsg.InitProducerIDRequest{
		Version: d.version(0, 5), TransactionalID: twist(d, p.transactionalID, new("")),
		TransactionTimeoutMillis: twist[int32](d, longMillis, 0, -1, math.MaxInt32), ProducerID: -1, ProducerEpoch: -1,
	}
	if d.oneIn(2) {
		request.ProducerID, request.ProducerEpoch = w.identity(p, d)
	}
	version2 := d.oneIn(2)
	return learning(call{to: toCoordinator(d, txnCoordinator), request: request}, func(r *kmsg.InitProducerIDResponse) {
		if r.ErrorCode == 0 {
			p.become(r.ProducerID, r.ProducerEpoch)
			p.version2, p.added, p.addedOffsets = version2, false, false
		}
	})
}

// asProducer is a move of a transactional producer, which first gets an id if it has none.
func asProducer(act func(*world, *producer, *dice) call) move {
	return func(w *world, d *dice) call {
		if p := w.transactional(d); p.id >= 0 || d.oneIn(8) {
			return act(w, p, d)
		}
		return w.initAs(w.transactional(&dice{step: d.step}), d)
	}
}

var (
	addPartitions   = asProducer((*world).addPartitionsAs)
	addOffsets      = asProducer((*world).addOffsetsAs)
	txnOffsetCommit = asProducer((*world).commitAs)
	endTxn          = asProducer((*world).endAs)
	writeTxnMarkers = asProducer((*world).markAs)
)

func (w *world) addPartitionsAs(p *producer, d *dice) call {
	request, t := &kmsg.AddPartitionsToTxnRequest{Version: d.version(0, 5), TransactionalID: w.transactionalID(p, d)}, w.ownTopic(d)
	request.ProducerID, request.ProducerEpoch = w.identity(p, d)
	request.Topics = []kmsg.AddPartitionsToTxnRequestTopic{{Topic: t.name, Partitions: pick(d, []int32{0, 1}, t.indexes(d))}}
	request.Transactions = []kmsg.AddPartitionsToTxnRequestTransaction{{
		TransactionalID: request.TransactionalID, ProducerID: request.ProducerID, ProducerEpoch: request.ProducerEpoch, VerifyOnly: d.oneIn(4),
		Topics: []kmsg.AddPartitionsToTxnRequestTransactionTopic{kmsg.AddPartitionsToTxnRequestTransactionTopic(request.Topics[0])},
	}}
	p.added = true
	return call{to: toCoordinator(d, txnCoordinator), request: request}
}

func (w *world) addOffsetsAs(p *producer, d *dice) call {
	request := &kmsg.AddOffsetsToTxnRequest{Version: d.version(0, 4), TransactionalID: w.transactionalID(p, d), Group: w.groupID(d)}
	request.ProducerID, request.ProducerEpoch = w.identity(p, d)
	p.addedOffsets = true
	return call{to: toCoordinator(d, txnCoordinator), request: request}
}

func (w *world) commitAs(p *producer, d *dice) call {
	plain := w.commitRequest(d)
	request := &kmsg.TxnOffsetCommitRequest{
		Version: p.version(d, 0, 5, 6), TransactionalID: w.transactionalID(p, d), Group: w.groupID(d),
		Generation: plain.Generation, MemberID: plain.MemberID, InstanceID: plain.InstanceID,
	}
	request.ProducerID, request.ProducerEpoch = w.identity(p, d)
	for _, t := range plain.Topics {
		topic := kmsg.TxnOffsetCommitRequestTopic{Topic: t.Topic, TopicID: t.TopicID}
		for _, c := range t.Partitions {
			topic.Partitions = append(topic.Partitions, kmsg.TxnOffsetCommitRequestTopicPartition{Partition: c.Partition, Offset: c.Offset, LeaderEpoch: c.LeaderEpoch, Metadata: c.Metadata})
		}
		request.Topics = append(request.Topics, topic)
	}
	return call{to: toCoordinator(d, groupCoordinator), request: request}
}

func (w *world) endAs(p *producer, d *dice) call {
	request := &kmsg.EndTxnRequest{Version: p.version(d, 0, 5, 5), TransactionalID: w.transactionalID(p, d), Commit: !d.oneIn(2)}
	request.ProducerID, request.ProducerEpoch = w.identity(p, d)
	lost := d.oneIn(8) // the producer does not get the answer, and goes on in its old epoch
	return learning(call{to: toCoordinator(d, txnCoordinator), request: request}, func(r *kmsg.EndTxnResponse) {
		if p.added, p.addedOffsets = false, false; r.ErrorCode == 0 && r.Version >= 5 && !lost {
			p.become(r.ProducerID, r.ProducerEpoch)
		}
	})
}

func (w *world) markAs(p *producer, d *dice) call {
	t := w.ownTopic(d)
	marker := kmsg.WriteTxnMarkersRequestMarker{
		Committed: d.oneIn(2), CoordinatorEpoch: twist[int32](d, 0, -1, 1), TransactionVersion: pick[int8](d, 0, 2, 1),
		Topics: []kmsg.WriteTxnMarkersRequestMarkerTopic{{Topic: t.name, Partitions: t.indexes(d)}},
	}
	marker.ProducerID, marker.ProducerEpoch = w.identity(p, d)
	return call{to: w.toLeader(d), request: &kmsg.WriteTxnMarkersRequest{Version: d.version(1, 2), Markers: []kmsg.WriteTxnMarkersRequestMarker{marker}}}
}

func describeTransactions(w *world, d *dice) call {
	ids := some(d, 2, func() string { return w.transactionalID(w.transactional(d), d) })
	return call{to: toCoordinator(d, txnCoordinator), request: &kmsg.DescribeTransactionsRequest{TransactionalIDs: ids}}
}

func listTransactions(w *world, d *dice) call {
	request := &kmsg.ListTransactionsRequest{
		Version: d.version(0, 2), DurationFilterMillis: pick[int64](d, -1, -1, 10*longMillis),
		// A pattern keeps Kafka from listing the ids of all earlier sequences.
		TransactionalIDPattern: twist(d, new(w.prefix+pick(d, ".*", "x", "[yz]", "")), nil, new(""), new("(")),
	}
	if d.oneIn(2) {
		request.StateFilters = some(d, 2, func() string {
			return twist(d, pick(d, "Ongoing", "Empty", "CompleteCommit", "CompleteAbort"), "ongoing", "Dead", "PrepareEpochFence", "")
		})
	}
	if request.Version < 2 && !d.oneIn(8) || d.oneIn(4) {
		request.ProducerIDFilters = some(d, 2, func() int64 { return w.transactional(d).id })
	}
	return call{to: toCoordinator(d, txnCoordinator), request: request}
}
