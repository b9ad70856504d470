package frontend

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

// Announce tells the observer that the request was sent.
func (conn *Conn) Announce(h *Held) {
	h.request.Conn = conn
	h.request.Observer = conn.observer.Sent(h.request)
	conn.hooked = append(conn.hooked, h.request)
}

func (h *Held) release() { h.request.Conn.hooked = withoutOne(h.request.Conn.hooked, h.request) }

// Answered notes the hook's answer, and whether the client is still there to get it.
func (h *Held) Answered(body kmsg.Response, awaited bool) {
	h.release()
	if !awaited {
		h.request.Conn.observer.Abandoned()
	}
	h.request.Observer.AnsweredByHook(body)
}

// PassOn submits what the hook has made of the request.
func (h *Held) PassOn(r *Request, awaited bool) {
	h.release()
	conn := h.request.Conn
	r.Conn = conn
	r.Observer = h.request.Observer.ReplacedByHook(r)
	if !awaited {
		conn.observer.Abandoned()
	}
	conn.carry(r)
}
