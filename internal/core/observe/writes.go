package observe

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/retries"
	"github.com/ksim/ksim/internal/trace"
)

func (r *observedRequest) sendWrites(req *kmsg.ProduceRequest) {
	c, request := r.conn, r.request
	r.writes = slices.Grow(r.writes, len(request.Batches))[:len(request.Batches)]
	if r.handled = r.handled[:0]; r.handled == nil {
		r.handled = r.room[:0]
	}
	entry := 0
	for _, t := range req.Topics {
		topic := mentioned(c.controller.Image(), t.Topic, t.TopicID)
		for _, p := range t.Partitions {
			from := retries.Sender{
				Topic: t.Topic, Partition: p.Partition, Client: request.ClientID, Host: request.Conn.Host,
			}
			a := ledger.Attempt{Sender: from}
			a.Connection, a.Acks, a.Batch = c.account, req.Acks, wellFormed(request, entry)
			if request.Origin != nil {
				a.Origin, a.Parcel = request.Origin, request.Parcels[entry]
			}
			if topic != nil {
				a.Topic = topic.Name
			}
			if topic.Partition(p.Partition) != nil {
				a.Key = ledger.Key{TopicID: topic.ID, Index: p.Partition}
			}
			c.Ledger.Send(&r.writes[entry], a)
			entry++
		}
	}
	if req.Acks != 0 {
		c.owed = append(c.owed, r)
	}
	if !request.Conn.CanDeliver() {
		c.Abandoned()
	}
}

// closeWrites follows the delivery of a reply. It keeps the memory of the accounts, unless the ledger still needs one.
func (r *observedRequest) closeWrites() {
	for i := range r.writes {
		if !r.writes[i].IsClosed() {
			r.writes = nil
			return
		}
	}
	clear(r.writes)
	r.writes = r.writes[:0]
}

// wellFormed returns a batch of a Produce, or nil if its records cannot be read.
func wellFormed(request *frontend.Request, entry int) *batch.Batch {
	if in := &request.Batches[entry]; in.Content == nil {
		return in.Batch
	}
	return nil
}

func (r *observedRequest) produce() *kmsg.ProduceRequest {
	return r.request.Body.(*kmsg.ProduceRequest)
}

func (r *observedRequest) Wrote(w frontend.Write) {
	r.handled = append(r.handled, w)
	audited, part := &r.writes[w.Entry], w.Replica
	if part != nil {
		audited.Replicated(len(part.State.Replicas))
		if account := observed(part).account(); w.Written.Duplicate {
			audited.Repeats(account, part.Log, w.Written.Base, w.Written.Last+1)
		} else {
			audited.Stored(account)
			r.traceWrite(trace.Write, &w, code.None)
			r.traceSend(&w)
		}
	}
	switch {
	case r.produce().Acks != 0:
	case part != nil:
		audited.Acknowledge()
	default:
		audited.Fail(w.Refusal)
	}
}

func (r *observedRequest) Unanswered(resp *kmsg.ProduceResponse) { r.traceAnswers(codes{}.read(resp)) }

// codes are the error codes of a response, by partition.
type codes map[protocol.PartitionRef]int16

// read is no constructor, so that a small map can stay on its caller's stack.
func (told codes) read(resp *kmsg.ProduceResponse) codes {
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			told[protocol.PartitionRef{Topic: t.Topic, TopicID: t.TopicID, Index: p.Partition}] = p.ErrorCode
		}
	}
	return told
}

// traceAnswers goes by the response, which an injected fault may have changed on its way.
func (r *observedRequest) traceAnswers(told codes) {
	for i := range r.handled {
		if w := &r.handled[i]; w.Topic != nil && (r.produce().Acks != 0 || told[w.Name] != code.None) {
			r.traceWrite(trace.Answer, w, told[w.Name])
		}
	}
}

func (r *observedRequest) traceWrite(kind trace.Kind, w *frontend.Write, outcome int16) {
	e := trace.Event{
		Kind: kind, Broker: r.conn.broker, Topic: w.Topic.Name, Partition: w.Name.Index,
		Acks: r.produce().Acks, Code: outcome, Note: r.request.ClientID,
	}
	if w.Replica != nil {
		e.Offset, e.End, e.Epoch = w.Written.Base, w.Written.Last+1, r.request.Batches[w.Entry].Batch.LeaderEpoch()
	}
	r.conn.Record(e)
}

func (r *observedRequest) settleWrites(told codes) {
	r.conn.oweNoMore(r)
	writes, failed := r.writes, false
	for _, t := range r.produce().Topics {
		for _, p := range t.Partitions {
			name := protocol.PartitionRef{Topic: t.Topic, TopicID: t.TopicID, Index: p.Partition}
			if outcome, answered := told[name]; outcome != code.None {
				writes[0].Fail(outcome)
				failed = true
			} else if answered {
				writes[0].Acknowledge()
			}
			writes = writes[1:]
		}
	}
	for i := 0; failed && i < len(r.writes); i++ {
		r.writes[i].ExpectWholeRetry()
	}
}
