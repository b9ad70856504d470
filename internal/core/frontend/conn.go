package frontend

import (
	"slices"
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/core/network"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
)

// Peer is the client's end of a connection. It is called from within the cluster, and must not block.
type Peer interface {
	// Deliver hands over the reply to the oldest unanswered request. With acks=0 its Body is nil.
	Deliver(protocol.Reply)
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
//
// Invariant: replies reach the client in the order of its requests, and none after one that was lost.
type Conn struct {
	Client
	id       int
	frontend *Frontend
	Proc     *node.Process
	peer     Peer
	observer ConnObserver

	// SoftwareName and SoftwareVersion are what the client said in ApiVersions, if anything.
	SoftwareName, SoftwareVersion string

	// guarded says that ACLs bind the client. user is empty until it has authenticated.
	guarded    bool
	user       string
	delegated  bool       // it showed a delegation token
	sessionEnd clock.Time // on the client's clock

	backlog []*Request
	current *Request
	// hooked holds the requests that hooks have neither answered nor passed on.
	hooked []*Request
	// muted says that the broker takes no request from it, because of a quota.
	muted      bool
	mutedUntil clock.Time
	// closed: the broker has closed it. gone: the client is no longer there to be told anything.
	closed, gone bool
	// stranded says that a link lost a request or a reply. The connection is reset when it is mended.
	stranded bool
	parting

	missed missedTopics
	// closers run when the broker is through with it.
	closers []closer

	lastActive clock.Time // on the client's clock
	idle       *clock.Timer
}

// Timers returns the queue for timers that punish this client's silence.
func (conn *Conn) Timers() *clock.Queue {
	if conn.Simulated {
		return conn.Proc.Queue
	}
	return &conn.Proc.Env.ClientQueue
}

func (conn *Conn) closeIfIdle() {
	limit := conn.Proc.Setting("connections.max.idle.ms").Millis()
	switch {
	case limit <= 0:
	case conn.current != nil:
		conn.idle.Reset(limit)
	case conn.Timers().Now()-conn.lastActive < limit:
		conn.idle.ResetAt(conn.lastActive + limit)
	default:
		conn.HangUp()
	}
}

// Submit sends a request to the broker.
func (conn *Conn) Submit(r *Request) {
	r.Conn = conn
	r.Observer = conn.observer.Sent(r)
	conn.carry(r)
}

func (conn *Conn) carry(r *Request) {
	r.inbound = network.Envelope{To: &conn.Proc.Inbox, Message: (*requestMessage)(r)}
	conn.Proc.FromClients.Out.Send(&r.inbound)
}

type requestMessage Request

func (conn *Conn) strand() {
	conn.stranded = true
	conn.observer.Abandoned()
}

func (m *requestMessage) Lost() { m.Conn.strand() }

func (m *requestMessage) Arrive() {
	conn := m.Conn
	if conn.closed || conn.stranded {
		return
	}
	if conn.gone {
		conn.linger()
	}
	if conn.current != nil || len(conn.backlog) > 0 || conn.muted {
		conn.backlog = append(conn.backlog, (*Request)(m))
		conn.noteMutedWrite()
	} else {
		conn.begin((*Request)(m))
	}
}

func (conn *Conn) begin(r *Request) {
	conn.current = r
	stages[0].request(r)
}

// finish sends the reply to the current request, and turns to the next.
func (conn *Conn) finish(r *Request) {
	conn.current, conn.lastActive = nil, conn.Timers().Now()
	r.outbound = network.Envelope{Message: (*replyMessage)(r)}
	if r.reply.Body == nil {
		conn.Proc.Queue.Post(&r.outbound) // nothing crosses the network
	} else {
		conn.Proc.FromClients.Back.Send(&r.outbound)
	}
	if conn.gone {
		conn.answeredNobody(r)
	}
	if len(conn.backlog) > 0 {
		conn.Proc.Post(conn.beginNext)
	}
}

func (conn *Conn) beginNext() {
	if conn.current == nil && len(conn.backlog) > 0 && !conn.muted {
		r := conn.backlog[0]
		conn.backlog = conn.backlog[1:]
		conn.begin(r)
	}
}

func (conn *Conn) mute(d time.Duration) {
	conn.muted, conn.mutedUntil = true, conn.Proc.Queue.Now()+d
	conn.noteMutedWrite()
	conn.Proc.Queue.After(&conn.Proc.Scope, d, func() {
		conn.muted = false
		conn.beginNext()
	})
}

// noteMutedWrite keeps the cluster from counting as settled while the last request in a muted connection is a write
// with acks=0, whose verdict is undecided until it is stored.
func (conn *Conn) noteMutedWrite() {
	if last := len(conn.backlog) - 1; conn.muted && last >= 0 {
		if protocol.IsSilent(conn.backlog[last].Body) {
			conn.Proc.Env.NoteChangeAt(conn.mutedUntil)
		}
	}
}

type replyMessage Request

func (m *replyMessage) Lost() { m.Conn.strand() }

func (m *replyMessage) Arrive() {
	if conn := m.Conn; conn.CanDeliver() {
		m.Observer.Delivered(m.reply)
		m.delivered = true
		conn.peer.Deliver(m.reply)
	}
}

// Open reports whether neither end has closed the connection.
func (conn *Conn) Open() bool { return !conn.closed && !conn.gone }

// CanDeliver reports whether a reply could still reach the client.
func (conn *Conn) CanDeliver() bool { return !conn.gone && !conn.stranded }

// LeftUnread says that the client was still writing with acks=0 when the shell stopped reading.
func (conn *Conn) LeftUnread() { conn.observer.LeftUnread() }

// HangUp is the broker closing the connection, behind the replies that it has sent.
func (conn *Conn) HangUp() {
	if conn.closed {
		return
	}
	if conn.closed = true; !conn.gone {
		conn.forget()
	}
	conn.end()
	tell := func() {
		if !conn.gone {
			conn.gone = true
			conn.observer.Abandoned()
			conn.peer.Disconnect()
		}
	}
	news := network.Letter{OnArrival: tell, OnLoss: func() { conn.Proc.Queue.Post(clock.Func(tell)) }}
	conn.Proc.FromClients.Back.Send(&network.Envelope{Message: news})
}

func (conn *Conn) forget() {
	conn.observer.Closed(!conn.closed)
	if conn.Simulated {
		conn.Ended(false) // it has no socket in which answers could wait
	}
	connectionsOf(conn.Proc).remove(conn)
	conn.idle.Stop()
}

// end drops the requests that are left, and does what was to be done at the close.
func (conn *Conn) end() {
	if all := connectionsOf(conn.Proc); conn.lingers {
		conn.lingers, all.lingering = false, withoutOne(all.lingering, conn)
	}
	if conn.current != nil {
		conn.current.waiter.Cancel()
	}
	conn.current, conn.backlog = nil, nil
	for _, c := range conn.closers {
		c.run()
	}
	conn.closers = nil
}

type closer struct {
	key any
	run func()
}

// WhenClosed has work done when the broker is through with the connection, once for each key. That may be at once.
func (conn *Conn) WhenClosed(key any, run func()) {
	if !conn.Open() && !conn.lingers {
		run()
	} else if !slices.ContainsFunc(conn.closers, func(c closer) bool { return c.key == key }) {
		conn.closers = append(conn.closers, closer{key, run})
	}
}
