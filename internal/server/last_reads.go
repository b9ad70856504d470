package server

import (
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/ksim/ksim/internal/core"
)

const (
	// lastPause is how long a dismissed client may pause between writes, and lastWords how long it may go on.
	lastPause = 2 * time.Millisecond
	lastWords = 20 * time.Millisecond
)

// lastReads is the connection's stream. A client that does not read learns of the broker's hang-up
// only from the reset that its next write provokes, and takes that write for sent. So the audit must
// get it, however late it comes.
type lastReads struct {
	*conn
	hungUp bool
	// until is zero before the client has written to the closed connection.
	until time.Time
}

func (r *lastReads) Read(p []byte) (int, error) {
	r.reading.Store(true)
	defer r.reading.Store(false)
	if !r.hungUp {
		n, err := r.stream.Read(p)
		if n > 0 || !errors.Is(err, os.ErrDeadlineExceeded) || !r.dismissed.Load() {
			return n, err
		}
		r.hungUp = true
	}
	socket, buffers := r.socket.(*net.TCPConn)
	switch {
	case !r.until.IsZero():
	case !buffers && !r.produces.Load():
		return 0, io.EOF
	case !buffers: // a write to a pipe fails once that is closed
		r.until = time.Now().Add(lastWords)
	default:
		r.outbox.drain()
		_ = errors.Join(socket.CloseWrite(), socket.SetReadDeadline(time.Time{})) // the read tells
		n, err := r.stream.Read(p)
		r.until = time.Now().Add(lastWords)
		return n, err
	}
	for time.Now().Before(r.until) {
		_ = r.socket.SetReadDeadline(time.Now().Add(lastPause))
		n, err := r.stream.Read(p)
		if n > 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		if !buffers || !holdsUnread(socket) {
			return 0, resetNow(socket)
		}
	}
	if buffers && r.silent.Load() {
		_ = r.do(func(*core.Cluster) error { r.core.LeftUnread(); return nil }) // a dropped connection has no audit
	}
	return 0, resetNow(socket)
}

// resetNow makes the client's next write fail. After a plain close, one more would succeed.
func resetNow(socket *net.TCPConn) error {
	if socket != nil {
		_ = errors.Join(socket.SetLinger(0), socket.Close()) // it may be closed already
	}
	return io.EOF
}

// TakeIn implements steps.Host. It does not wait long for a connection that is held up or never rests.
func (s *Server) TakeIn() {
	const limit, pause = 250 * time.Millisecond, 50 * time.Microsecond
	var busy []*conn
	s.mu.Lock()
	for c := range s.conns {
		if c.core != nil {
			busy = append(busy, c)
		}
	}
	s.mu.Unlock()
	deadline := time.Now().Add(limit)
	for _, c := range busy {
		for c.isTakingIn() && time.Now().Before(deadline) {
			time.Sleep(pause)
		}
	}
}

func (c *conn) isTakingIn() bool {
	socket, buffers := c.socket.(*net.TCPConn)
	return buffers && !c.over.Load() && (holdsUnread(socket) || !c.reading.Load())
}
