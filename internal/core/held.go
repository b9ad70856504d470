package core

import (
	"bytes"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Held is a request that has left its client, and that a hook has before the broker. The audit goes
// by the client's end of a connection, so it must know of it meanwhile.
type Held struct{ request *Request }

// NewHeld copies a Produce's records, which the hook may change. Like NewRequest, it needs no cluster.
func NewHeld(body kmsg.Request, clientID string) *Held {
	if produce, ok := body.(*kmsg.ProduceRequest); ok {
		own := *produce
		own.Topics = slices.Clone(own.Topics)
		for i := range own.Topics {
			partitions := slices.Clone(own.Topics[i].Partitions)
			for j := range partitions {
				partitions[j].Records = bytes.Clone(partitions[j].Records)
			}
			own.Topics[i].Partitions = partitions
		}
		body = &own
	}
	return &Held{NewRequest(body, clientID)}
}

// Announce tells the audit that the request was sent.
func (conn *Conn) Announce(h *Held) {
	h.request.conn = conn
	h.request.auditSent()
}

// Answered notes the hook's answer, and whether the client is still there to get it.
func (h *Held) Answered(body kmsg.Response, awaited bool) {
	r := h.request
	if !awaited {
		r.conn.abandonWrites()
	}
	if resp, ok := body.(*kmsg.ProduceResponse); ok {
		if r.Body.(*kmsg.ProduceRequest).Acks != 0 {
			r.auditProduce(resp)
		}
		for i := range r.writes {
			r.writes[i].Feign()
		}
	}
}

// PassOn submits what the hook has made of the request.
func (h *Held) PassOn(r *Request, awaited bool) {
	old, conn := h.request, h.request.conn
	if r.conn = conn; old.writesAlike(r) {
		r.writes, r.sent = old.writes, old.sent
		for i := range r.writes {
			r.writes[i].Carry(r.wellFormed(i))
		}
		if i := slices.Index(conn.owed, old); i >= 0 {
			conn.owed[i] = r
		}
	} else {
		conn.oweNoMore(old)
		for i := range old.writes {
			old.writes[i].Withdraw()
		}
		r.auditSent()
	}
	if !awaited {
		conn.abandonWrites()
	}
	conn.carry(r)
}

// writesAlike reports whether another request has as many records for the same partitions, on the same terms.
func (r *Request) writesAlike(other *Request) bool {
	a, ok := r.Body.(*kmsg.ProduceRequest)
	if !ok {
		return true
	}
	b := other.Body.(*kmsg.ProduceRequest)
	alike := a.Acks == b.Acks && slices.EqualFunc(a.Topics, b.Topics, func(a, b kmsg.ProduceRequestTopic) bool {
		return a.Topic == b.Topic && a.TopicID == b.TopicID &&
			slices.EqualFunc(a.Partitions, b.Partitions, func(a, b kmsg.ProduceRequestTopicPartition) bool { return a.Partition == b.Partition })
	})
	for i := range r.writes {
		alike = alike && r.writes[i].Fits(other.wellFormed(i))
	}
	return alike
}
