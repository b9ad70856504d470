package server

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core"
)

// Tap stands in one connection, between a client and its broker. Unlike a hook, it sees the replies too.
type Tap interface {
	// Request may take its time. Its context ends with the connection.
	Request(ctx context.Context, request kmsg.Request) Passage
	// Closed follows the broker's learning that the connection has ended.
	Closed()
}

// Passage is what becomes of a request. The zero value lets it go on.
type Passage struct {
	// HangUp closes the connection instead, and Answer answers in the broker's place.
	HangUp bool
	Answer kmsg.Response
	// Replied, if set, sees the reply before the client does, and may take its time. With false, the connection closes
	// instead.
	Replied func(core.Reply) bool
}

// Tapper makes the tap of a new connection, which hangUp closes. It is called outside the lock.
type Tapper func(listener int, broker int32, hangUp func()) Tap

// SetTapper taps the connections that are made from now on.
func (s *Server) SetTapper(tapper Tapper) { s.tapper.Store(&tapper) }

func (c *conn) openTap(listener int) {
	if tapper := c.server.tapper.Load(); tapper != nil {
		c.tap = (*tapper)(listener, c.broker, c.abort)
	}
}

func (c *conn) closeTap() {
	if c.tap != nil {
		c.tap.Closed()
	}
}

// intercept passes a request through the tap and the hooks. It returns an answer that one of them
// gave, or false if the connection is to end.
func (c *conn) intercept(pending *pendingReply, request kmsg.Request) (kmsg.Response, bool) {
	if pending.unseen = c.tap == nil && !c.isHooked(); pending.unseen {
		return nil, true
	} else if c.tap == nil {
		return c.runHooks(request)
	}
	var passage Passage
	if c.dismissed.Load() {
		passage = c.tap.Request(c.wanted, request) // that context has ended, so it does not wait
	} else if !c.callUser(func(ctx context.Context) { passage = c.tap.Request(ctx, request) }) {
		return nil, false
	}
	if pending.replied = passage.Replied; passage.HangUp || passage.Answer == nil {
		return nil, !passage.HangUp
	}
	passage.Answer.SetVersion(request.GetVersion())
	return passage.Answer, true
}

// tapReply reports whether the reply may be written. Those before it are sent first, since it may be held.
func (c *conn) tapReply(h header, reply core.Reply) bool {
	if h.replied == nil || c.push() && h.replied(reply) {
		return true
	}
	c.abort()
	return false
}
