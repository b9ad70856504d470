package broker_test

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
)

// rawConn is a connection without a client's retries and routing.
type rawConn struct {
	net.Conn
	t    *testing.T
	sent int32
}

func dialRaw(t *testing.T, address string) *rawConn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	conn.SetDeadline(time.Now().Add(patience))
	return &rawConn{Conn: conn, t: t}
}

func (c *rawConn) write(request kmsg.Request) {
	c.t.Helper()
	c.sent++
	if _, err := c.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID("raw")).AppendRequest(nil, request, c.sent)); err != nil {
		c.t.Fatal(err)
	}
}

// read returns the reply to the latest request.
func (c *rawConn) read(request kmsg.Request) kmsg.Response {
	c.t.Helper()
	var header struct{ Size, CorrelationID int32 }
	if err := binary.Read(c, binary.BigEndian, &header); err != nil {
		c.t.Fatal(err)
	}
	equal(c.t, "correlation id", header.CorrelationID, c.sent)
	body := make([]byte, header.Size-4)
	if _, err := io.ReadFull(c, body); err != nil {
		c.t.Fatal(err)
	}
	response := request.ResponseKind()
	if response.IsFlexible() && request.Key() != kmsg.ApiVersions.Int16() {
		body = body[1:]
	}
	if err := response.ReadFrom(body); err != nil {
		c.t.Fatal(err)
	}
	return response
}

func (c *rawConn) roundTrip(request kmsg.Request) kmsg.Response {
	c.t.Helper()
	c.write(request)
	return c.read(request)
}

func (c *rawConn) wantClosed() {
	c.t.Helper()
	n, err := c.Read(make([]byte, 1))
	if n > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatalf("the connection is open: read %d bytes, %v", n, err)
	}
}

func metadataRequest() *kmsg.MetadataRequest { return &kmsg.MetadataRequest{Version: 12} }

func produceRequest(acks int16, value string) *kmsg.ProduceRequest {
	records := batch.Build(batch.Options{}, batch.Record{Timestamp: time.Now().UnixMilli(), Value: []byte(value)}).Bytes
	return &kmsg.ProduceRequest{Version: 9, Acks: acks, TimeoutMillis: 30_000, Topics: []kmsg.ProduceRequestTopic{
		{Topic: "orders", Partitions: []kmsg.ProduceRequestTopicPartition{{Records: records}}},
	}}
}

// produce returns the error code of one write to orders/0.
func (c *rawConn) produce(acks int16, value string) int16 {
	c.t.Helper()
	return c.roundTrip(produceRequest(acks, value)).(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode
}
