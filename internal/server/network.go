package server

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"syscall"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
)

// Listener is one way for clients to reach every broker.
type Listener struct {
	Name string
	// The first broker listens on Host at Port, the next at Port+1, and so on. Port 0 picks free ones.
	Host string
	Port int
	// AdvertisedHost and AdvertisedPort, if set, replace Host and Port in what clients are told.
	AdvertisedHost string
	AdvertisedPort int
	// BalancerPort is that of its load balancer, if the cluster has one. 0 picks a free one.
	BalancerPort int
	// InMemory opens no socket. Only Dial reaches it.
	InMemory bool
}

// ports is one broker's sockets, by listener.
type ports struct {
	// home is where it started, and returns to on a reset. current is nil until it is allocated.
	home, current []*port
	// stopped says that the broker has stopped listening, so that to listen again is a restart.
	stopped bool
}

func (p *ports) goHome() {
	for _, port := range p.current {
		if !slices.Contains(p.home, port) {
			port.close()
		} else {
			port.refuse()
		}
	}
	p.current = nil
}

func (p *ports) close() {
	for _, port := range slices.Concat(p.home, p.current) {
		port.close()
	}
}

// network is the Server as the core sees it. Its methods run under the lock.
type network Server

func (n *network) Allocate(broker int32) ([]metadata.Endpoint, error) {
	p := n.ports[broker]
	if p == nil {
		p = &ports{}
		n.ports[broker] = p
	}
	next := p.home
	if moving := p.current != nil; moving || next == nil {
		var err error
		if next, err = n.bind(broker, moving); err != nil {
			return nil, err
		}
	}
	p.goHome()
	if p.current = next; p.home == nil {
		p.home = next
	}
	endpoints := make([]metadata.Endpoint, len(next))
	for i, port := range next {
		endpoints[i] = port.advertised
	}
	return endpoints, nil
}

// bind opens a broker's port on each listener. A broker that moves gets free ones.
func (n *network) bind(broker int32, moving bool) ([]*port, error) {
	var bound []*port
	rank := broker - n.options.Core.FirstBroker()
	for i, l := range n.options.Listeners {
		p := &port{server: (*Server)(n), broker: broker, index: i, host: l.Host, inMemory: l.InMemory}
		if l.Port != 0 && !moving {
			p.number = l.Port + int(rank)
		}
		if l.InMemory {
			n.memoryPorts++
			p.number = 9091 + n.memoryPorts
		}
		if l.Port == 0 && !l.InMemory && !moving {
			n.reopen(p)
		}
		if err := p.accept(); err != nil {
			(&ports{home: bound}).close()
			return nil, fmt.Errorf("broker %d cannot listen: %w", broker, err)
		}
		p.advertised = metadata.Endpoint{Host: cmp.Or(l.AdvertisedHost, p.host), Port: int32(p.number)}
		if l.AdvertisedPort != 0 && !moving {
			p.advertised.Port = int32(l.AdvertisedPort) + rank
		}
		bound = append(bound, p)
	}
	return bound, nil
}

func (n *network) Listen(broker int32, accept bool) {
	if accept && n.ports[broker].stopped {
		n.rereadCert(broker)
	}
	n.ports[broker].stopped = !accept
	for _, p := range n.ports[broker].current {
		if !accept {
			p.refuse()
		} else if err := p.accept(); err != nil {
			n.Notice(fmt.Sprintf("broker %d cannot listen again: %v", broker, err))
		}
	}
}

func (n *network) Notice(text string) { n.notices = append(n.notices, text) }

// Addresses returns what each broker advertises on a listener, in order of id.
func (s *Server) Addresses(listener int) (addresses []string) {
	s.Inspect(func(c *core.Cluster) {
		for _, id := range c.BrokerIDs() {
			addresses = append(addresses, s.ports[id].current[listener].advertised.String())
		}
	})
	return addresses
}

func (s *Server) currentPorts() []*port {
	all := slices.Clone(s.balancers)
	for _, ports := range s.ports {
		all = append(all, ports.current...)
	}
	return all
}

// Dial connects to an advertised address in memory.
func (s *Server) Dial(ctx context.Context, address string) (net.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.currentPorts() {
		if p.open && p.advertised.String() == address {
			client, server := net.Pipe()
			if s.protocols[p.index].TLS {
				server = s.buffered(server)
			}
			s.take(server, p, "127.0.0.1")
			return &clientPipe{Conn: client}, nil
		}
	}
	return nil, &net.OpError{Op: "dial", Net: "tcp",
		Err: fmt.Errorf("no broker listens on %s: %w", address, syscall.ECONNREFUSED)}
}
