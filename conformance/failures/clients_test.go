package failures

import (
	"context"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/workload"
)

// clients runs the simulated clients of scripts in real time, over connections to a target.
// They run only while the lab sleeps or waits for them.
type clients struct {
	// Cluster stays idle. It supplies the broker ids and the request versions.
	*core.Cluster
	lab      *lab
	began    time.Time
	queue    clock.Queue
	arrivals chan func()
	lines    []*line
	proxy    proxy
	// fatal holds the errors of writes that a client may not retry.
	fatal []string
}

func newClients(l *lab) *clients {
	idle := must(core.New(core.Options{Brokers: len(allBrokers), KafkaVersion: l.release[:3]}))
	return &clients{Cluster: idle, lab: l, began: time.Now(), arrivals: make(chan func(), 1024)}
}

func (c *clients) Now() clock.Time     { return c.queue.Now() }
func (c *clients) Date() time.Time     { return c.began.Add(c.Now()) }
func (c *clients) Queue() *clock.Queue { return &c.queue }

func (c *clients) catchUp() { c.queue.AdvanceTo(time.Since(c.began)) }

func (c *clients) sleep(d time.Duration) { c.SkipUntil(d, func() bool { return false }) }

func (c *clients) SkipUntil(limit time.Duration, done func() bool) bool {
	deadline := time.Since(c.began) + limit
	for c.catchUp(); !done(); c.catchUp() {
		if c.Now() >= deadline {
			return false
		}
		select {
		case arrive := <-c.arrivals:
			c.catchUp()
			arrive()
		case <-time.After(min(c.queue.Next(), deadline) - c.Now()):
		}
	}
	return true
}

func (c *clients) close() {
	for _, l := range c.lines {
		l.Close()
	}
}

// host is the steps.Redirecting of clients.
type host struct {
	*steps.Offline
	clients *clients
}

func (h host) Destination() workload.Destination { return h.clients }

func (h host) Do(f func(*core.Cluster) error) error {
	h.clients.catchUp()
	defer h.clients.catchUp()
	return f(h.Cluster)
}

func (h host) Await(_ context.Context, limit time.Duration, done func(*core.Cluster) bool) (bool, error) {
	return h.clients.SkipUntil(limit+grace, func() bool { return done(h.Cluster) }), nil
}

// line is one connection of a simulated client.
type line struct {
	clients  *clients
	broker   int32
	conn     net.Conn
	peer     core.Peer
	outbox   chan []byte
	awaiting []*exchange
	closed   bool
}

type exchange struct {
	request  kmsg.Request
	response kmsg.Response
	fate     fate
}

func (c *clients) Dial(broker int32, peer core.Peer) (core.Line, error) {
	conn, err := c.lab.target.dial(broker)
	if err != nil {
		return nil, err
	}
	l := &line{clients: c, broker: broker, conn: conn, peer: peer, outbox: make(chan []byte, 1024)}
	c.lines = append(c.lines, l)
	go l.write()
	go l.read()
	return l, nil
}

func (l *line) write() {
	defer l.conn.Close()
	for frame := range l.outbox {
		l.conn.Write(frame) // read reports a connection that has failed
	}
}

func (l *line) read() {
	for {
		frame, err := readFrame(l.conn)
		if err != nil {
			l.clients.arrivals <- func() { l.travel(l.hangUp) }
			return
		}
		l.clients.arrivals <- func() { l.travel(func() { l.receive(frame) }) }
	}
}

// travel runs f after the proxy's latency, unless the line has closed by then.
func (l *line) travel(f func()) {
	l.clients.queue.After(nil, l.clients.proxy.latency[l.broker], func() {
		if !l.closed {
			f()
		}
	})
}

func (l *line) Submit(r *core.Request) {
	frame, e := encodeRequest(r.Body, r.ClientID), &exchange{request: r.Body, fate: l.clients.proxy.fateOf(r.Body)}
	if isAnswered(r.Body) {
		l.awaiting = append(l.awaiting, e)
	} else {
		l.clients.account(r.Body.(*kmsg.ProduceRequest), nil)
	}
	l.travel(func() {
		switch {
		case e.fate.dropRequest:
			l.hangUp()
		case e.fate.refusal != code.None:
			e.response = refuse(r.Body.(*kmsg.ProduceRequest), e.fate.refusal)
			l.travel(l.deliver)
		default:
			l.outbox <- frame
		}
	})
}

func (l *line) receive(frame []byte) {
	e := l.awaiting[slices.IndexFunc(l.awaiting, func(e *exchange) bool { return e.response == nil })]
	e.response = must(decodeResponse(frame, e.request))
	l.deliver()
}

func (l *line) deliver() {
	for !l.closed && len(l.awaiting) > 0 && l.awaiting[0].response != nil && !l.awaiting[0].fate.hold {
		e := l.awaiting[0]
		if l.awaiting = l.awaiting[1:]; e.fate.dropResponse {
			l.hangUp()
			return
		}
		reply := core.Reply{Body: e.response}
		switch response := e.response.(type) {
		case *kmsg.ProduceResponse:
			l.clients.account(e.request.(*kmsg.ProduceRequest), produceAnswers(response))
		case *kmsg.FetchResponse:
			for _, t := range response.Topics {
				for _, p := range t.Partitions {
					reply.Records = append(reply.Records, core.Records{Batches: batch.Split(p.RecordBatches)})
				}
			}
		}
		l.peer.Deliver(reply)
	}
}

func (l *line) hangUp() {
	l.Close()
	l.peer.Disconnect()
}

func (l *line) Close() {
	if !l.closed {
		l.closed, l.awaiting = true, nil
		close(l.outbox)
	}
}

// account notes the records that a producer takes for written. With acks=0 there are no answers, and that is all.
func (c *clients) account(request *kmsg.ProduceRequest, got answers) {
	for _, t := range request.Topics {
		for _, sent := range t.Partitions {
			p := partition{t.Topic, sent.Partition}
			switch refusal := got[p].refusal; {
			case refusal == code.None:
				c.lab.acknowledged[p] = append(c.lab.acknowledged[p], decode(sent.Records)...)
			case refusal != code.ConcurrentTransactions && !kerr.IsRetriable(kerr.ErrorForCode(refusal)):
				c.fatal = append(c.fatal, code.Name(refusal))
			}
		}
	}
}

// unansweredWrites counts the Produce requests that clients are waiting on.
func (c *clients) unansweredWrites() (n int) {
	for _, l := range c.lines {
		for _, e := range l.awaiting {
			if e.request.Key() == kmsg.Produce.Int16() {
				n++
			}
		}
	}
	return n
}
