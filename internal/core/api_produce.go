package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
	"github.com/ksim/ksim/replication"
)

func init() { serve(kmsg.Produce, 3, 13, (*process).produce) }

const acksAll = -1

// production is a Produce request in progress.
type production struct {
	proc    *process
	request *Request
	body    *kmsg.ProduceRequest
	resp    *kmsg.ProduceResponse
	writes  []write
}

// write is one partition's share of a Produce.
type write struct {
	topic   *metadata.Topic // nil if the broker does not know it
	in      *batch.Inspection
	audited *ledger.Write
	result  *kmsg.ProduceResponseTopicPartition
	part    *partition // set once the batch is in the log
	written replication.Written
	waiting bool
}

func (p *process) produce(r *Request, req *kmsg.ProduceRequest) {
	pr := &production{proc: p, request: r, body: req, resp: kmsg.NewPtrProduceResponse(), writes: make([]write, 0, len(r.batches))}
	pr.resp.Topics = make([]kmsg.ProduceResponseTopic, len(req.Topics))
	for i, t := range req.Topics {
		topic := p.image.Topic(t.Topic)
		if req.Version >= 13 {
			topic = p.image.TopicByID(t.TopicID)
		}
		results := make([]kmsg.ProduceResponseTopicPartition, len(t.Partitions))
		pr.resp.Topics[i] = kmsg.ProduceResponseTopic{Topic: t.Topic, TopicID: t.TopicID, Partitions: results}
		for j := range results {
			results[j].Default()
			results[j].Partition, results[j].BaseOffset = t.Partitions[j].Partition, -1
			pr.writes = append(pr.writes, write{topic: topic, in: &r.batches[len(pr.writes)], audited: &r.writes[len(pr.writes)], result: &results[j]})
		}
	}

	var waitingOn []*partition
	lacksTransaction := pr.lacksTransactionalID()
	for i := range pr.writes {
		w := &pr.writes[i]
		if lacksTransaction {
			w.result.ErrorCode = code.TransactionalIDAuthorizationFailed
		} else {
			w.result.ErrorCode, w.result.ErrorMessage = pr.append(w).Wire()
		}
		switch {
		case w.waiting:
			waitingOn = append(waitingOn, w.part)
		case req.Acks == 0 && w.part != nil:
			w.audited.Acknowledge()
		case req.Acks == 0:
			w.audited.Fail(w.result.ErrorCode)
		}
	}
	if !pr.try(false) {
		r.park(waitingOn, clock.Millis(req.TimeoutMillis), pr.try)
	}
}

func (pr *production) lacksTransactionalID() bool {
	for _, w := range pr.writes {
		if pr.body.TransactionID == nil && w.in.Batch != nil && w.in.Batch.IsTransactional() {
			return true
		}
	}
	return false
}

// admit makes the checks that come before the batch's content is looked at, in Kafka's order.
func (pr *production) admit(w *write) (*partition, *code.Error) {
	req := pr.body
	refusal := code.None
	switch {
	case w.topic == nil && req.Version >= 13:
		refusal = code.UnknownTopicID
	case w.topic.Partition(w.result.Partition) == nil:
		refusal = code.UnknownTopicOrPartition
	case w.in.Framing != nil:
		return nil, w.in.Framing
	case w.in.Batch.Codec() == batch.Zstd && req.Version < 7:
		refusal = code.UnsupportedCompressionType
	case w.in.Batch.IsTransactional():
		return nil, code.Errorf(code.InvalidTxnState, "no coordinator knows of this transaction")
	case req.Acks < acksAll || req.Acks > 1:
		refusal = code.InvalidRequiredAcks
	case metadata.IsInternal(w.topic.Name) && pr.request.ClientID != "__admin_client":
		return nil, code.Errorf(code.InvalidTopicException, "clients may not write to the internal topic %s", w.topic.Name)
	}
	if refusal != code.None {
		return nil, &code.Error{Code: refusal}
	}
	part, refusal := pr.proc.leading(w.topic, w.result.Partition, anyEpoch)
	if refusal != code.None {
		return nil, &code.Error{Code: refusal}
	}
	if req.Acks == acksAll && part.leader.UnderMin() {
		return part, code.Errorf(code.NotEnoughReplicas, "the ISR is %s, and min.insync.replicas asks for %d", trace.IDs(part.leader.Committed), part.leader.MinISR)
	}
	return part, nil
}

func (pr *production) append(w *write) *code.Error {
	c := pr.proc.cluster
	part, err := pr.admit(w)
	if part != nil {
		w.result.LogStartOffset = part.log.Start()
	}
	if err != nil {
		return err
	}
	if !pr.request.conn.Simulated {
		w.in.Batch.Skew = c.skipped
	}
	if err, faults := replication.Prepare(w.in, part.log.Config, c.nowMillis()); err != nil {
		if err.Code == code.MessageTooLarge || err.Code == code.RecordListTooLarge || err.Code == code.CorruptMessage {
			w.result.LogStartOffset = -1 // Kafka looks it up only for the other refusals
		}
		for _, f := range faults {
			w.result.ErrorRecords = append(w.result.ErrorRecords, kmsg.ProduceResponseTopicPartitionErrorRecord{RelativeOffset: f.Index, ErrorMessage: &f.Reason})
		}
		return err
	}
	if w.written, err = part.appendFromClient(w.in.Batch); err != nil {
		return err
	}
	w.part, w.waiting = part, pr.body.Acks == acksAll
	w.result.BaseOffset = w.written.Base
	if part.log.Config.LogAppendTime || w.written.Duplicate {
		w.result.LogAppendTime = w.written.Timestamp
	}
	w.auditReplication()
	if w.written.Duplicate {
		w.audited.Repeats(part.account(), part.log, w.written.Base, w.written.Last+1)
	} else {
		w.audited.Stored(part.account())
		pr.record(trace.Write, w)
	}
	return nil
}

func (w *write) auditReplication() {
	w.audited.Replicated(len(w.part.leader.Committed), len(w.part.state.Replicas))
}

// try answers once every write is settled. Nothing is rolled back when the time runs out.
func (pr *production) try(expired bool) bool {
	done := true
	for i := range pr.writes {
		w := &pr.writes[i]
		if w.waiting {
			w.settle(expired)
		}
		done = done && !w.waiting
	}
	if done {
		pr.finish()
	}
	return done
}

func (w *write) settle(expired bool) {
	refusal := w.part.checkLeading(anyEpoch)
	switch {
	case w.part.state == nil && w.part.proc.image.TopicByID(w.topic.ID) == nil:
		refusal = code.UnknownTopicOrPartition
	case refusal != code.None:
	case w.part.log.HighWatermark() > w.written.Last:
		w.auditReplication()
		if w.part.leader.MaximalUnderMin() {
			refusal = code.NotEnoughReplicasAfterAppend
		}
	case expired:
		refusal = code.RequestTimedOut
	default:
		return
	}
	w.result.ErrorCode, w.waiting = refusal, false
}

func (pr *production) finish() {
	r := pr.request
	var hints leaderHints
	failed := false
	for i := range pr.writes {
		w := &pr.writes[i]
		failed = failed || w.result.ErrorCode != code.None
		switch {
		case w.result.ErrorCode == code.NotLeaderOrFollower && pr.body.Version >= 10:
			w.result.CurrentLeader.LeaderID, w.result.CurrentLeader.LeaderEpoch = hints.add(pr.proc, pr.proc.image.TopicByID(w.topic.ID), w.result.Partition)
		case w.result.ErrorCode == code.KafkaStorageError && pr.body.Version <= 3:
			w.result.ErrorCode = code.NotLeaderOrFollower
		}
	}
	for _, b := range hints {
		address := r.address(b)
		pr.resp.Brokers = append(pr.resp.Brokers, kmsg.ProduceResponseBroker{NodeID: b.ID, Host: address.Host, Port: address.Port, Rack: b.Rack})
	}
	switch {
	case pr.body.Acks != 0:
		r.onDelivered = pr.delivered
		r.answer(pr.resp)
	case failed:
		pr.delivered()
		r.conn.hangUp() // the only way to tell a client that expects no reply
	default:
		pr.delivered()
		r.answer(nil)
	}
}

func (pr *production) delivered() {
	for i := range pr.writes {
		if w := &pr.writes[i]; w.topic != nil && (pr.body.Acks != 0 || w.result.ErrorCode != code.None) {
			pr.record(trace.Answer, w)
		}
	}
}

func (pr *production) record(kind trace.Kind, w *write) {
	e := trace.Event{Kind: kind, Broker: pr.proc.id, Topic: w.topic.Name, Partition: w.result.Partition, Acks: pr.body.Acks, Code: w.result.ErrorCode, Note: pr.request.ClientID}
	if w.part != nil {
		e.Offset, e.End, e.Epoch = w.written.Base, w.written.Last+1, w.in.Batch.LeaderEpoch()
	}
	pr.proc.cluster.Record(e)
}
