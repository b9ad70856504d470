package observe

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/readers"
	"github.com/ksim/ksim/internal/trace"
)

// Limits on what is kept for acts.
const (
	mostReaders = 1000
	mostRanges  = 100
)

// cast is what tells the clients in acts apart.
type cast struct {
	// instances names the process of a service that has each listener to itself.
	instances map[int]string
	// readers are the client ids that have fetched records. Their writes are a part of their story.
	readers map[string]bool
}

// Act adds to the applications' story, at the present time.
func (o *Observer) Act(a trace.Act) { o.Trace.AddAct(o.now(), a) }

// Launched says that all who use a listener from now on are one instance of a service.
func (o *Observer) Launched(instance string, listener int) {
	if o.cast.instances == nil {
		o.cast.instances = map[int]string{}
	}
	o.cast.instances[listener] = instance
	o.Act(trace.Act{Verb: trace.Launch, Actor: trace.Actor{Instance: instance}})
}

// act records what the request's client did, as one of a group if it names one.
func (r *observedRequest) act(group, member string, a trace.Act) {
	a.Actor = trace.Actor{Client: r.request.ClientID, Group: group, Member: member}
	if origin := r.request.Origin; origin == nil {
		a.Instance = r.conn.cast.instances[r.request.Conn.Listener]
	} else if a.Verb != trace.Send && a.Transaction == "" { // those are a producer's
		a.Origin, a.Group = origin, cmp.Or(group, origin.Group)
	}
	r.conn.Act(a)
}

func (r *observedRequest) named(topic string, id metadata.TopicID, index int32) trace.Partition {
	if known := mentioned(r.request.Conn.Proc.Image, topic, id); known != nil {
		topic = known.Name
	}
	return trace.Partition{Topic: topic, Index: index}
}

func orEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}

func ending(commit bool) string {
	if commit {
		return "commit"
	}
	return "abort"
}

// traceFetch starts at the offset that was asked for, which may lie inside a batch. A session's request may leave
// that out, when it is as before.
func (r *observedRequest) traceFetch(at trace.Partition, batches []*batch.Batch) {
	if r.conn.Trace.EventsOnly {
		return
	}
	a := trace.Act{Verb: trace.Fetch, Partition: at, Offset: batches[0].Base, End: batches[len(batches)-1].Last + 1}
	if req, ok := r.request.Body.(*kmsg.FetchRequest); ok {
		for _, t := range req.Topics {
			i := slices.IndexFunc(t.Partitions, func(p kmsg.FetchRequestTopicPartition) bool {
				return p.Partition == at.Index
			})
			if i >= 0 && r.named(t.Topic, t.TopicID, at.Index) == at {
				a.Offset = max(a.Offset, t.Partitions[i].FetchOffset)
			}
		}
	}
	r.noteReader()
	r.act("", "", a)
}

func (r *observedRequest) noteReader() {
	all := &r.conn.cast
	if all.readers == nil {
		all.readers = map[string]bool{}
	}
	if len(all.readers) < mostReaders {
		all.readers[r.request.ClientID] = true
	}
}

// traceSend leaves out the writes of plain producers, of which the events tell all.
func (r *observedRequest) traceSend(w *frontend.Write) {
	all, b := &r.conn.cast, r.request.Batches[w.Entry].Batch
	if !b.IsTransactional() && all.instances == nil && !all.readers[r.request.ClientID] {
		return
	}
	a := trace.Act{
		Verb: trace.Send, Partition: trace.Partition{Topic: w.Topic.Name, Index: w.Name.Index},
		Offset: w.Written.Base, End: w.Written.Last + 1, Epoch: b.LeaderEpoch(),
	}
	if b.IsTransactional() {
		a.Transaction, a.Producer = orEmpty(r.produce().TransactionID), b.ProducerID()
	}
	r.act("", "", a)
}

func (r *observedReplica) traceMarker(b *batch.Batch) {
	if !b.IsControl() || r.Trace.EventsOnly {
		return
	}
	if m, ok := b.Marker(); ok {
		r.Act(trace.Act{
			Verb: trace.Mark, Broker: r.broker, Partition: r.name().Partition, Offset: b.Base, End: b.Last + 1,
			Epoch: b.LeaderEpoch(), Producer: m.ProducerID, Note: ending(m.Commit),
		})
	}
}

func (r *observedReplica) traceDamage() {
	a := trace.Act{Verb: trace.Damage, Broker: r.broker, Partition: r.name().Partition}
	for _, b := range r.part.Log.Batches() {
		if b.IsDamaged() && len(a.Ranges) < mostRanges {
			a.Ranges = append(a.Ranges, [2]int64{b.Base, b.Last + 1})
		}
	}
	r.Act(a)
}

// Compacted records the log's last gaps.
func (r *observedReplica) Compacted() {
	if r.Trace.EventsOnly || metadata.IsInternal(r.part.Topic) {
		return
	}
	var gaps [][2]int64
	next := r.part.Log.End()
	kept := func(first, last int64) {
		if last+1 < next && len(gaps) < mostRanges {
			gaps = append(gaps, [2]int64{last + 1, next})
		}
		next = first
	}
	for _, b := range slices.Backward(r.part.Log.Batches()) {
		switch {
		case len(gaps) == mostRanges:
		case b.IsDamaged() || int64(b.Count()) == b.Last-b.Base+1:
			kept(b.Base, b.Last)
		default:
			for _, record := range slices.Backward(b.StoredRecords()) {
				kept(record.Offset, record.Offset)
			}
		}
	}
	kept(0, r.part.Log.Start()-1) // what lies before the first record
	r.Act(trace.Act{Verb: trace.Compact, Broker: r.broker, Partition: r.name().Partition, Ranges: gaps})
}

// traceAnswer records what a client has learned from an answer, other than records.
func (r *observedRequest) traceAnswer(body kmsg.Response) {
	if r.conn.Trace.EventsOnly {
		return
	}
	switch req := r.request.Body.(type) {
	case *kmsg.OffsetFetchRequest:
		answered(body, func(resp *kmsg.OffsetFetchResponse) { r.traceResume(req, resp) })
	case *kmsg.ListOffsetsRequest:
		answered(body, func(resp *kmsg.ListOffsetsResponse) { r.traceReset(req, resp) })
	case *kmsg.OffsetCommitRequest:
		answered(body, func(resp *kmsg.OffsetCommitResponse) { r.traceCommit(req, resp) })
	case *kmsg.TxnOffsetCommitRequest:
		answered(body, func(resp *kmsg.TxnOffsetCommitResponse) { r.tracePendingCommit(req, resp) })
	case *kmsg.InitProducerIDRequest:
		answered(body, func(resp *kmsg.InitProducerIDResponse) {
			if id := orEmpty(req.TransactionalID); id != "" {
				r.act("", "", trace.Act{Verb: trace.Init, Transaction: id, Code: resp.ErrorCode})
			}
		})
	case *kmsg.EndTxnRequest:
		answered(body, func(resp *kmsg.EndTxnResponse) {
			r.act("", "", trace.Act{
				Verb: trace.Finish, Transaction: req.TransactionalID, Note: ending(req.Commit), Code: resp.ErrorCode,
			})
		})
	case *kmsg.ShareFetchRequest:
		answered(body, func(resp *kmsg.ShareFetchResponse) { r.traceAcquired(req, resp) })
	case *kmsg.ShareAcknowledgeRequest:
		answered(body, func(resp *kmsg.ShareAcknowledgeResponse) {
			for _, t := range resp.Topics {
				for _, p := range t.Partitions {
					r.traceConfirm(req.GroupID, req.MemberID, r.named("", t.TopicID, p.Partition), p.ErrorCode)
				}
			}
		})
	default:
		r.traceMembership(body)
	}
}

// answered passes over a request that got no answer.
func answered[R kmsg.Response](body kmsg.Response, read func(R)) {
	if resp, ok := body.(R); ok {
		read(resp)
	}
}

func (r *observedRequest) traceResume(req *kmsg.OffsetFetchRequest, resp *kmsg.OffsetFetchResponse) {
	told := func(group string, at trace.Partition, offset int64, refusal int16) {
		if refusal == code.None {
			r.act(group, "", trace.Act{Verb: trace.Resume, Partition: at, Offset: offset})
		}
	}
	for _, g := range resp.Groups {
		for _, t := range g.Topics {
			for _, p := range t.Partitions {
				told(g.Group, r.named(t.Topic, t.TopicID, p.Partition), p.Offset, cmp.Or(g.ErrorCode, p.ErrorCode))
			}
		}
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			at := trace.Partition{Topic: t.Topic, Index: p.Partition}
			told(req.Group, at, p.Offset, cmp.Or(resp.ErrorCode, p.ErrorCode))
		}
	}
}

func (r *observedRequest) traceReset(req *kmsg.ListOffsetsRequest, resp *kmsg.ListOffsetsResponse) {
	eachListed(req, resp, func(at readers.Partition, asked, offset int64) {
		a := trace.Act{Verb: trace.Reset, Partition: trace.Partition{Topic: at.Topic, Index: at.Index}, Offset: offset}
		switch asked {
		case latestOffset:
			a.Note = "latest"
		case earliestOffset:
			a.Note = "earliest"
		}
		if a.Note != "" && req.Version > 0 {
			r.act("", "", a)
		}
	})
}

func (r *observedRequest) traceCommit(req *kmsg.OffsetCommitRequest, resp *kmsg.OffsetCommitResponse) {
	told := map[trace.Partition]int16{}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			told[r.named(t.Topic, t.TopicID, p.Partition)] = p.ErrorCode
		}
	}
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			at := r.named(t.Topic, t.TopicID, p.Partition)
			r.act(req.Group, req.MemberID, trace.Act{Verb: trace.Offer, Partition: at, Offset: p.Offset, Code: told[at]})
		}
	}
}

func (r *observedRequest) tracePendingCommit(req *kmsg.TxnOffsetCommitRequest, resp *kmsg.TxnOffsetCommitResponse) {
	told := map[trace.Partition]int16{}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			told[r.named(t.Topic, t.TopicID, p.Partition)] = p.ErrorCode
		}
	}
	for _, t := range req.Topics {
		for _, p := range t.Partitions {
			at := r.named(t.Topic, t.TopicID, p.Partition)
			r.act(req.Group, "", trace.Act{
				Verb: trace.Offer, Transaction: req.TransactionalID, Partition: at, Offset: p.Offset, Code: told[at],
			})
		}
	}
}

func (r *observedRequest) traceAcquired(req *kmsg.ShareFetchRequest, resp *kmsg.ShareFetchResponse) {
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			at := r.named("", t.TopicID, p.Partition)
			r.traceConfirm(req.GroupID, req.MemberID, at, p.AcknowledgeErrorCode)
			for _, got := range p.AcquiredRecords {
				r.noteReader()
				r.act(orEmpty(req.GroupID), orEmpty(req.MemberID), trace.Act{
					Verb: trace.Acquire, Partition: at, Offset: got.FirstOffset, End: got.LastOffset + 1,
					Count: got.DeliveryCount,
				})
			}
		}
	}
}

func (r *observedRequest) traceConfirm(group, member *string, at trace.Partition, refusal int16) {
	if refusal != code.None {
		r.act(orEmpty(group), orEmpty(member), trace.Act{Verb: trace.Confirm, Partition: at, Code: refusal})
	}
}
