//go:build unix

package server

import (
	"errors"
	"net"
	"syscall"
)

// holdsUnread reports whether bytes wait in the socket, or the client's hang-up. Go's sockets never block, so neither
// does this.
func holdsUnread(socket *net.TCPConn) (holds bool) {
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // a closed socket holds nothing
			_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
			holds = err == nil || errors.Is(err, syscall.ECONNRESET)
		})
	}
	return holds
}
