package server

import (
	"encoding/binary"
	"net"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
)

// keptBufferSize bounds the reply buffer that a connection holds on to.
const keptBufferSize = 64 << 10

// writeReply drops the connection if it fails.
func (c *conn) writeReply(h header, reply core.Reply) bool {
	defer c.guard()
	if !c.tapReply(h, reply) {
		return false
	}
	if h.bare {
		c.writeBareToken(reply.Body.(*kmsg.SASLAuthenticateResponse))
		return true
	}
	start := len(c.unsent)
	head := kbin.AppendInt32(append(c.unsent, 0, 0, 0, 0), h.correlationID)
	if h.taggedReply {
		head = append(head, 0)
	}
	first, rest := encodeReply(head, reply)
	if first == nil {
		c.push()
		c.complainOf(h.clientID, badf("the reply to its %s request does not fit the protocol's limits", kmsg.NameForKey(reply.Body.Key())))
		c.abort()
		return false
	}
	size := len(first) - start - 4
	for _, b := range rest {
		size += len(b)
	}
	binary.BigEndian.PutUint32(first[start:], uint32(size))
	if len(rest) == 0 && cap(first) <= keptBufferSize {
		c.unsent = first
		return true
	}
	c.unsent = c.unsent[:0]
	buffers := append(net.Buffers{first}, rest...)
	_, err := buffers.WriteTo(c.stream)
	return c.wrote(err)
}

// writeBareToken has no way to tell of an error. The client sees its connection close.
func (c *conn) writeBareToken(resp *kmsg.SASLAuthenticateResponse) {
	if resp.ErrorCode == code.None {
		c.unsent = kbin.AppendBytes(c.unsent, resp.SASLAuthBytes)
	}
}

func (c *conn) push() bool {
	if len(c.unsent) == 0 {
		return true
	}
	_, err := c.stream.Write(c.unsent)
	c.unsent = c.unsent[:0]
	return c.wrote(err)
}

func (c *conn) wrote(err error) bool {
	if err != nil {
		c.abort()
	}
	return err == nil
}
