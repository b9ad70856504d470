package simclient

import (
	"cmp"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
)

// longestQueue limits how many requests pile up on a silent broker.
const longestQueue = 6

// link is a client's connection to one broker, and the attempts to get one.
type link struct {
	client *client
	broker int32
	// reserved keeps it for a coordinator's requests, which must not queue behind a waiting fetch.
	reserved bool

	conn      core.Line // nil while there is none
	calls     []call
	reconnect backoff
}

// call is a request that awaits its reply.
type call struct {
	deadline clock.Time
	recipient
}

// recipient gets a reply, or NETWORK_EXCEPTION or REQUEST_TIMED_OUT if none will come.
type recipient interface {
	receive(reply core.Reply, failure int16)
}

type onReply func(reply core.Reply, failure int16)

func (f onReply) receive(reply core.Reply, failure int16) { f(reply, failure) }

type onResponse[R kmsg.Response] func(response R, failure int16)

func (f onResponse[R]) receive(reply core.Reply, failure int16) {
	response, _ := reply.Body.(R)
	f(response, failure)
}

func (c *client) linkTo(broker int32, reserved bool) *link {
	for _, l := range c.links {
		if l.broker == broker && l.reserved == reserved {
			return l
		}
	}
	l := &link{client: c, broker: broker, reserved: reserved}
	c.links = append(c.links, l)
	return l
}

// anyLink returns a connection for a request that any broker can answer, or nil. It prefers one that
// is idle, then a new one to the broker that failed longest ago, then the one least likely to hang.
func (c *client) anyLink() *link {
	closed := make([]*link, 0, 8)
	var busy *link
	for i := range c.brokers {
		l := c.linkTo(c.brokers[(c.rotation+i)%len(c.brokers)], false)
		switch {
		case l.conn == nil:
			closed = append(closed, l)
		case len(l.calls) == 0:
			c.rotation += i + 1
			return l
		case len(l.calls) < longestQueue && (busy == nil || l.calls[0].deadline > busy.calls[0].deadline):
			busy = l
		}
	}
	slices.SortStableFunc(closed, func(a, b *link) int { return cmp.Compare(a.reconnect.until, b.reconnect.until) })
	if i := slices.IndexFunc(closed, (*link).open); i >= 0 {
		return closed[i]
	}
	if bootstrap := c.cluster.BrokerIDs(); !slices.Equal(c.brokers, bootstrap) {
		c.brokers = bootstrap
		return c.anyLink()
	}
	if busy == nil {
		c.addresses.rebootstrap()
	}
	return busy
}

// open connects if need be, and reports whether requests can be sent.
func (l *link) open() bool {
	c := l.client
	if l.conn != nil || !c.reached(l.reconnect.until) {
		return l.conn != nil
	}
	if c.addresses.leadsTo(l.broker) {
		if conn, err := c.cluster.Dial(l.broker, l); err == nil {
			l.conn = conn
			return true
		}
	}
	l.reconnect.fail(c.now(), reconnectBackoff)
	c.wakeAt(l.reconnect.until)
	return false
}

// send submits a request. A nil recipient expects no reply.
func (l *link) send(request kmsg.Request, timeout time.Duration, to recipient, parcels ...*core.Parcel) {
	if to != nil {
		l.calls = append(l.calls, call{l.client.now() + timeout, to})
	}
	served, _ := l.client.cluster.Versions(l.broker, request.Key())
	request.SetVersion(min(request.GetVersion(), served.Max))
	r := core.NewRequest(request, l.client.id)
	r.Origin, r.Parcels = l.client.origin, parcels
	l.conn.Submit(r)
}

// ask is send for a reply without records. The response is nil if there is a failure.
func ask[R kmsg.Response](l *link, request kmsg.Request, done func(response R, failure int16)) {
	askWithin(l, l.client.requestTimeout, request, done)
}

func askWithin[R kmsg.Response](l *link, timeout time.Duration, request kmsg.Request, done func(R, int16)) {
	l.send(request, timeout, onResponse[R](done))
}

// Deliver implements core.Peer.
func (l *link) Deliver(reply core.Reply) {
	if reply.Body == nil {
		return
	}
	oldest := l.calls[0]
	l.calls, l.reconnect = slices.Delete(l.calls, 0, 1), backoff{}
	oldest.receive(reply, code.None)
	l.client.wake()
}

// Disconnect implements core.Peer.
func (l *link) Disconnect() {
	l.conn = nil
	l.fail(code.NetworkException)
}

// expire gives up the whole connection when its oldest request is overdue.
func (l *link) expire() {
	if len(l.calls) > 0 && l.calls[0].deadline <= l.client.now() {
		l.fail(code.RequestTimedOut)
	}
}

func (l *link) fail(failure int16) {
	calls := l.calls
	l.close()
	l.reconnect.fail(l.client.now(), reconnectBackoff)
	l.client.stale = true
	for _, call := range calls {
		call.receive(core.Reply{}, failure)
	}
	l.client.wake()
}

func (l *link) close() {
	if l.conn != nil {
		l.conn.Close()
	}
	l.conn, l.calls = nil, nil
}
