package server

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
)

const (
	// trustedFrameSize is how much is allocated on a client's word, once it has begun to send. It fits
	// the largest batch that a default topic takes.
	trustedFrameSize = 1<<20 + 64<<10
	// keptBufferSize bounds the reply buffer that an idle connection holds on to.
	keptBufferSize = 64 << 10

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
}

// readFrame returns a new buffer each time, since the log keeps the batches in it.
func (c *conn) readFrame() ([]byte, error) {
	prefix, err := c.reader.Peek(4)
	if err != nil {
		return nil, err
	}
	size := int(int32(binary.BigEndian.Uint32(prefix)))
	limit, setting := c.maxFrame, frameLimit
	if c.loggingIn() {
		limit, setting = c.maxLoginFrame, loginFrameLimit
	}
	if size < 0 || size > limit {
		return nil, badf("it announces a request of %d bytes, and %s is %d; does it speak TLS or HTTP to this port?", size, setting, limit)
	}
	if _, err := c.reader.Peek(4 + min(size, c.reader.Size()-4)); err != nil {
		return nil, err
	}
	_, _ = c.reader.Discard(4) // they were peeked
	frame := make([]byte, min(size, trustedFrameSize))
	for filled := 0; ; {
		if _, err := io.ReadFull(c.reader, frame[filled:]); err != nil || len(frame) == size {
			return frame, err
		}
		filled = len(frame)
		grown := make([]byte, min(size, 4*filled))
		copy(grown, frame)
		frame = grown
	}
}

func (c *conn) readRequest() (header, kmsg.Request, error) {
	frame, err := c.readFrame()
	if err != nil {
		return header{}, nil, err
	}
	if c.login.stage == exchanging && c.login.bareTokens {
		return header{bare: true}, &kmsg.SASLAuthenticateRequest{SASLAuthBytes: frame}, nil
	}
	r := kbin.Reader{Src: frame}
	key, version, h := r.Int16(), r.Int16(), header{correlationID: r.Int32()}
	id := r.Span(max(0, int(r.Int16())))
	if !r.Ok() {
		return h, nil, badf("a request of %d bytes ends within its header", len(frame))
	}
	err = c.cluster.CheckServed(key, version)
	if err != nil && c.loggingIn() { // the bytes may be a stray password, so nothing of them is quoted
		return h, nil, badf("this listener requires SASL, and it sent something that is not a request")
	}
	if string(id) != c.clientID {
		c.clientID = string(id)
	}
	if h.clientID, h.size = c.clientID, len(frame); err != nil {
		return h, nil, &badRequest{err}
	}
	body := kmsg.RequestForKey(key)
	body.SetVersion(version)
	if version < 0 || version > body.MaxVersion() {
		return h, body, nil // an ApiVersions from the future, whose body nobody can read
	}
	if body.IsFlexible() {
		kmsg.SkipTags(&r)
		h.taggedReply = key != kmsg.ApiVersions.Int16()
	}
	if err := screen(body, r.Src); err != nil {
		return h, nil, badf("its %s v%d request %v", kmsg.NameForKey(key), version, err)
	}
	if !r.Ok() || body.ReadFrom(r.Src) != nil {
		return h, nil, badf("its %s v%d request is malformed", kmsg.NameForKey(key), version)
	}
	return h, body, nil
}

// writeReply drops the connection if it fails.
func (c *conn) writeReply(h header, reply core.Reply) bool {
	defer c.guard()
	err := c.write(h, reply)
	if err != nil {
		c.abort()
	}
	return err == nil
}

func (c *conn) write(h header, reply core.Reply) error {
	if h.bare {
		return c.writeBareToken(reply.Body.(*kmsg.SASLAuthenticateResponse))
	}
	out := kbin.AppendInt32(append(c.out[:0], 0, 0, 0, 0), h.correlationID)
	if h.taggedReply {
		out = append(out, 0)
	}
	buffers := encodeReply(out, reply)
	if buffers == nil {
		err := badf("the reply to its %s request does not fit the protocol's limits", kmsg.NameForKey(reply.Body.Key()))
		c.complainOf(h.clientID, err)
		return err
	}
	size := -4
	for _, b := range buffers {
		size += len(b)
	}
	binary.BigEndian.PutUint32(buffers[0], uint32(size))
	if cap(buffers[0]) <= keptBufferSize {
		c.out = buffers[0]
	}
	_, err := buffers.WriteTo(c.stream)
	return err
}

// writeBareToken has no way to tell of an error. The client sees its connection close.
func (c *conn) writeBareToken(resp *kmsg.SASLAuthenticateResponse) (err error) {
	if resp.ErrorCode == code.None {
		_, err = c.stream.Write(kbin.AppendBytes(nil, resp.SASLAuthBytes))
	}
	return err
}
