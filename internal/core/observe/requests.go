package observe

import (
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/requests"
)

// countAnswer tells the account of requests what has reached the client.
func (r *observedRequest) countAnswer(reply protocol.Reply) {
	env := r.conn.env
	x := requests.Exchange{
		Client: r.request.ClientID, Request: r.request.Body, Response: reply.Body, Simulated: r.request.Conn.Simulated,
		At: env.Queue.Now(), Lived: env.ClientQueue.Now(), Frozen: env.FrozenClock, Sent: r.sentAt,
	}
	for i, records := range reply.Records {
		if n := len(records.Batches); n > 0 {
			x.Records = x.Records.With(int64(i)).With(records.Batches[n-1].Last)
		} else if len(records.Tail) > 0 {
			x.Records = x.Records.With(int64(i))
		}
	}
	if storm := r.conn.requests.Answered(r.tally, &x); storm != "" {
		r.conn.Remark(r.conn.broker, storm)
	}
}
