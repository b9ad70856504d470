package core

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

// belongsToTopics reports whether clients look for a code on topics and partitions, in a response
// that could also carry it as a whole.
func belongsToTopics(key kmsg.Key, refusal int16) bool {
	switch key {
	case kmsg.Fetch:
		return refusal != code.FetchSessionIDNotFound && refusal != code.InvalidFetchSessionEpoch && refusal != code.FetchSessionTopicIDError
	case kmsg.Metadata:
		return refusal != code.RebootstrapRequired
	case kmsg.OffsetFetch:
		return refusal == code.UnstableOffsetCommit || refusal == code.UnknownTopicOrPartition || refusal == code.UnknownTopicID || refusal == code.TopicAuthorizationFailed
	}
	return false
}

// refuse answers with the error where the fault aims, and has the rest of the request served.
func (in *injection) refuse(r *Request, proceed func()) {
	t := in.target
	if in.key != kmsg.Fetch && in.key != kmsg.Metadata && !r.stamp(mirror(r.Body), t, in.code) {
		t = target{} // the response has no result of its own for what is aimed at
	}
	if !slices.ContainsFunc(r.subjects(), func(s subject) bool { return !t.covers(s) }) {
		proceed = r.handle // a later fault would spend a hit on what the client never sees
	}
	r.detours = append(r.detours, func() { r.sendRefusal(t, in.code) })

	switch req := r.Body.(type) {
	case *kmsg.FetchRequest:
		r.reportAgain(t, req.SessionID)
		if !in.AfterApply {
			req.MaxWaitMillis = 0 // an error ends the wait
		}
	case *kmsg.ProduceRequest:
		if !in.AfterApply {
			r.refuseBatches(req, t, in.code)
		}
	default:
		if !in.AfterApply && !r.narrow(t) {
			r.answer(mirror(r.Body))
			return
		}
	}
	proceed()
}

// refuseBatches marks batches as unfit to append. The handler then refuses them as it does any other:
// with leader hints, in the trace and in the audit.
func (r *Request) refuseBatches(req *kmsg.ProduceRequest, t target, refusal int16) {
	batches := r.batches
	for _, topic := range req.Topics {
		name := r.topicName(topic.Topic, topic.TopicID)
		for i, p := range topic.Partitions {
			if t.covers(subject{topic: name, inTopic: true, partition: p.Partition}) {
				batches[i].Framing = &code.Error{Code: refusal}
			}
		}
		batches = batches[len(topic.Partitions):]
	}
}

// narrow hides what the target covers from the handler, and reports whether it has anything to do.
func (r *Request) narrow(t target) bool {
	whole := r.Body
	rest, left := r.without(t, rootOf(whole), r.rootSubject())
	if !left && whole.Key() != kmsg.Metadata.Int16() { // Metadata lists the brokers in any case
		return false
	}
	r.Body = rest.Addr().Interface().(kmsg.Request)
	r.detours = append(r.detours, func() {
		r.Body = whole
		r.reply.Body = overlay(rootOf(mirror(whole)), rootOf(r.reply.Body)).Addr().Interface().(kmsg.Response)
		r.sendReply()
	})
	return true
}

func (r *Request) sendRefusal(t target, refusal int16) {
	if r.reply.Body == nil {
		r.conn.hangUp() // the only way to tell a client that expects no reply
		return
	}
	r.stamp(r.reply.Body, t, refusal)
	switch resp := r.reply.Body.(type) {
	case *kmsg.FetchResponse:
		r.reportAgain(t, resp.SessionID)
		r.reply.dropRefusedRecords(resp)
	case *kmsg.ApiVersionsResponse:
		if refusal == code.UnsupportedVersion || resp.Version > apis[kmsg.ApiVersions].max {
			resp.Version = 0 // the one version that every client can read
		}
	}
	r.sendReply()
}

// stamp puts the error in each result that the target covers, and reports whether there was one.
func (r *Request) stamp(resp kmsg.Response, t target, refusal int16) (found bool) {
	var walk func(entry, subject)
	walk = func(e entry, s subject) {
		if t.covers(s) && e.field("ErrorCode").IsValid() {
			e.fail(refusal)
			found = true
		}
		for _, child := range e.children() {
			walk(child, r.subjectOf(child, s))
		}
	}
	walk(rootOf(resp), r.rootSubject())
	return found
}

// reportAgain makes a fetch session list partitions in its next response, even if they have no news.
func (r *Request) reportAgain(t target, sessionID int32) {
	if session := r.conn.proc.fetchSessions[sessionID]; session != nil {
		for _, fp := range session.partitions {
			if t.covers(r.fetchedSubject(fp)) {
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
