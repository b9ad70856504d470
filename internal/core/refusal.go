package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

// verdict returns the error for an entry of a request or of its response, or nil if it is to be
// served. The entries below it share the error. Injected faults and ACLs both refuse by verdicts.
type verdict func(entry, subject) *code.Error

// barePartition stands for a partition of which only the subject is at hand.
var barePartition = entry{list: "Partitions"}

func (v verdict) refuses(s subject) bool { return v(barePartition, s) != nil }
func (v verdict) serves(s subject) bool  { return !v.refuses(s) }

// Refusal builds the response that refuses all of a request, without a cluster.
func Refusal(body kmsg.Request, refusal int16) kmsg.Response {
	return refused(body, &code.Error{Code: refusal})
}

func refused(body kmsg.Request, err *code.Error) kmsg.Response {
	var walk func(entry)
	walk = func(e entry) {
		e.fail(err)
		for _, child := range e.children() {
			walk(child)
		}
	}
	resp := mirror(body)
	walk(rootOf(resp))
	return resp
}

// refuseWhole answers with an error wherever the response has room for one.
func (r *Request) refuseWhole(err *code.Error) { r.answer(refused(r.Body, err)) }

// reportRefusal has the errors put into the reply, once there is one.
func (r *Request) reportRefusal(v verdict) {
	if fetch, ok := r.Body.(*kmsg.FetchRequest); ok {
		r.reportAgain(v, fetch.SessionID)
	}
	r.detours = append(r.detours, func() { r.sendRefusal(v) })
}

// withhold keeps what is refused from taking effect. If that leaves nothing for the handler, it
// answers the request and returns false.
func (r *Request) withhold(v verdict) bool {
	switch req := r.Body.(type) {
	case *kmsg.FetchRequest: // its session must learn of every partition; sendRefusal drops the records
	case *kmsg.ProduceRequest:
		r.refuseBatches(req, v)
	default:
		if !r.narrow(v) {
			r.answer(mirror(r.Body))
			return false
		}
	}
	return true
}

// refuseBatches marks batches as unfit to append. The handler then refuses them as it does any other:
// with leader hints, in the trace and in the audit.
func (r *Request) refuseBatches(req *kmsg.ProduceRequest, v verdict) {
	batches := r.batches
	for _, topic := range req.Topics {
		name := r.topicName(topic.Topic, topic.TopicID)
		for i, p := range topic.Partitions {
			if err := v(barePartition, subject{topic: name, inTopic: true, partition: p.Partition}); err != nil {
				batches[i].Framing, batches[i].Unreadable = err, false
			}
		}
		batches = batches[len(topic.Partitions):]
	}
}

// narrow hides what is refused from the handler, and reports whether it has anything to do.
func (r *Request) narrow(v verdict) bool {
	whole := r.Body
	rest, left := r.without(v, rootOf(whole), r.rootSubject())
	// Without any topic, Metadata still lists the brokers, and OffsetDelete still looks for the group.
	key := kmsg.Key(whole.Key())
	if !left && key != kmsg.Metadata && (key != kmsg.OffsetDelete || v(rootOf(whole), r.rootSubject()) != nil) {
		return false
	}
	r.Body = rest.Addr().Interface().(kmsg.Request)
	r.detours = append(r.detours, func() {
		r.Body = whole
		refusals := mirror(whole)
		r.stamp(refusals, v)
		r.reply.Body = overlay(rootOf(refusals), rootOf(r.reply.Body)).Addr().Interface().(kmsg.Response)
		r.sendReply()
	})
	return true
}

func (r *Request) sendRefusal(v verdict) {
	if r.reply.Body == nil {
		r.conn.hangUp() // the only way to tell a client that expects no reply
		return
	}
	r.stamp(r.reply.Body, v)
	switch resp := r.reply.Body.(type) {
	case *kmsg.FetchResponse:
		r.reportAgain(v, resp.SessionID)
		r.reply.dropRefusedRecords(resp)
	case *kmsg.ApiVersionsResponse:
		if own, _ := r.conn.proc.cluster.Versions(resp.Key()); resp.ErrorCode == code.UnsupportedVersion || resp.Version > own.Max {
			resp.Version = 0 // the one version that every client can read
		}
	}
	r.sendReply()
}

// stamp puts the errors into a response, and reports whether it had room for any.
func (r *Request) stamp(resp kmsg.Response, v verdict) (found bool) {
	r.eachRefused(resp, v, func(e entry, err *code.Error) {
		if resp.Key() == kmsg.Produce.Int16() {
			err = &code.Error{Code: err.Code} // Kafka gives no reason here
		}
		found = e.fail(err) || found
	})
	return found
}

// eachRefused visits the refused entries of the request or of a response to it, from the top down.
func (r *Request) eachRefused(message any, v verdict, visit func(entry, *code.Error)) {
	var walk func(entry, subject, *code.Error)
	walk = func(e entry, s subject, err *code.Error) {
		if err == nil {
			err = v(e, s)
		}
		if err != nil {
			visit(e, err)
		}
		for _, child := range e.children() {
			walk(child, r.subjectOf(child, s), err)
		}
	}
	walk(rootOf(message), r.rootSubject(), nil)
}

// reportAgain makes a fetch session list partitions in its next response, even if they have no news.
func (r *Request) reportAgain(v verdict, sessionID int32) {
	if session := r.conn.proc.fetchSessions[sessionID]; session != nil {
		for _, fp := range session.partitions {
			if v.refuses(r.fetchedSubject(fp)) {
				fp.sentHighWatermark = -1
			}
		}
	}
}

func (r Reply) dropRefusedRecords(resp *kmsg.FetchResponse) {
	records := r.Records
	for _, topic := range resp.Topics {
		for i, p := range topic.Partitions {
			if p.ErrorCode != code.None {
				records[i] = Records{}
			}
		}
		records = records[len(topic.Partitions):]
	}
}
