//go:build unix

package server

import (
	"net"
	"syscall"
)

// holdsUnread reports whether bytes wait in the socket. Go's sockets never block, so neither does this.
func holdsUnread(socket *net.TCPConn) (holds bool) {
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // a closed socket holds nothing
			n, _, _ := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
			holds = n > 0
		})
	}
	return holds
}
