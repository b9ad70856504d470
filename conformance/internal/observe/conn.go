// Package observe sends bare requests to a cluster, and writes down the answers in a form that is
// the same for any two clusters that behave alike. normalise.go has all that it takes to get there.
package observe

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// What a client can meet instead of a response.
const (
	Closed     = "connection closed"
	Silent     = "no answer"
	Unreadable = "unreadable answer"
	OutOfOrder = "answer to another request"
	NotOffered = "version not offered"
)

// Reply is what came back for a request.
type Reply struct {
	// Response is never nil, but it is empty if there is a Failure.
	Response kmsg.Response
	Failure  string
	// Irregular is set if kmsg would encode the response otherwise, so that decoding may hide something.
	Irregular bool
}

// Conn is one connection. It never retries or reconnects.
type Conn struct {
	// ClientID goes into the header of each request.
	ClientID string

	socket net.Conn
	sent   int32
}

// Dial opens a connection.
func Dial(address string) (*Conn, error) {
	socket, err := net.DialTimeout("tcp", address, time.Minute)
	return Over(socket), err
}

// Over speaks on a connection that is already open.
func Over(socket net.Conn) *Conn { return &Conn{ClientID: "observer", socket: socket} }

// Close ends the connection.
func (c *Conn) Close() { _ = c.socket.Close() }

// Write sends a request at its Version, and returns its correlation id. A failure shows in Read.
func (c *Conn) Write(request kmsg.Request) int32 {
	c.sent++
	_, _ = c.socket.Write(kmsg.NewRequestFormatter(kmsg.FormatterClientID(c.ClientID)).AppendRequest(nil, request, c.sent))
	return c.sent
}

// Read waits for the next response, which should be the one to this request and correlation id.
func (c *Conn) Read(request kmsg.Request, correlation int32, patience time.Duration) Reply {
	frame, err := c.readFrame(patience)
	failure := Closed
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		failure = Silent
	case err != nil:
	case len(frame) < 6:
		failure = Unreadable
	case int32(binary.BigEndian.Uint32(frame)) != correlation:
		failure = OutOfOrder
	default:
		return decode(request, frame[4:])
	}
	return Reply{Response: request.ResponseKind(), Failure: failure}
}

func (c *Conn) readFrame(patience time.Duration) ([]byte, error) {
	_ = c.socket.SetReadDeadline(time.Now().Add(patience))
	var size uint32
	if err := binary.Read(c.socket, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	frame := make([]byte, size)
	_, err := io.ReadFull(c.socket, frame)
	return frame, err
}

func decode(request kmsg.Request, body []byte) Reply {
	const unsupportedVersion = 35
	response := request.ResponseKind()
	if request.Key() == kmsg.ApiVersions.Int16() {
		if binary.BigEndian.Uint16(body) == unsupportedVersion {
			response.SetVersion(0)
		}
	} else if response.IsFlexible() {
		body = body[1:] // after the header's empty list of tags
	}
	if err := response.ReadFrom(body); err != nil {
		return Reply{Response: request.ResponseKind(), Failure: Unreadable}
	}
	return Reply{Response: response, Irregular: !bytes.Equal(response.AppendTo(nil), body)}
}
