package core

import (
	"cmp"
	"fmt"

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
	writes  []write
	// failure refuses all writes, for what was found in one.
	failure *code.Error
}

// write is one partition's share of a Produce.
type write struct {
	name      partitionRef
	topic     *metadata.Topic // nil if the broker does not know it
	in        *batch.Inspection
	audited   *ledger.Write
	early     *code.Error // why it was refused before the log was looked at
	overruled *code.Error // why another entry of the partition was
	// verified says that it may be stored only in an open transaction, or with its permit.
	verified bool
	permit   *replication.Permit
	// explained says that its refusal comes with a reason: that of the coordinator, or of the whole request.
	explained bool
	result    kmsg.ProduceResponseTopicPartition
	part      *partition // set once the batch is in the log
	written   replication.Written
	waiting   bool
	// topicAt and partitionAt are its place in the response.
	topicAt, partitionAt int
}

func (p *process) produce(r *Request, req *kmsg.ProduceRequest) {
	pr := &production{proc: p, request: r, body: req}
	pr.listWrites()
	refusal := pr.checkTransaction()
	if refusal != nil {
		for i := range pr.writes {
			w := &pr.writes[i]
			w.early, w.overruled, w.explained = refusal, nil, true
		}
	}
	pr.verify(pr.appendAll)
}

// listWrites keeps one entry of a partition that is listed more than once: the last that passes the
// screen. If another does not, that refusal is reported whatever becomes of this one.
func (pr *production) listWrites() {
	r, entry := pr.request, 0
	pr.writes = make([]write, 0, len(r.batches))
	positions := map[partitionRef]int{}
	for _, t := range pr.body.Topics {
		topic := pr.proc.image.Topic(t.Topic)
		if pr.body.Version >= 13 {
			topic = pr.proc.image.TopicByID(t.TopicID)
		}
		for _, listed := range t.Partitions {
			w := write{name: partitionRef{topic: t.Topic, topicID: t.TopicID, index: listed.Partition}, topic: topic, in: &r.batches[entry], audited: &r.writes[entry]}
			w.result = refusedWrite(listed.Partition, code.None)
			w.early = pr.screen(&w)
			switch i, again := positions[w.name]; {
			case !again:
				positions[w.name], pr.writes = len(pr.writes), append(pr.writes, w)
			case w.early != nil && pr.writes[i].early == nil:
				pr.writes[i].overruled = w.early
			case w.early == nil:
				w.overruled = cmp.Or(pr.writes[i].early, pr.writes[i].overruled)
				fallthrough
			default:
				pr.writes[i] = w
			}
			entry++
		}
	}
}

func refusedWrite(index int32, refusal int16) kmsg.ProduceResponseTopicPartition {
	result := kmsg.NewProduceResponseTopicPartition()
	result.Partition, result.ErrorCode, result.BaseOffset = index, refusal, -1
	return result
}

func (pr *production) appendAll() {
	var waitingOn []*partition
	for i := range pr.writes {
		w := &pr.writes[i]
		if err := pr.append(w); err != nil {
			pr.refuse(w, err)
		}
		switch {
		case w.waiting:
			waitingOn = append(waitingOn, w.part)
		case pr.body.Acks == 0 && w.part != nil:
			w.audited.Acknowledge()
		case pr.body.Acks == 0:
			w.audited.Fail(w.result.ErrorCode)
		}
	}
	if !pr.try(false) {
		pr.request.park(waitingOn, clock.Millis(pr.body.TimeoutMillis), pr.try)
	}
}

// refuse gives a reason only where Kafka does. The trace tells what is wrong with a batch's content.
func (pr *production) refuse(w *write, err *code.Error) {
	w.result.ErrorCode = err.Code
	switch {
	case w.explained || len(w.result.ErrorRecords) > 0:
		_, w.result.ErrorMessage = err.Wire()
	case err.Message != "" && (err.Code == code.InvalidRecord || err.Code == code.CorruptMessage || err.Code == code.UnknownServerError):
		pr.proc.cluster.Record(trace.Event{Kind: trace.Notice, Broker: pr.proc.id, Note: fmt.Sprintf("refuses a batch of client %.200q: %v", pr.request.ClientID, err)})
	}
}

// screen makes the checks that come before a transaction is verified, in Kafka's order.
func (pr *production) screen(w *write) *code.Error {
	switch {
	case w.topic == nil && pr.body.Version >= 13:
		return &code.Error{Code: code.UnknownTopicID}
	case w.topic.Partition(w.result.Partition) == nil:
		return &code.Error{Code: code.UnknownTopicOrPartition}
	case w.in.Codec == batch.Zstd && pr.body.Version < 7:
		return &code.Error{Code: code.UnsupportedCompressionType}
	case w.in.Codec > batch.Zstd && pr.body.Version < 7: // the look for zstd trips over it
		pr.failure = &code.Error{Code: code.UnknownServerError}
		return pr.failure
	case w.in.Framing != batch.ErrNull:
		return w.in.Framing
	}
	return nil
}

// admit makes the checks that come before the batch's content is looked at, in Kafka's order.
func (pr *production) admit(w *write) (*partition, *code.Error) {
	req := pr.body
	switch {
	case w.early != nil:
		return nil, w.early
	case req.Acks < acksAll || req.Acks > 1:
		return nil, &code.Error{Code: code.InvalidRequiredAcks}
	case metadata.IsInternal(w.topic.Name) && pr.request.ClientID != "__admin_client":
		return nil, code.Errorf(code.InvalidTopicException, "clients may not write to the internal topic %s", w.topic.Name)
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
	if w.in.Framing == batch.ErrNull {
		return code.Errorf(code.UnknownServerError, "its records are null")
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
	if b := w.in.Batch; w.verified && !part.leader.Repeats(b) {
		if err := part.leader.CheckPermit(b.ProducerID(), b.ProducerEpoch(), w.permit); err != nil {
			return err
		}
	}
	if err := c.makeRoom(pr.proc.id, len(w.in.Batch.Bytes)); err != nil && !part.leader.Repeats(w.in.Batch) {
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
	w.audited.Replicated(len(part.state.Replicas))
	if w.written.Duplicate {
		w.audited.Repeats(part.account(), part.log, w.written.Base, w.written.Last+1)
	} else {
		w.audited.Stored(part.account())
		pr.record(trace.Write, w)
	}
	return nil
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
	refusal, settled := w.part.replicated(w.written.Last, expired)
	if !settled {
		return
	}
	w.result.ErrorCode, w.waiting = refusal, false
}

func (pr *production) finish() {
	r, resp := pr.request, kmsg.NewPtrProduceResponse()
	var hints leaderHints
	topics := map[partitionRef]int{}
	failed := false
	for i := range pr.writes {
		w := &pr.writes[i]
		if w.overruled != nil {
			w.result = refusedWrite(w.result.Partition, w.overruled.Code)
		}
		failed = failed || w.result.ErrorCode != code.None
		switch {
		case w.result.ErrorCode == code.NotLeaderOrFollower && pr.body.Version >= 10:
			w.result.CurrentLeader.LeaderID, w.result.CurrentLeader.LeaderEpoch = hints.add(pr.proc, pr.proc.image.TopicByID(w.topic.ID), w.result.Partition)
		case w.result.ErrorCode == code.KafkaStorageError && pr.body.Version <= 3:
			w.result.ErrorCode = code.NotLeaderOrFollower
		}
		w.addTo(resp, topics)
	}
	for _, b := range hints {
		address := r.address(b)
		resp.Brokers = append(resp.Brokers, kmsg.ProduceResponseBroker{NodeID: b.ID, Host: address.Host, Port: address.Port, Rack: b.Rack})
	}
	switch {
	case pr.body.Acks != 0:
		r.onDelivered = func() { pr.delivered(resp) }
		r.answer(resp)
	case failed:
		pr.delivered(resp)
		r.conn.hangUp() // the only way to tell a client that expects no reply
	default:
		pr.delivered(resp)
		r.answer(nil)
	}
}

// addTo keeps the place of each topic in topics.
func (w *write) addTo(resp *kmsg.ProduceResponse, topics map[partitionRef]int) {
	name := partitionRef{topic: w.name.topic, topicID: w.name.topicID}
	i, listed := topics[name]
	if !listed {
		i, resp.Topics = len(resp.Topics), append(resp.Topics, kmsg.ProduceResponseTopic{Topic: w.name.topic, TopicID: w.name.topicID})
		topics[name] = i
	}
	w.topicAt, w.partitionAt = i, len(resp.Topics[i].Partitions)
	resp.Topics[i].Partitions = append(resp.Topics[i].Partitions, w.result)
}

// delivered goes by the response, which an injected fault may have changed on its way.
func (pr *production) delivered(resp *kmsg.ProduceResponse) {
	for i := range pr.writes {
		w := &pr.writes[i]
		w.result.ErrorCode = resp.Topics[w.topicAt].Partitions[w.partitionAt].ErrorCode
		if w.topic != nil && (pr.body.Acks != 0 || w.result.ErrorCode != code.None) {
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
