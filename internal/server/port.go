package server

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"time"

	"github.com/ksim/ksim/internal/metadata"
)

// acceptRetry is the pause after a failed accept, as when the process is out of file descriptors.
const acceptRetry = 50 * time.Millisecond

// port is one broker's socket, or the load balancer's, on one listener. Its methods run under the lock.
type port struct {
	server     *Server
	broker     int32
	index      int
	host       string
	number     int
	inMemory   bool
	advertised metadata.Endpoint

	// lastChosen is the broker that got a load balancer's latest connection.
	lastChosen int32

	open bool
	// listener is a pointer so that it can be compared, which a user's own cannot always be.
	listener *net.Listener
	// placeholder keeps the port from being given to someone else while the broker is down.
	placeholder []net.Conn
}

func (p *port) owner() string {
	if p.broker == balancer {
		return "the load balancer"
	}
	return fmt.Sprint("broker ", p.broker)
}

func (p *port) listen() (net.Listener, error) {
	address := net.JoinHostPort(p.host, strconv.Itoa(p.number))
	if listen := p.server.options.Listen; listen != nil {
		return listen("tcp", address)
	}
	// Keep-alive probes cost system calls on each connection, and the broker's idle timer does their job.
	config := net.ListenConfig{KeepAlive: -1}
	config.SetMultipathTCP(false)
	return config.Listen(p.server.done, "tcp", address)
}

func (p *port) accept() error {
	if p.open || p.inMemory {
		p.open = true
		return nil
	}
	listener, err := p.listen()
	if err != nil {
		return err
	}
	bound, err := netip.ParseAddrPort(listener.Addr().String())
	if err != nil {
		_ = listener.Close()
		return fmt.Errorf("the listener's address, %q, is not an IP address and a port", listener.Addr())
	}
	if p.server.options.Listen != nil && !bound.Addr().IsUnspecified() {
		p.host = bound.Addr().String()
	}
	p.close()
	p.open, p.listener, p.number = true, &listener, int(bound.Port())
	p.attend()
	return nil
}

// attend takes the port's connections. Until the cluster is prepared, they wait in the system's backlog.
func (p *port) attend() {
	if listener := p.listener; listener != nil && p.server.prepared {
		p.server.routines.Go(func() { p.acceptAll(listener) })
	}
}

func (p *port) acceptAll(listener *net.Listener) {
	s := p.server
	told := false
	for {
		socket, err := (*listener).Accept()
		if errors.Is(err, net.ErrClosed) || err != nil && !p.listensOn(listener) {
			return
		}
		if err != nil {
			if !told {
				told = true
				s.tell([]string{fmt.Sprintf("%s cannot take connections: %v; they wait until others close, and ulimit -n allows more", p.owner(), err)}, nil)
			}
			time.Sleep(acceptRetry)
			continue
		}
		s.mu.Lock()
		if p.listener == listener {
			s.take(socket, p, remoteHost(socket))
		} else {
			_ = socket.Close()
		}
		s.mu.Unlock()
	}
}

// listensOn is for a user's listener, which may have an error of its own for being closed. It takes the lock.
func (p *port) listensOn(listener *net.Listener) bool {
	p.server.mu.Lock()
	defer p.server.mu.Unlock()
	return p.listener == listener
}

func remoteHost(socket net.Conn) string {
	if remote, ok := socket.RemoteAddr().(*net.TCPAddr); ok {
		return remote.IP.String()
	}
	return "127.0.0.1"
}

// refuse makes connections fail as they do at a dead broker. The system gives out no port on which
// a connection is open, so one to ourselves holds it. If that fails, the port is merely not held.
func (p *port) refuse() {
	if !p.open {
		return
	}
	if p.close(); p.inMemory || p.server.options.Listen != nil {
		return
	}
	listener, err := p.listen()
	if err != nil {
		return
	}
	defer listener.Close()
	outgoing, err := net.DialTimeout("tcp", listener.Addr().String(), time.Second)
	if err != nil {
		return
	}
	p.placeholder = []net.Conn{outgoing}
	_ = listener.(*net.TCPListener).SetDeadline(time.Now().Add(time.Second))
	for {
		incoming, err := listener.Accept()
		if err != nil {
			return
		}
		if incoming.RemoteAddr().(*net.TCPAddr).Port == outgoing.LocalAddr().(*net.TCPAddr).Port {
			p.placeholder = append(p.placeholder, incoming)
			return
		}
		_ = incoming.Close()
	}
}

func (p *port) close() {
	if p.listener != nil {
		_ = (*p.listener).Close()
	}
	for _, c := range p.placeholder {
		_ = c.Close()
	}
	p.open, p.listener, p.placeholder = false, nil, nil
}
