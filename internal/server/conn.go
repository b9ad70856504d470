package server

import (
	"context"
	"errors"
	"io"
	"net"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/framing"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/survivors"
	"github.com/ksim/ksim/internal/trace"
)

const (
	// lastWriteTimeout is how long a client has to take a reply that its broker sent before it hung up.
	lastWriteTimeout = time.Second
)

// longAgo is a deadline that ends a read at once.
var longAgo = time.Unix(1, 0)

// conn is one client's connection, read by one goroutine.
type conn struct {
	server *Server
	socket net.Conn
	// stream is the socket, or TLS on top of it.
	stream   io.ReadWriter
	inlet    inlet
	frames   framing.Reader
	broker   int32
	host     string // the client's
	listener int
	balanced bool // it came by way of the load balancer
	protocol Protocol
	login    login
	tap      Tap
	// admission is nil until the connection rates have counted it.
	admission *core.Admission
	// alive ends when the broker or the server drops the connection.
	alive context.Context
	drop  context.CancelFunc
	// wanted ends with alive, or when the client is seen to have hung up.
	wanted  context.Context
	abandon context.CancelFunc

	cluster       *core.Cluster
	core          *core.Conn
	kafka         *release.Release // what its broker's process stands in for
	maxFrame      int
	maxLoginFrame int
	clientID      string // of the latest request
	// unsent holds small replies that wait for those behind them, to share a write.
	unsent   []byte
	gatherer framing.Gatherer
	writing  net.Buffers // what is left of a large reply

	consumer survivors.Connection
	// waiting holds the requests that a reset keeps from the cluster, and detained says that they cannot go on yet.
	waiting  []submission
	detained bool
	// hooked says that the cluster has been told of a request that hooks still have.
	hooked bool

	outbox outbox
	// Only the reading goroutine sets submitting, under the lock. Meanwhile it writes the replies itself.
	submitting bool
	// reading says that a goroutine waits for the client's next bytes.
	reading atomic.Bool
	// over says that nothing more will be read, and that the cluster knows.
	over atomic.Bool
	// produces says that the client has written, and silent that it last did with acks=0.
	produces, silent atomic.Bool
	// dismissed says that the broker has hung up. What is still read reaches only the audit.
	dismissed atomic.Bool
}

// adopt starts serving a socket. The lock is held.
func (s *Server) adopt(socket net.Conn, p *port, broker int32, clientHost string) {
	c := &conn{server: s, socket: socket, stream: socket, broker: broker, host: clientHost, listener: p.index,
		protocol: s.protocols[p.index]}
	c.balanced = p.broker == balancer
	c.consumer.Broker = broker
	c.outbox.init(c)
	c.alive, c.drop = context.WithCancel(context.Background())
	c.wanted, c.abandon = context.WithCancel(c.alive)
	s.conns[c] = struct{}{}
	admitted, oneTooMany := s.admitted, len(s.conns) > maxConnections
	s.routines.Go(func() {
		defer c.closeTap()
		defer c.close()
		defer c.guard()
		if oneTooMany {
			c.announce("refuses a connection from %s: the cluster has %d, which is ksim's limit; does a test leave clients open?", c.host, maxConnections)
			return
		}
		select {
		case <-admitted:
			c.openTap(p.index)
			if c.connect() && (!c.protocol.TLS || c.startTLS()) {
				c.serve()
			}
		case <-c.alive.Done():
		}
	})
}

var errQueued = errors.New("the broker has no room for another connection")

// connect reports whether the broker took the connection. It waits for as long as the broker is full.
func (c *conn) connect() bool {
	err := c.do(c.tryConnect)
	if errors.Is(err, errTooSoon) {
		err = c.awaitAdmission()
	}
	if errors.Is(err, errQueued) {
		c.announce("is at max.connections, and leaves a connection from %s waiting", c.host)
	}
	for errors.Is(err, errQueued) {
		if _, err = c.server.Await(c.alive, longestSleep,
			func(cluster *core.Cluster) bool { return !c.mustQueue(cluster) }); err == nil {
			err = c.do(c.tryConnect)
		}
	}
	return err == nil
}

func (c *conn) tryConnect(cluster *core.Cluster) (err error) {
	if !cluster.Accepts(c.broker) {
		return net.ErrClosed
	}
	if err := c.checkRates(cluster); err != nil {
		return err
	}
	if c.mustQueue(cluster) {
		return errQueued
	}
	if err := c.checkHostQuota(cluster); err != nil {
		cluster.Notice(c.broker, "refuses a connection from %s: %v", c.host, err)
		return err
	}
	c.cluster = cluster
	if c.core, err = cluster.Connect(c.broker, core.Client{Host: c.host, Listener: c.listener}, c); err != nil {
		return err
	}
	c.occupy(1)
	if c.balanced {
		cluster.Record(trace.Event{Kind: trace.Notice, Broker: c.broker,
			Note: "gets a connection by way of the load balancer"})
	}
	c.kafka = c.core.Proc.Kafka
	c.maxFrame = cluster.BrokerSetting(c.broker, frameLimit).Count()
	if c.protocol.SASL {
		c.maxLoginFrame = c.settings(cluster).Setting(loginFrameLimit).Count()
	}
	return nil
}

func (c *conn) settings(cluster *core.Cluster) config.Listener {
	return cluster.ListenerSettings(c.broker, c.listener)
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

// guard confines a panic outside the lock to its connection, since it cannot have damaged the cluster.
func (c *conn) guard() {
	if p := recover(); p != nil {
		c.announce("closes a connection from %s after a panic: %v\n%s", c.host, p, debug.Stack())
		c.abort()
	}
}

func (c *conn) complain(why error) { c.complainOf(c.clientID, why) }

func (c *conn) complainOf(clientID string, why error) {
	c.announce("closes the connection of client %.200q: %v", clientID, why)
}

func (c *conn) announce(format string, args ...any) {
	_ = c.do(func(cluster *core.Cluster) error { // a closed server has nobody to tell
		cluster.Notice(c.broker, format, args...)
		return nil
	})
}

// Deliver implements core.Peer.
func (c *conn) Deliver(reply core.Reply) {
	if c.server.survivors != nil {
		c.server.survivors.Amend(c.cluster, &c.consumer, reply.Body)
	}
	c.server.strays.Hear(c.cluster, &c.consumer, reply.Body)
	d := delivery{c, reply, c.submitting}
	if k := &c.server.keeper; k.folder != nil {
		k.withheld = append(k.withheld, d)
	} else {
		d.send()
	}
}

// delivery is a reply on its way from the core to a connection's outbox.
type delivery struct {
	to    *conn
	reply core.Reply
	// awaited says that the connection's reader will write it.
	awaited bool
}

func (d delivery) send() {
	if d.to.outbox.fill(d.reply); !d.awaited {
		d.to.server.routines.Go(d.to.outbox.flush)
	}
}

// Disconnect implements core.Peer.
func (c *conn) Disconnect() {
	c.dismissed.Store(true)
	c.occupy(-1)
	c.drop()
	c.outbox.end()
	_ = c.socket.SetReadDeadline(longAgo)
	_ = c.socket.SetWriteDeadline(time.Now().Add(lastWriteTimeout))
}

// abort drops the connection with whatever it was doing.
func (c *conn) abort() {
	c.drop()
	c.outbox.end()
	_ = c.socket.Close()
}

func (c *conn) close() {
	_ = c.do(func(cluster *core.Cluster) error { // an error means that it is dropped already
		if c.dismissed.Load() {
			c.server.strays.Lose(cluster, &c.consumer)
		}
		if c.consumer.Close(); c.core != nil {
			if c.core.Close(); !c.dismissed.Load() {
				c.occupy(-1)
			}
		}
		return nil
	})
	_ = c.socket.SetWriteDeadline(time.Now().Add(lastWriteTimeout))
	c.outbox.drain()
	if c.produces.Load() {
		unread := c.leftAnswersUnread()
		_ = c.do(func(*core.Cluster) error { c.core.Ended(unread); return nil }) // a dropped connection has no audit
	}
	c.over.Store(true)
	c.abort()
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	delete(c.server.conns, c)
}

// leftAnswersUnread reports whether the client has reset the connection. Its host does so if it closes the
// socket with bytes unread, or gets more afterwards, and from then on even an empty write fails.
func (c *conn) leftAnswersUnread() bool {
	socket, buffers := c.socket.(*net.TCPConn)
	if !buffers || c.dismissed.Load() {
		return false
	}
	_, err := socket.Write(nil)
	return err != nil
}
