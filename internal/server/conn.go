package server

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core"
)

const (
	readBufferSize = 16 << 10
	// lastWriteTimeout is how long a client has to take a reply that its broker sent before it hung up.
	lastWriteTimeout = time.Second
	// lastReadTimeout is how long acks=0 writes are still read after that. The client believes that
	// they were sent, so the audit must count them.
	lastReadTimeout = 5 * time.Millisecond
)

// longAgo is a deadline that ends a read at once.
var longAgo = time.Unix(1, 0)

// conn is one client's connection, read by one goroutine.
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

	outbox outbox
	// Only the reading goroutine sets these, under the lock. While submitting, it writes the replies itself.
	submitting, writesUnacknowledged bool
}

// adopt starts serving a socket. The lock is held.
func (s *Server) adopt(socket net.Conn, p *port, clientHost string) {
	c := &conn{server: s, socket: socket, stream: socket, broker: p.broker, protocol: s.protocols[p.index]}
	c.outbox.init(c.writeReply)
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
	for (c.alive.Err() == nil || c.writesUnacknowledged) && c.outbox.awaitRoom() {
		header, body, err := c.readRequest()
		if bad, ok := errors.AsType[*badRequest](err); ok {
			c.complain(bad)
		}
		if err != nil {
			return
		}
		if c.protocol.SASL && !c.serveSASL(header, body) || !c.protocol.SASL && c.submit(header, body, nil) == nil {
			return
		}
	}
}

// submit passes a request on without waiting for its reply, so that what a client pipelines reaches
// the broker's backlog. It returns nil if the connection has ended. For a SASL request, decide gives
// the broker's answer; it is not called if a hook answers.
func (c *conn) submit(h header, body kmsg.Request, decide func() kmsg.Response) *debt {
	produce, _ := body.(*kmsg.ProduceRequest)
	d := &debt{header: h, silent: produce != nil && produce.Acks == 0}
	answer, ok := c.runHooks(body)
	if !ok {
		return nil
	}
	defer c.outbox.flush()
	if answer != nil {
		d.reply.Body, d.ready = answer, true
		c.outbox.add(d)
		return d
	}
	request := core.NewRequest(body, c.clientID)
	if decide != nil {
		request.SASLAnswer = decide()
	}
	c.outbox.add(d)
	if c.do(func(cluster *core.Cluster) error {
		c.submitting, c.writesUnacknowledged = true, c.writesUnacknowledged || d.silent
		c.core.Submit(request)
		cluster.Run()
		c.submitting = false
		return nil
	}) != nil {
		return nil
	}
	return d
}

// respond is submit for a request on whose reply the next one depends. It reports whether the
// connection is still open.
func (c *conn) respond(h header, body kmsg.Request, decide func() kmsg.Response) (kmsg.Response, bool) {
	if d := c.submit(h, body, decide); d != nil && c.outbox.awaitPaid(d) {
		return d.reply.Body, true
	}
	return nil, false
}

func (c *conn) complain(why error) { c.complainOf(c.clientID, why) }

func (c *conn) complainOf(clientID string, why error) {
	_ = c.do(func(cluster *core.Cluster) error { // a closed server has nobody to tell
		cluster.Notice(c.broker, "closes the connection of client %q: %v", clientID, why)
		return nil
	})
}

// Deliver implements core.Peer.
func (c *conn) Deliver(reply core.Reply) {
	c.outbox.fill(reply)
	if !c.submitting {
		c.server.routines.Go(c.outbox.flush)
	}
}

// Disconnect implements core.Peer.
func (c *conn) Disconnect() {
	c.drop()
	c.outbox.end()
	readUntil := longAgo
	if c.writesUnacknowledged {
		readUntil = time.Now().Add(lastReadTimeout)
	}
	_ = c.socket.SetReadDeadline(readUntil)
	_ = c.socket.SetWriteDeadline(time.Now().Add(lastWriteTimeout))
}

// abort drops the connection with whatever it was doing.
func (c *conn) abort() {
	c.drop()
	c.outbox.end()
	_ = c.socket.Close()
}

func (c *conn) close() {
	_ = c.do(func(*core.Cluster) error { // an error means that it is dropped already
		if c.core != nil {
			c.core.Close()
		}
		return nil
	})
	_ = c.socket.SetWriteDeadline(time.Now().Add(lastWriteTimeout))
	c.outbox.drain()
	c.abort()
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	delete(c.server.conns, c)
}
