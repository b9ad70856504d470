//go:build !unix

package server

import "net"

// holdsUnread has no way to look into a socket on this system.
func holdsUnread(*net.TCPConn) bool { return false }
