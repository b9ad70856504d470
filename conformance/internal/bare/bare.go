// Package bare speaks Kafka's protocol on one connection, without a client's batching, retries or routing.
package bare

import (
	"encoding/binary"
	"io"
	"net"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Conn is a connection to a broker. Any error ends the test.
type Conn struct {
	t         testing.TB
	conn      net.Conn
	formatter *kmsg.RequestFormatter
	// The buffers are reused, so that a benchmark's allocations are the broker's.
	out, in []byte
}

// Dial opens a connection that ends with the test.
func Dial(t testing.TB, address string) *Conn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	c := &Conn{t: t, conn: conn, formatter: kmsg.NewRequestFormatter(kmsg.FormatterClientID("bare"))}
	c.check(err)
	t.Cleanup(func() { _ = conn.Close() })
	return c
}

func (c *Conn) check(err error) {
	if err != nil {
		c.t.Helper()
		c.t.Fatal(err)
	}
}

// Call returns the response to a request. Its byte slices are valid until the next call.
func (c *Conn) Call(request kmsg.Request) kmsg.Response {
	c.out = c.formatter.AppendRequest(c.out[:0], request, 0)
	_, err := c.conn.Write(c.out)
	c.check(err)
	body := c.read(int(binary.BigEndian.Uint32(c.read(4))))[4:] // after the correlation id
	response := request.ResponseKind()
	if response.IsFlexible() && request.Key() != kmsg.ApiVersions.Int16() {
		body = body[1:] // after the header's empty list of tags
	}
	c.check(response.ReadFrom(body))
	return response
}

func (c *Conn) read(n int) []byte {
	c.in = slices.Grow(c.in[:0], n)[:n]
	_, err := io.ReadFull(c.conn, c.in)
	c.check(err)
	return c.in
}

// Produce writes an encoded batch with acks=all, and returns its offset.
func (c *Conn) Produce(topic string, partition int32, batch []byte) int64 {
	request := &kmsg.ProduceRequest{Version: 9, Acks: -1, TimeoutMillis: 30_000, Topics: []kmsg.ProduceRequestTopic{
		{Topic: topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partition, Records: batch}}},
	}}
	result := c.Call(request).(*kmsg.ProduceResponse).Topics[0].Partitions[0]
	c.check(kerr.ErrorForCode(result.ErrorCode))
	return result.BaseOffset
}

// Fetch returns the encoded batches from an offset on, without waiting for more.
func (c *Conn) Fetch(topic string, partition int32, offset int64, maxBytes int32) []byte {
	from := kmsg.NewFetchRequestTopicPartition()
	from.Partition, from.FetchOffset, from.PartitionMaxBytes = partition, offset, maxBytes
	request := kmsg.NewPtrFetchRequest()
	request.Version = 12
	request.Topics = []kmsg.FetchRequestTopic{{Topic: topic, Partitions: []kmsg.FetchRequestTopicPartition{from}}}
	response := c.Call(request).(*kmsg.FetchResponse)
	c.check(kerr.ErrorForCode(response.ErrorCode))
	result := response.Topics[0].Partitions[0]
	c.check(kerr.ErrorForCode(result.ErrorCode))
	return result.RecordBatches
}
