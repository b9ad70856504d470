package core

import (
	"errors"
	"slices"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/ledger"
)

// Peer is the client's end of a connection. It is called from within the cluster, and must not block.
type Peer interface {
	// Deliver hands over the reply to the oldest unanswered request. With acks=0 its Body is nil.
	Deliver(Reply)
	// Disconnect says that the broker closed the connection. Nothing is delivered after it.
	Disconnect()
}

// Client describes who connects.
type Client struct {
	// Host is the client's address without its port.
	Host string
	// Listener is the position of the listener in each broker's endpoints.
	Listener int
	// Simulated clients live in cluster time, so skipped time passes for them too.
	Simulated bool
}

// Conn is a client's connection to a broker. Like Kafka, the broker handles one of its requests at a
// time: one that waits blocks all behind it.
type Conn struct {
	Client
	id   int
	proc *process
	peer Peer
	// account is the audit's.
	account *ledger.Connection

	// guarded says that ACLs bind the client. principal is empty until it has authenticated.
	guarded    bool
	principal  string
	sessionEnd clock.Time // on the client's clock

	backlog []*Request
	current *Request
	// owed holds the Produce requests whose answers the client waits for.
	owed []*Request
	// closed: the broker has closed it. gone: the client is no longer there to be told anything.
	closed, gone bool
	// stranded says that a link lost a request or a reply. The connection is reset when it is mended.
	stranded bool

	missed missedTopics

	lastActive clock.Time // on the client's clock
	idle       *clock.Timer
}

var errRefused = errors.New("the broker refuses connections")

// Accepts reports whether a broker takes connections.
func (c *Cluster) Accepts(broker int32) bool { return c.serving(broker) != nil }

// Connect opens a connection, or fails as a refused one does.
func (c *Cluster) Connect(broker int32, client Client, peer Peer) (*Conn, error) {
	p := c.serving(broker)
	if p == nil {
		return nil, errRefused
	}
	c.connCount++
	conn := &Conn{Client: client, id: c.connCount, proc: p, peer: peer, account: c.ledger.Connect(broker)}
	p.conns = append(p.conns, conn)
	if !client.Simulated {
		conn.guarded = p.hasAuthorizer()
		c.realClients = true
		conn.lastActive = c.clientQueue.Now()
		conn.idle = c.clientQueue.NewTimer(&p.scope, conn.closeIfIdle)
		conn.closeIfIdle()
	}
	return conn, nil
}

// timers returns the queue for timers that punish this client's silence.
func (conn *Conn) timers() *clock.Queue {
	if conn.Simulated {
		return conn.proc.queue
	}
	return &conn.proc.cluster.clientQueue
}

func (conn *Conn) closeIfIdle() {
	limit := conn.proc.setting("connections.max.idle.ms").Millis()
	switch {
	case limit <= 0:
	case conn.current != nil:
		conn.idle.Reset(limit)
	case conn.timers().Now()-conn.lastActive < limit:
		conn.idle.ResetAt(conn.lastActive + limit)
	default:
		conn.hangUp()
	}
}

// Submit sends a request to the broker.
func (conn *Conn) Submit(r *Request) {
	r.conn = conn
	r.auditSent()
	conn.carry(r)
}

func (conn *Conn) carry(r *Request) {
	r.inbound = envelope{conn.proc, (*requestMessage)(r)}
	conn.proc.fromClients.out.send(&r.inbound)
}

type requestMessage Request

func (conn *Conn) strand() {
	conn.stranded = true
	conn.abandonWrites()
}

func (m *requestMessage) lost() { m.conn.strand() }

func (m *requestMessage) arrive() {
	conn := m.conn
	switch {
	case conn.closed || conn.stranded:
	case conn.current != nil || len(conn.backlog) > 0:
		conn.backlog = append(conn.backlog, (*Request)(m))
	default:
		conn.begin((*Request)(m))
	}
}

func (conn *Conn) begin(r *Request) {
	conn.current = r
	r.dispatch()
}

// finish sends the reply to the current request, and turns to the next.
func (conn *Conn) finish(r *Request) {
	if conn.current != r {
		return
	}
	conn.current, conn.lastActive = nil, conn.timers().Now()
	r.outbound = envelope{message: (*replyMessage)(r)}
	if r.reply.Body == nil {
		conn.proc.queue.Post(&r.outbound) // nothing crosses the network
	} else {
		conn.proc.fromClients.back.send(&r.outbound)
	}
	if len(conn.backlog) > 0 {
		conn.proc.post(conn.beginNext)
	}
}

func (conn *Conn) beginNext() {
	if conn.current == nil && len(conn.backlog) > 0 {
		r := conn.backlog[0]
		conn.backlog = conn.backlog[1:]
		conn.begin(r)
	}
}

type replyMessage Request

func (m *replyMessage) lost() { m.conn.strand() }

func (m *replyMessage) arrive() {
	if conn := m.conn; !conn.gone && !conn.stranded {
		if m.onDelivered != nil {
			m.onDelivered()
		}
		(*Request)(m).auditDelivered()
		conn.peer.Deliver(m.reply)
	}
}

// Close is the client hanging up. A request that is already on its way still takes effect.
func (conn *Conn) Close() {
	conn.gone = true
	conn.abandonWrites()
	conn.forget()
}

// hangUp is the broker closing the connection, behind the replies that it has sent.
func (conn *Conn) hangUp() {
	if conn.closed {
		return
	}
	conn.closed = true
	conn.forget()
	tell := func() {
		if !conn.gone {
			conn.gone = true
			conn.abandonWrites()
			conn.peer.Disconnect()
		}
	}
	conn.proc.fromClients.back.send(&envelope{message: letter{onArrival: tell, onLoss: func() { conn.proc.queue.Post(clock.Func(tell)) }}})
}

func (conn *Conn) forget() {
	p := conn.proc
	p.cluster.ledger.Disconnect(conn.account)
	if i, open := slices.BinarySearchFunc(p.conns, conn.id, func(c *Conn, id int) int { return c.id - id }); open {
		p.conns = slices.Delete(p.conns, i, i+1)
	}
	conn.idle.Stop()
	if conn.current != nil {
		conn.current.waiter.cancel()
	}
	conn.current, conn.backlog = nil, nil
}

// connections returns the open connections, oldest first.
func (p *process) connections() []*Conn { return slices.Clone(p.conns) }

func (p *process) disconnect(match func(*Conn) bool) {
	if !slices.ContainsFunc(p.conns, match) {
		return
	}
	for _, conn := range p.connections() {
		if match(conn) {
			conn.hangUp()
		}
	}
}

func (p *process) disconnectAll() { p.disconnect(func(*Conn) bool { return true }) }
