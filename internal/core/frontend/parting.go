package frontend

import (
	"slices"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/core/protocol"
)

// parting is the state of a connection that its client has closed.
//
// Kafka comes to the end of a connection only after the requests in it, unless it fails to send an answer first. The
// first write to a closed socket succeeds, and provokes a reset. One that is made after the reset has come back fails.
type parting struct {
	// lingers says that the broker still has requests of it.
	lingers bool
	// resets says that a reset reaches the broker at resetAt.
	resets  bool
	resetAt clock.Time
}

// Close is the client hanging up. What it has sent still takes effect, as far as the broker reads it.
func (conn *Conn) Close() {
	conn.gone = true
	conn.observer.Abandoned()
	conn.forget()
	// A last request that only waits for its answer can be dropped, since nobody could tell.
	if len(conn.backlog) > 0 || conn.current != nil && protocol.IsSilent(conn.current.Body) {
		conn.linger()
	} else {
		conn.end()
	}
}

// Ended says, after Close, whether the client has left answers unread. Its host has then reset the connection.
func (conn *Conn) Ended(unread bool) {
	if conn.observer.Ended(unread); unread {
		conn.resets, conn.resetAt = true, conn.Proc.Queue.Now()
	}
}

func (conn *Conn) linger() {
	if all := connectionsOf(conn.Proc); !conn.lingers {
		conn.lingers, all.lingering = true, append(all.lingering, conn)
	}
}

// answeredNobody follows each request that is finished after its client has gone.
func (conn *Conn) answeredNobody(r *Request) {
	if r.reply.Body != nil {
		conn.writeToNobody()
	}
	if slices.ContainsFunc(r.reply.Records, func(read protocol.Records) bool { return len(read.Batches) > 0 }) {
		conn.writeToNobody() // Kafka sends them straight from their file
	}
	if conn.closed || len(conn.backlog) == 0 {
		conn.end()
	}
}

func (conn *Conn) writeToNobody() {
	if route, now := conn.Proc.FromClients, conn.Proc.Queue.Now(); conn.resets {
		conn.closed = now >= conn.resetAt
	} else if route.Open() {
		conn.resets, conn.resetAt = true, now+route.RoundTrip()
	}
}
