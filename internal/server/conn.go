package server

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core"
)

const (
	readBufferSize = 16 << 10
	// lastWriteTimeout is how long a client has to take a reply that its broker sent before it hung up.
	lastWriteTimeout = time.Second
)

// longAgo is a deadline that ends a read at once.
var longAgo = time.Unix(1, 0)

// conn is one client's connection, served by one goroutine.
type conn struct {
	server *Server
	socket net.Conn
	// stream is the socket, or TLS on top of it.
	stream   io.ReadWriter
	reader   *bufio.Reader
	broker   int32
	protocol Protocol
	login    login
	// alive ends when the broker or the server drops the connection.
	alive context.Context
	drop  context.CancelFunc

	cluster       *core.Cluster
	core          *core.Conn
	maxFrame      int
	maxLoginFrame int
	clientID      string // of the latest request
	out           []byte

	replies chan core.Reply
	// watching says that the goroutine is blocked in a read, from which a reply must wake it. Under the lock.
	watching bool
}

// adopt starts serving a socket. The lock is held.
func (s *Server) adopt(socket net.Conn, p *port, clientHost string) {
	c := &conn{server: s, socket: socket, stream: socket, broker: p.broker, protocol: s.protocols[p.index], replies: make(chan core.Reply, 1)}
	c.alive, c.drop = context.WithCancel(context.Background())
	s.conns[c] = struct{}{}
	admitted := s.admitted
	s.routines.Go(func() {
		defer c.close()
		select {
		case <-admitted:
			if c.connect(core.Client{Host: clientHost, Listener: p.index}) && (!c.protocol.TLS || c.startTLS()) {
				c.serve()
			}
		case <-c.alive.Done():
		}
	})
}

func (c *conn) connect(client core.Client) bool {
	return c.do(func(cluster *core.Cluster) (err error) {
		c.cluster = cluster
		if c.core, err = cluster.Connect(c.broker, client, c); err != nil {
			return err
		}
		c.maxFrame = cluster.BrokerSetting(c.broker, frameLimit).Count()
		if c.protocol.SASL {
			c.maxLoginFrame = cluster.BrokerSetting(c.broker, loginFrameLimit).Count()
		}
		return nil
	}) == nil
}

// do is Server.Do, unless the connection was dropped, perhaps with its whole cluster.
func (c *conn) do(f func(*core.Cluster) error) error {
	return c.server.Do(func(cluster *core.Cluster) error {
		if _, known := c.server.conns[c]; !known {
			return net.ErrClosed
		}
		return f(cluster)
	})
}

func (c *conn) serve() {
	c.reader = bufio.NewReaderSize(c.stream, readBufferSize)
	for c.alive.Err() == nil {
		header, body, err := c.readRequest()
		if bad, ok := errors.AsType[*badRequest](err); ok {
			c.complain(bad)
		}
		if err != nil {
			return
		}
		var open bool
		if c.protocol.SASL {
			open = c.serveSASL(header, body)
		} else {
			_, open = c.respond(header, body, nil)
		}
		if !open {
			return
		}
	}
}

// respond serves a request, and reports whether the connection is still open. For a SASL request,
// decide gives the broker's answer; it is not called if a hook answers.
func (c *conn) respond(h header, body kmsg.Request, decide func() kmsg.Response) (kmsg.Response, bool) {
	reply, ok := c.handle(body, decide)
	return reply.Body, ok && (reply.Body == nil || c.writeReply(h, reply) == nil)
}

func (c *conn) complain(why error) {
	_ = c.do(func(cluster *core.Cluster) error { // a closed server has nobody to tell
		cluster.Notice(c.broker, "closes the connection of client %q: %v", c.clientID, why)
		return nil
	})
}

// handle returns the reply to a request, or false if the connection ended first.
func (c *conn) handle(body kmsg.Request, decide func() kmsg.Response) (core.Reply, bool) {
	produce, _ := body.(*kmsg.ProduceRequest)
	expectsReply := produce == nil || produce.Acks != 0
	if answer, ok := c.runHooks(body); !ok || answer != nil {
		if !expectsReply {
			answer = nil
		}
		return core.Reply{Body: answer}, ok
	}
	request := core.NewRequest(body, c.clientID)
	if decide != nil {
		request.SASLAnswer = decide()
	}
	watching := false
	if c.do(func(cluster *core.Cluster) error {
		c.core.Submit(request)
		cluster.Run()
		// A client may hang up right behind acks=0 writes, and they must still arrive.
		watching = len(c.replies) == 0 && expectsReply && c.alive.Err() == nil
		c.watching = watching
		return nil
	}) != nil {
		return core.Reply{}, false
	}
	if watching && !c.watchForHangUp() {
		return core.Reply{}, false
	}
	select {
	case reply := <-c.replies:
		return c.taken(reply, watching)
	case <-c.alive.Done():
	}
	select {
	case reply := <-c.replies:
		return reply, true
	default:
		return core.Reply{}, false
	}
}

// taken clears the deadline by which the reply woke the goroutine.
func (c *conn) taken(reply core.Reply, wasWatching bool) (core.Reply, bool) {
	if wasWatching {
		_ = c.socket.SetReadDeadline(time.Time{}) // if it is closed, the write fails
	}
	return reply, true
}

// watchForHangUp reads ahead while a request is parked, as far as the buffer goes. It returns false
// if the client has hung up.
func (c *conn) watchForHangUp() bool {
	for c.reader.Buffered() < c.reader.Size() {
		if _, err := c.reader.Peek(c.reader.Buffered() + 1); err != nil {
			return errors.Is(err, os.ErrDeadlineExceeded)
		}
	}
	return true
}

// Deliver implements core.Peer.
func (c *conn) Deliver(reply core.Reply) {
	if c.watching {
		c.watching = false
		_ = c.socket.SetReadDeadline(longAgo)
	}
	c.replies <- reply
}

// Disconnect implements core.Peer.
func (c *conn) Disconnect() {
	c.drop()
	_ = c.socket.SetReadDeadline(longAgo)
	_ = c.socket.SetWriteDeadline(time.Now().Add(lastWriteTimeout))
}

// abort drops the connection with whatever it was doing. The lock is held.
func (c *conn) abort() {
	c.drop()
	_ = c.socket.Close()
}

func (c *conn) close() {
	c.abort()
	_ = c.do(func(*core.Cluster) error { // an error means that it is forgotten already
		delete(c.server.conns, c)
		if c.core != nil {
			c.core.Close()
		}
		return nil
	})
}
