package server

import (
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"syscall"
	"time"
)

// clientPipe is a client's end of a connection in memory. It fails as a socket does, since clients retry after a
// socket's errors and not after a pipe's.
type clientPipe struct {
	net.Conn
	closed atomic.Bool
}

func (c *clientPipe) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	return n, c.translate("read", err)
}

func (c *clientPipe) Write(data []byte) (int, error) {
	n, err := c.Conn.Write(data)
	return n, c.translate("write", err)
}

func (c *clientPipe) Close() error {
	c.closed.Store(true)
	return c.Conn.Close()
}

func (c *clientPipe) SetDeadline(t time.Time) error      { return c.set(c.Conn.SetDeadline(t)) }
func (c *clientPipe) SetReadDeadline(t time.Time) error  { return c.set(c.Conn.SetReadDeadline(t)) }
func (c *clientPipe) SetWriteDeadline(t time.Time) error { return c.set(c.Conn.SetWriteDeadline(t)) }

// set gives the outcome of setting a deadline, which a socket allows after its peer has closed.
func (c *clientPipe) set(err error) error {
	if !c.closed.Load() {
		return nil
	}
	return c.translate("set", err)
}

func (c *clientPipe) translate(op string, err error) error {
	switch {
	case !errors.Is(err, io.ErrClosedPipe):
		return err
	case c.closed.Load():
		return &net.OpError{Op: op, Net: "tcp", Err: net.ErrClosed}
	}
	return &net.OpError{Op: op, Net: "tcp", Err: os.NewSyscallError(op, syscall.EPIPE)}
}
