//go:build bench && linux

package main

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A frame starts with its size. A request goes on with its key, version and correlation id.
const (
	sizeBytes     = 4
	correlationAt = 8
)

var formatter = kmsg.NewRequestFormatter(kmsg.FormatterClientID("bench"))

func encode(request kmsg.Request) []byte { return formatter.AppendRequest(nil, request, 0) }

// conn is a bare connection. Sending an encoded request and receiving its answer allocate nothing.
type conn struct {
	net.Conn
	// buffer holds what was read, of which unread is not handed out yet.
	buffer, unread []byte
	sent, received uint32
}

func dial(address string) *conn {
	c := must(net.Dial("tcp", address))
	check(c.SetDeadline(time.Now().Add(jobTimeout)))
	return &conn{Conn: c}
}

func (c *conn) send(frame []byte) {
	c.sent++
	binary.BigEndian.PutUint32(frame[correlationAt:], c.sent)
	must(c.Write(frame))
}

// receive returns the body of the next answer, which must have a flexible version. It is valid until the next call.
func (c *conn) receive() []byte {
	frame := c.take(int(binary.BigEndian.Uint32(c.take(sizeBytes))))
	c.received++
	expect("correlation id", binary.BigEndian.Uint32(frame), c.received)
	expect("tags in a response header", frame[4], 0)
	return frame[5:]
}

func (c *conn) take(n int) []byte {
	if have := len(c.unread); have < n {
		c.buffer = slices.Grow(c.buffer[:0], max(n, 512))
		c.buffer = c.buffer[:cap(c.buffer)]
		copy(c.buffer, c.unread)
		c.unread = c.buffer[:have+must(io.ReadAtLeast(c.Conn, c.buffer[have:], n-have))]
	}
	taken := c.unread[:n]
	c.unread = c.unread[n:]
	return taken
}

// call is for the requests around the data path, which may allocate.
func call[R kmsg.Response](c *conn, request kmsg.Request) R {
	c.send(encode(request))
	response := request.ResponseKind()
	check(response.ReadFrom(c.receive()))
	return response.(R)
}

func checkCode(code int16) { check(kerr.ErrorForCode(code)) }

func describe(c *conn, topic string) *kmsg.MetadataResponse {
	return call[*kmsg.MetadataResponse](c, &kmsg.MetadataRequest{Version: 9,
		Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}})
}

// leader returns the id and address of the leader of the cluster's partition, which must be fully replicated.
func (c *cluster) leader() (int32, string) {
	seed := dial(c.addrs[0])
	defer seed.Close()
	metadata := describe(seed, c.topic)
	checkCode(metadata.Topics[0].ErrorCode)
	partition := metadata.Topics[0].Partitions[0]
	expect("replicas in sync", len(partition.ISR), replicas)
	i := slices.IndexFunc(metadata.Brokers, func(b kmsg.MetadataResponseBroker) bool {
		return b.NodeID == partition.Leader
	})
	expect("the leader is among the brokers", i >= 0, true)
	return partition.Leader, net.JoinHostPort(metadata.Brokers[i].Host, fmt.Sprint(metadata.Brokers[i].Port))
}

func (c *cluster) dialLeader() *conn {
	_, address := c.leader()
	return dial(address)
}
