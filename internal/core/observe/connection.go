package observe

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/readers"
	"github.com/ksim/ksim/internal/requests"
	"github.com/ksim/ksim/internal/retries"
)

// observedConn is the client's end of a connection. The audit watches there, so that it sees what the client sees,
// whatever a link, a fault or a hook did on the way.
type observedConn struct {
	*Observer
	broker   int32
	account  *retries.Connection
	requests requests.Connection
	// line is nil until it does what a consumer does.
	line *readers.Line
	// owed holds the Produce requests whose answers the client waits for.
	owed []*observedRequest
}

// Connected begins to watch a connection.
func (o *Observer) Connected(broker int32) frontend.ConnObserver {
	return &observedConn{Observer: o, broker: broker, account: o.Ledger.Connect(broker),
		requests: o.Requests.Connect(broker)}
}

func (c *observedConn) Sent(request *frontend.Request) frontend.RequestObserver {
	return c.watch(request, c.requests.Sent(kmsg.Key(request.Body.Key()), request.ClientID))
}

func (c *observedConn) watch(request *frontend.Request, tally *requests.Tally) *observedRequest {
	r, renewed := request.Observer.(*observedRequest)
	if !renewed {
		r = new(observedRequest)
	}
	*r = observedRequest{
		conn: c, request: request, tally: tally, sent: c.Ledger.Order(c.account, 1), sentAt: c.env.Queue.Now(),
		writes: r.writes, handled: r.handled,
	}
	switch req := request.Body.(type) {
	case *kmsg.ProduceRequest:
		r.sendWrites(req)
	case *kmsg.EndTxnRequest:
		c.Ledger.EndAsked(req.ProducerID, req.Commit, r.sent)
	default:
		r.auditConsumer()
	}
	return r
}

func (c *observedConn) Abandoned() {
	for _, r := range c.owed {
		for i := range r.writes {
			r.writes[i].Abandon()
		}
	}
	c.owed = nil
}

func (c *observedConn) LeftUnread() { c.Ledger.Unread(c.broker) }

func (c *observedConn) Closed(byClient bool) {
	if byClient {
		c.account.Leave()
	}
	c.Ledger.Disconnect(c.account)
	c.requests.Close()
}

func (c *observedConn) Ended(unread bool) { c.Ledger.Ended(c.account, unread) }

func (c *observedConn) oweNoMore(r *observedRequest) {
	if i := slices.Index(c.owed, r); i >= 0 {
		c.owed = slices.Delete(c.owed, i, i+1)
	}
}
