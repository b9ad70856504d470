package observe

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/protocol"
)

func (r *observedRequest) AnsweredByHook(body kmsg.Response) {
	r.countAnswer(protocol.Reply{Body: body})
	if resp, ok := body.(*kmsg.ProduceResponse); ok {
		if r.produce().Acks != 0 {
			r.settleWrites(codes{}.read(resp))
		}
		for i := range r.writes {
			r.writes[i].Feign()
		}
	}
}

func (r *observedRequest) ReplacedByHook(other *frontend.Request) frontend.RequestObserver {
	if r.writesAlike(other) {
		r.request = other
		for i := range r.writes {
			r.writes[i].Carry(wellFormed(other, i))
		}
		return r
	}
	r.conn.oweNoMore(r)
	for i := range r.writes {
		r.writes[i].Withdraw()
	}
	return r.conn.watch(other, r.tally)
}

// writesAlike reports whether another request has as many records for the same partitions, on the same terms.
func (r *observedRequest) writesAlike(other *frontend.Request) bool {
	a, ok := r.request.Body.(*kmsg.ProduceRequest)
	if !ok {
		return true
	}
	b := other.Body.(*kmsg.ProduceRequest)
	alike := a.Acks == b.Acks && slices.EqualFunc(a.Topics, b.Topics, func(a, b kmsg.ProduceRequestTopic) bool {
		return a.Topic == b.Topic && a.TopicID == b.TopicID &&
			slices.EqualFunc(a.Partitions, b.Partitions, func(a, b kmsg.ProduceRequestTopicPartition) bool {
				return a.Partition == b.Partition
			})
	})
	for i := range r.writes {
		alike = alike && r.writes[i].Fits(wellFormed(other, i))
	}
	return alike
}
