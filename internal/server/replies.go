package server

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/framing"
)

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
	buffers := c.gatherer.Encode(head, reply)
	defer clear(buffers) // retention may want to free their batches
	if len(buffers) == 0 {
		c.push()
		c.complainOf(h.clientID, badf("the reply to its %s request does not fit the protocol's limits",
			kmsg.NameForKey(reply.Body.Key())))
		c.abort()
		return false
	}
	first, size := buffers[0], -start-4
	for _, b := range buffers {
		size += len(b)
	}
	binary.BigEndian.PutUint32(first[start:], uint32(size))
	if cap(first) <= framing.KeptBufferSize {
		if c.unsent = first; len(buffers) == 1 {
			return true
		}
	}
	c.unsent, c.writing = c.unsent[:0], buffers
	_, err := c.writing.WriteTo(c.stream)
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
