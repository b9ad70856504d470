package server

import (
	"bytes"
	"fmt"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/framing"
)

const (
	frameLimit      = "socket.request.max.bytes"
	loginFrameLimit = "sasl.server.max.receive.size"
)

// badRequest is bytes that no broker would answer. Its connection is closed, and the user is told.
type badRequest struct{ error }

func badf(format string, args ...any) error { return &badRequest{fmt.Errorf(format, args...)} }

type header struct {
	correlationID int32
	clientID      string
	size          int // of the whole frame
	taggedReply   bool
	// bare says that there is none: the frame is a SASL token, and so is its answer.
	bare bool
	// replied is the tap's, if any.
	replied func(core.Reply) bool
	room    *writeRoom // nil unless it is a Produce's
}

// readFrame returns the next, which is valid until the next call.
func (c *conn) readFrame() ([]byte, error) {
	size, err := c.frames.NextSize()
	if err != nil {
		return nil, err
	}
	limit, setting := c.maxFrame, frameLimit
	if c.loggingIn() {
		limit, setting = c.maxLoginFrame, loginFrameLimit
	}
	if size < 0 || size > limit {
		return nil, badf("it announces a request of %d bytes, and %s is %d; does it speak TLS or HTTP to this port?",
			size, setting, limit)
	}
	return c.frames.Take(size)
}

func (c *conn) readRequest() (header, kmsg.Request, error) {
	frame, err := c.readFrame()
	if err != nil {
		return header{}, nil, err
	}
	if c.login.stage == exchanging && c.login.bareTokens {
		return header{bare: true}, &kmsg.SASLAuthenticateRequest{SASLAuthBytes: bytes.Clone(frame)}, nil
	}
	r := kbin.Reader{Src: frame}
	key, version, h := r.Int16(), r.Int16(), header{correlationID: r.Int32()}
	id := r.Span(max(0, int(r.Int16())))
	if !r.Ok() {
		return h, nil, badf("a request of %d bytes ends within its header", len(frame))
	}
	err = core.CheckServed(c.kafka, key, version)
	if err != nil && c.loggingIn() { // the bytes may be a stray password, so nothing of them is quoted
		return h, nil, badf("this listener requires SASL, and it sent something that is not a request")
	}
	if string(id) != c.clientID {
		c.clientID = string(id)
	}
	if h.clientID, h.size = c.clientID, len(frame); err != nil {
		return h, nil, &badRequest{err}
	}
	var body kmsg.Request
	if key == kmsg.Produce.Int16() {
		h.room = c.outbox.takeRoom()
		body = &h.room.body
	} else {
		body = kmsg.RequestForKey(key)
	}
	body.SetVersion(version)
	if version < 0 || version > body.MaxVersion() {
		return h, body, nil // an ApiVersions from the future, whose body nobody can read
	}
	if body.IsFlexible() {
		skipTags(&r)
		h.taggedReply = key != kmsg.ApiVersions.Int16()
	}
	if err := framing.Screen(body, r.Src); err != nil {
		return h, nil, badf("its %s v%d request %v", kmsg.NameForKey(key), version, err)
	}
	if h.room == nil {
		r.Src = bytes.Clone(r.Src) // the body will point into it
	}
	if !r.Ok() || body.ReadFrom(r.Src) != nil {
		return h, nil, badf("its %s v%d request is malformed", kmsg.NameForKey(key), version)
	}
	if h.room != nil {
		copyOut(&h.room.body)
	}
	return h, body, nil
}

// skipTags is kmsg.SkipTags without its interface, which would cost each request an allocation.
func skipTags(r *kbin.Reader) {
	for n := r.Uvarint(); n > 0 && r.Ok(); n-- {
		r.Uvarint()
		r.Span(int(r.Uvarint()))
	}
}
