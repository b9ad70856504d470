package dataapi

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
	"github.com/ksim/ksim/replication"
)

var produceAPI = &frontend.API{
	Key:      kmsg.Produce,
	Versions: frontend.Versions(3, 13),
	Shape: &protocol.Shape{
		TransactionalID: protocol.Fields{"TransactionID"},
		Topic:           protocol.Fields{"Topic"},
		TopicID:         protocol.Fields{"TopicID"},
		Partition:       protocol.Fields{"Partition"},
	},
	Permission: frontend.Needs(frontend.Rule(mayProduceInTransaction, frontend.TransactionalID),
		frontend.OnTopics(frontend.OpWrite)).Amended(frontend.DropMessage),
	Handler:  frontend.Handle(produce),
	Refusals: frontend.Refusals{Withhold: refuseBatches, NoMessages: true},
	Quota:    frontend.CountsRequest(),
}

const acksAll = -1

// production is a Produce request in progress.
type production struct {
	proc    *node.Process
	request *frontend.Request
	body    *kmsg.ProduceRequest
	writes  []write
	// failure refuses all writes, for what was found in one.
	failure *code.Error
	room    productionRoom
}

// productionRoom is the memory that a request hands on to the next when it is renewed.
type productionRoom struct {
	try       func(expired bool) bool
	waitingOn []*node.Replica
	response  kmsg.ProduceResponse
	// The usual request has one partition, and so needs no other allocation.
	first struct {
		write     [1]write
		waitingOn [1]*node.Replica
		topic     [1]kmsg.ProduceResponseTopic
		result    [1]kmsg.ProduceResponseTopicPartition
	}
}

func newProduction() *production {
	pr := new(production)
	room, first := &pr.room, &pr.room.first
	first.topic[0].Partitions = first.result[:0]
	pr.writes = first.write[:0]
	room.try, room.waitingOn, room.response.Topics = pr.try, first.waitingOn[:0], first.topic[:0]
	return pr
}

// write is one partition's share of a Produce.
type write struct {
	frontend.Write
	in        *batch.Inspection
	early     *code.Error // why it was refused before the log was looked at
	overruled *code.Error // why another entry of the partition was
	// verified says that it may be stored only in an open transaction, or with its permit.
	verified bool
	permit   *replication.Permit
	// explained says that its refusal comes with a reason: that of the coordinator, or of the whole request.
	explained bool
	result    kmsg.ProduceResponseTopicPartition
	// hadTurn says that it has waited for a slow disk.
	hadTurn, waiting bool
	// leader stored it.
	leader *replication.Leader
}

func produce(p *node.Process, r *frontend.Request, req *kmsg.ProduceRequest) {
	pr, renewed := r.Scratch.(*production)
	if !renewed {
		pr = newProduction()
	}
	r.Scratch, pr.proc, pr.request, pr.body, pr.failure = pr, p, r, req, nil
	pr.listWrites()
	refusal := pr.checkTransaction()
	if refusal != nil {
		for i := range pr.writes {
			w := &pr.writes[i]
			w.early, w.overruled, w.explained = refusal, nil, true
		}
	}
	pr.verify()
}

// listWrites keeps one entry of a partition that is listed more than once: the last that passes the
// screen. If another does not, that refusal is reported whatever becomes of this one.
func (pr *production) listWrites() {
	r, entry := pr.request, 0
	pr.writes = slices.Grow(pr.writes[:0], len(r.Batches))
	positions := map[protocol.PartitionRef]int{}
	for _, t := range pr.body.Topics {
		topic := pr.proc.Image.Topic(t.Topic)
		if pr.body.Version >= 13 {
			topic = pr.proc.Image.TopicByID(t.TopicID)
		}
		for _, listed := range t.Partitions {
			name := protocol.PartitionRef{Topic: t.Topic, TopicID: t.TopicID, Index: listed.Partition}
			w := write{Write: frontend.Write{Entry: entry, Name: name, Topic: topic}, in: &r.Batches[entry]}
			w.result = refusedWrite(listed.Partition, code.None)
			w.early = pr.screen(&w)
			switch i, again := positions[w.Name]; {
			case !again:
				positions[w.Name], pr.writes = len(pr.writes), append(pr.writes, w)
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

func (pr *production) appendAll() { pr.appendFrom(0) }

// appendFrom stores the writes in turn. As in Kafka, the request's timeout begins after the last.
func (pr *production) appendFrom(first int) {
	for i := first; i < len(pr.writes); i++ {
		if pr.awaitDisk(i) {
			return
		}
		w := &pr.writes[i]
		if err := pr.append(w); err != nil {
			pr.refuse(w, err)
		}
		pr.request.Observer.Wrote(w.Write)
	}
	room := &pr.room
	room.waitingOn = room.waitingOn[:0]
	for i := range pr.writes {
		if w := &pr.writes[i]; w.waiting {
			room.waitingOn = append(room.waitingOn, w.Replica)
		}
	}
	if !pr.try(false) {
		pr.request.Park(room.waitingOn, clock.Millis(pr.body.TimeoutMillis), room.try)
	}
}

// refuse gives a reason only where Kafka does. The trace tells what is wrong with a batch's content.
func (pr *production) refuse(w *write, err *code.Error) {
	w.result.ErrorCode, w.Refusal = err.Code, err.Code
	switch {
	case w.explained || len(w.result.ErrorRecords) > 0:
		_, w.result.ErrorMessage = err.Wire()
	case err.Message != "" &&
		(err.Code == code.InvalidRecord || err.Code == code.CorruptMessage || err.Code == code.UnknownServerError):
		pr.proc.Remark("refuses a batch of client %.200q: %v", pr.request.ClientID, err)
	}
}

// screen makes the checks that come before a transaction is verified, in Kafka's order.
func (pr *production) screen(w *write) *code.Error {
	switch {
	case w.Topic == nil && pr.body.Version >= 13:
		return &code.Error{Code: code.UnknownTopicID}
	case w.Topic.Partition(w.result.Partition) == nil:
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
func (pr *production) admit(w *write) (*node.Replica, *code.Error) {
	req := pr.body
	switch {
	case w.early != nil:
		return nil, w.early
	case req.Acks < acksAll || req.Acks > 1:
		return nil, &code.Error{Code: code.InvalidRequiredAcks}
	case metadata.IsInternal(w.Topic.Name) && pr.request.ClientID != "__admin_client":
		return nil, code.Errorf(code.InvalidTopicException, "clients may not write to the internal topic %s",
			w.Topic.Name)
	}
	part, refusal := pr.proc.Leading(w.Topic, w.result.Partition, node.AnyEpoch)
	if refusal != code.None {
		return nil, &code.Error{Code: refusal}
	}
	if req.Acks == acksAll && part.Leader.UnderMin() {
		return part, code.Errorf(code.NotEnoughReplicas, "the ISR is %s, and min.insync.replicas asks for %d",
			trace.IDs(part.Leader.Committed), part.Leader.MinISR)
	}
	return part, nil
}

func (pr *production) append(w *write) *code.Error {
	env := pr.proc.Env
	part, err := pr.admit(w)
	if part != nil {
		w.result.LogStartOffset = part.Log.Start()
	}
	if err != nil {
		return err
	}
	if w.in.Framing == batch.ErrNull {
		return code.Errorf(code.UnknownServerError, "its records are null")
	}
	if !pr.request.Conn.Simulated {
		w.in.Batch.Skew = env.Skipped
	}
	if err, flaws := replication.Prepare(w.in, part.Log.Config, pr.proc.NowMillis()); err != nil {
		if err.Code == code.MessageTooLarge || err.Code == code.RecordListTooLarge || err.Code == code.CorruptMessage {
			w.result.LogStartOffset = -1 // Kafka looks it up only for the other refusals
		}
		for _, f := range flaws {
			w.result.ErrorRecords = append(w.result.ErrorRecords, kmsg.ProduceResponseTopicPartitionErrorRecord{
				RelativeOffset: f.Index, ErrorMessage: &f.Reason,
			})
		}
		return err
	}
	if b := w.in.Batch; w.verified && !part.Leader.Repeats(b) {
		if err := part.Leader.CheckPermit(b.ProducerID(), b.ProducerEpoch(), w.permit); err != nil {
			return err
		}
	}
	if err := pr.proc.MakeRoom(len(w.in.Batch.Bytes)); err != nil && !part.Leader.Repeats(w.in.Batch) {
		return err
	}
	if w.Written, err = part.AppendFromClient(w.in.Batch); err != nil {
		return err
	}
	w.Replica, w.leader, w.waiting = part, part.Leader, pr.body.Acks == acksAll
	w.result.BaseOffset = w.Written.Base
	if part.Log.Config.LogAppendTime || w.Written.Duplicate {
		w.result.LogAppendTime = w.Written.Timestamp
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
	refusal, settled := w.Replica.Replicated(w.Written.Last, expired)
	if leader := w.Replica.Leader; leader != nil && leader != w.leader { // it has followed while the disk was slow
		refusal, settled = code.NotLeaderOrFollower, true
	}
	if !settled {
		return
	}
	w.result.ErrorCode, w.waiting = refusal, false
}

func (pr *production) finish() {
	r, resp := pr.request, &pr.room.response
	*resp = kmsg.ProduceResponse{Topics: resp.Topics[:0]}
	var hints leaderHints
	topics := map[protocol.PartitionRef]int{}
	failed := false
	for i := range pr.writes {
		w := &pr.writes[i]
		if w.overruled != nil {
			w.result = refusedWrite(w.result.Partition, w.overruled.Code)
		}
		failed = failed || w.result.ErrorCode != code.None
		switch {
		case w.result.ErrorCode == code.NotLeaderOrFollower && pr.body.Version >= 10:
			w.result.CurrentLeader.LeaderID, w.result.CurrentLeader.LeaderEpoch =
				hints.add(pr.proc, pr.proc.Image.TopicByID(w.Topic.ID), w.result.Partition)
		case w.result.ErrorCode == code.KafkaStorageError && pr.body.Version <= 3:
			w.result.ErrorCode = code.NotLeaderOrFollower
		}
		w.addTo(resp, topics)
	}
	for _, b := range hints {
		address := r.Address(b)
		resp.Brokers = append(resp.Brokers, kmsg.ProduceResponseBroker{
			NodeID: b.ID, Host: address.Host, Port: address.Port, Rack: b.Rack,
		})
	}
	switch {
	case pr.body.Acks != 0:
		r.Answer(resp)
	case failed:
		r.Observer.Unanswered(resp)
		r.Conn.HangUp() // the only way to tell a client that expects no reply
	default:
		r.Observer.Unanswered(resp)
		r.Answer(nil)
	}
}

// addTo keeps the place of each topic in topics.
func (w *write) addTo(resp *kmsg.ProduceResponse, topics map[protocol.PartitionRef]int) {
	name := protocol.PartitionRef{Topic: w.Name.Topic, TopicID: w.Name.TopicID}
	i, listed := topics[name]
	if !listed {
		i = len(resp.Topics)
		resp.Topics = slices.Grow(resp.Topics, 1)[:i+1]
		resp.Topics[i] = kmsg.ProduceResponseTopic{
			Topic: w.Name.Topic, TopicID: w.Name.TopicID, Partitions: resp.Topics[i].Partitions[:0],
		}
		topics[name] = i
	}
	resp.Topics[i].Partitions = append(resp.Topics[i].Partitions, w.result)
}

func mayProduceInTransaction(g *frontend.Guard, e protocol.Entry, _ protocol.Subject) *code.Error {
	id := g.Request.Body.(*kmsg.ProduceRequest).TransactionID
	transactional := func(in batch.Inspection) bool { return in.Batch != nil && in.Batch.IsTransactional() }
	if !e.IsRoot() || id == nil || !slices.ContainsFunc(g.Request.Batches, transactional) {
		return nil
	}
	return g.Require(frontend.OpWrite, acl.TransactionalID(*id))
}

// refuseBatches marks batches as unfit to append. The handler then refuses them as it does any other: with leader
// hints, and in sight of the observer.
func refuseBatches(r *frontend.Request, f *frontend.Refusal) {
	if f.AfterApply {
		return
	}
	batches := r.Batches
	for _, topic := range r.Body.(*kmsg.ProduceRequest).Topics {
		name := f.TopicName(topic.Topic, topic.TopicID)
		for i, p := range topic.Partitions {
			s := protocol.Subject{Topic: name, InTopic: true, Partition: p.Partition}
			if err := f.Verdict(protocol.BarePartition, s); err != nil {
				batches[i].Framing, batches[i].Unreadable = err, false
			}
		}
		batches = batches[len(topic.Partitions):]
	}
}
