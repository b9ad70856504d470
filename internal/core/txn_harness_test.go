package core_test

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
)

const txnTimeout = time.Minute

// txnLab is a groupLab whose transactions topic has one partition, led by broker 2. The topic "u" is
// led by broker 3.
type txnLab struct{ groupLab }

func newTxnLab(t *testing.T, brokerSettings ...string) txnLab {
	l := newGroupLab(t, brokerSettings...)
	l.must(l.CreateTopic(controller.TopicSpec{
		Name: metadata.TransactionsTopic, Partitions: -1, Factor: -1, Assignment: [][]int32{{2, 3, 1}}, Config: l.DefaultTopic(metadata.TransactionsTopic).Config,
	}))
	l.assign("u", []int32{3, 1, 2})
	return txnLab{l}
}

// inBothVersions runs a story with a new producer of each version of the protocol.
func inBothVersions(t *testing.T, story func(l txnLab, p *txnProducer)) {
	for version, name := range []string{"version 1", "version 2"} {
		t.Run(name, func(t *testing.T) {
			l := newTxnLab(t)
			story(l, l.producer("x", version+1))
		})
	}
}

// txnProducer sends each request on a new connection, to the broker that the controller has chosen.
type txnProducer struct {
	txnLab
	who        core.Client
	id         string
	version    int
	producerID int64
	epoch      int16
	sequences  map[string]int32
	clients    []*client
}

func (l txnLab) newProducer(id string, version int) *txnProducer {
	return &txnProducer{txnLab: l, who: core.Client{Simulated: true}, id: id, version: version, producerID: -1, epoch: -1}
}

func (l txnLab) producer(id string, version int) *txnProducer {
	l.t.Helper()
	p := l.newProducer(id, version)
	l.wantCode(p.init(), code.None)
	return p
}

func (l txnLab) leaderOf(topic string) int32 {
	view, err := l.Partition(topic, 0)
	l.must(err)
	return view.Leader
}

func (p *txnProducer) send(topic string, req kmsg.Request) *call {
	p.t.Helper()
	p.clients = append(p.clients, p.dialAs(p.leaderOf(topic), p.who))
	return p.clients[len(p.clients)-1].send(req)
}

// pick returns the request version that goes with the producer's version of the protocol.
func (p *txnProducer) pick(first, second int16) int16 { return []int16{first, second}[p.version-1] }

func (p *txnProducer) become(id int64, epoch int16) {
	p.producerID, p.epoch, p.sequences = id, epoch, map[string]int32{}
}

func (p *txnProducer) initRequest() *kmsg.InitProducerIDRequest {
	return &kmsg.InitProducerIDRequest{Version: 5, TransactionalID: &p.id, TransactionTimeoutMillis: int32(txnTimeout.Milliseconds()), ProducerID: p.producerID, ProducerEpoch: p.epoch}
}

func (p *txnProducer) init() int16 {
	p.t.Helper()
	resp := answerTo[*kmsg.InitProducerIDResponse](p.lab, p.send(metadata.TransactionsTopic, p.initRequest()))
	if resp.ErrorCode == code.None {
		p.become(resp.ProducerID, resp.ProducerEpoch)
	}
	return resp.ErrorCode
}

func (p *txnProducer) add(topics ...string) (refusals []int16) {
	p.t.Helper()
	req := &kmsg.AddPartitionsToTxnRequest{Version: 3, TransactionalID: p.id, ProducerID: p.producerID, ProducerEpoch: p.epoch}
	for _, topic := range topics {
		req.Topics = append(req.Topics, kmsg.AddPartitionsToTxnRequestTopic{Topic: topic, Partitions: []int32{0}})
	}
	for _, t := range answerTo[*kmsg.AddPartitionsToTxnResponse](p.lab, p.send(metadata.TransactionsTopic, req)).Topics {
		refusals = append(refusals, t.Partitions[0].ErrorCode)
	}
	return refusals
}

func (p *txnProducer) writeRequest(topic, value string) *kmsg.ProduceRequest {
	options := batch.Options{Transactional: true, Producer: &batch.Producer{ID: p.producerID, Epoch: p.epoch, Sequence: p.sequences[topic]}}
	req := produceRequest(topic, -1, p.batch(options, value))
	req.Version, req.TransactionID = p.pick(11, 12), &p.id
	return req
}

// try sends a record without adding its partition.
func (p *txnProducer) try(topic, value string) *call {
	return p.send(topic, p.writeRequest(topic, value))
}

func (p *txnProducer) write(topic string, values ...string) {
	p.t.Helper()
	if p.version == 1 {
		p.wantCode(p.add(topic)[0], code.None)
	}
	for _, value := range values {
		p.wantProduced(p.try(topic, value), code.None)
		p.sequences[topic]++
	}
}

func (p *txnProducer) beginEnd(commit bool) *call {
	return p.send(metadata.TransactionsTopic, &kmsg.EndTxnRequest{Version: p.pick(4, 5), TransactionalID: p.id, ProducerID: p.producerID, ProducerEpoch: p.epoch, Commit: commit})
}

func (p *txnProducer) ended(c *call) int16 {
	p.t.Helper()
	resp := answerTo[*kmsg.EndTxnResponse](p.lab, c)
	if resp.ErrorCode == code.None && p.version == 2 {
		p.become(resp.ProducerID, resp.ProducerEpoch)
	}
	return resp.ErrorCode
}

func (p *txnProducer) wantEnd(commit bool, want int16) {
	p.t.Helper()
	p.wantCode(p.ended(p.beginEnd(commit)), want)
}

func (p *txnProducer) offsetRequest(offset int64) *kmsg.TxnOffsetCommitRequest {
	return &kmsg.TxnOffsetCommitRequest{
		Version: p.pick(4, 5), TransactionalID: p.id, Group: "g", ProducerID: p.producerID, ProducerEpoch: p.epoch, Generation: -1,
		Topics: []kmsg.TxnOffsetCommitRequestTopic{{Topic: "t", Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{{Offset: offset, LeaderEpoch: -1}}}},
	}
}

func (p *txnProducer) wantOffsetCommit(req *kmsg.TxnOffsetCommitRequest, want int16) {
	p.t.Helper()
	p.wantCode(answerTo[*kmsg.TxnOffsetCommitResponse](p.lab, p.send(metadata.OffsetsTopic, req)).Topics[0].Partitions[0].ErrorCode, want)
}

// commitOffset adds the offset of t/0 for the group "g" to the transaction.
func (p *txnProducer) commitOffset(offset int64) {
	p.t.Helper()
	if p.version == 1 {
		add := &kmsg.AddOffsetsToTxnRequest{Version: 4, TransactionalID: p.id, ProducerID: p.producerID, ProducerEpoch: p.epoch, Group: "g"}
		p.wantCode(answerTo[*kmsg.AddOffsetsToTxnResponse](p.lab, p.send(metadata.TransactionsTopic, add)).ErrorCode, code.None)
	}
	p.wantOffsetCommit(p.offsetRequest(offset), code.None)
}

func (p *txnProducer) wantState(want string) {
	p.t.Helper()
	view, err := p.Transaction(p.id)
	p.must(err)
	p.equal("state", view.State, want)
}

func (l txnLab) fetchCommitted(broker int32, topic string, offset int64) kmsg.FetchResponseTopicPartition {
	req := fetchRequest(topic, offset)
	req.IsolationLevel = 1
	return ask[*kmsg.FetchResponse](l.dial(broker), req).Topics[0].Partitions[0]
}

// committed reads a topic from its leader, and filters it as a read_committed consumer does.
func (l txnLab) committed(topic string) []string {
	l.t.Helper()
	fetched := l.fetchCommitted(l.leaderOf(topic), topic, 0)
	aborting := map[int64]bool{}
	kept := slices.DeleteFunc(batch.Split(fetched.RecordBatches), func(b *batch.Batch) bool {
		starts := slices.ContainsFunc(fetched.AbortedTransactions, func(a kmsg.FetchResponseTopicPartitionAbortedTransaction) bool { return a.FirstOffset == b.Base })
		aborting[b.ProducerID()] = !b.IsControl() && (starts || aborting[b.ProducerID()])
		return b.IsControl() || aborting[b.ProducerID()]
	})
	return valuesOf(kept)
}

func (l txnLab) wantCommitted(topic string, want ...string) {
	l.t.Helper()
	l.equal("committed values of "+topic, l.committed(topic), want)
}

func (l txnLab) wantLastStable(want int64) {
	l.t.Helper()
	l.equal("last stable offset", l.fetchCommitted(l.leaderOf("t"), "t", 0).LastStableOffset, want)
}
