package server

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/core/protocol"
)

// serve passes the client's requests on, until the connection ends.
func (c *conn) serve() {
	c.inlet = inlet{source: &lastReads{conn: c}, routines: &c.server.routines}
	c.frames.Source = &c.inlet
	for c.alive.Err() == nil || c.dismissed.Load() {
		hasRoom := c.awaitRoom()
		if !hasRoom && !c.silent.Load() && !c.dismissed.Load() {
			return
		}
		header, body, err := c.readRequest()
		if bad, ok := errors.AsType[*badRequest](err); ok {
			c.complain(bad)
		}
		if err != nil || !hasRoom && !protocol.IsSilent(body) {
			return
		}
		if c.protocol.SASL && !c.serveSASL(header, body) || !c.protocol.SASL && c.submit(header, body, nil) == nil {
			return
		}
	}
}

// awaitRoom holds the reader back while the client does not take its replies, or is too far ahead of
// them. It reports false if the connection ends first.
func (c *conn) awaitRoom() bool {
	for {
		freed, ok := c.outbox.awaitWrites()
		if freed == nil {
			return ok
		}
		if c.outbox.flush(); !c.inlet.watch(freed) {
			return false
		}
	}
}

// submit passes a request on without waiting for its reply, so that what a client pipelines reaches
// the broker's backlog. It returns nil if the connection has ended. For a SASL request, decide gives
// the broker's answer; it is not called if a hook answers.
func (c *conn) submit(h header, body kmsg.Request, decide func() kmsg.Response) *pendingReply {
	var pending *pendingReply
	var request *core.Request
	if h.room != nil {
		pending, request = &h.room.pending, &h.room.request
	} else {
		pending, request = new(pendingReply), new(core.Request)
	}
	*pending = pendingReply{header: h, write: body.Key() == kmsg.Produce.Int16(), silent: protocol.IsSilent(body)}
	if pending.write {
		c.produces.Store(true)
		c.silent.Store(pending.silent)
	}
	held := c.announceToAudit(body)
	answer, ok := c.intercept(pending, body)
	if !ok && c.dismissed.Load() {
		return pending
	} else if !ok {
		return nil
	}
	defer c.flushIfIdle()
	if answer != nil {
		if held != nil {
			_ = c.do(func(*core.Cluster) error { // a dropped connection has no audit
				held.Answered(answer, c.wanted.Err() == nil)
				c.hooked = false
				return nil
			})
		}
		pending.reply.Body, pending.ready = answer, true
		c.outbox.add(pending)
		return pending
	}
	request.Renew(body, c.clientID)
	if request.Size = h.size; decide != nil {
		request.SASLAnswer = decide()
	}
	c.outbox.add(pending)
	if c.do(func(cluster *core.Cluster) error {
		c.submitting = true
		c.hand(cluster, submission{pending, request, held})
		cluster.Run()
		c.submitting = false
		return nil
	}) != nil {
		return nil
	}
	return pending
}

// flushIfIdle lets the replies to pipelined requests gather, since a write costs more than a request.
// Whatever makes the reader wait must flush first.
func (c *conn) flushIfIdle() {
	if !c.frames.HoldsFrame() {
		c.outbox.flush()
	}
}

// respond is submit for a request on whose reply the next one depends. It reports whether the
// connection is still open.
func (c *conn) respond(h header, body kmsg.Request, decide func() kmsg.Response) (kmsg.Response, bool) {
	if pending := c.submit(h, body, decide); pending != nil && c.outbox.awaitWritten(pending) {
		return pending.reply.Body, true
	}
	return nil, false
}
