package server

import (
	"cmp"
	"fmt"
	"net"
	"slices"

	"github.com/ksim/ksim/internal/metadata"
)

// balancer is the broker of a load balancer's port.
const balancer = metadata.NoBroker

// openBalancers gives each listener one more port, which stays open for as long as the server runs.
func (s *Server) openBalancers() error {
	for i, l := range s.options.Listeners {
		p := &port{server: s, broker: balancer, index: i, host: l.Host, number: l.BalancerPort, inMemory: l.InMemory}
		if l.InMemory {
			p.number = 9090
		}
		if err := p.accept(); err != nil {
			return fmt.Errorf("the load balancer cannot listen: %w", err)
		}
		p.advertised = metadata.Endpoint{Host: cmp.Or(l.AdvertisedHost, l.Host), Port: int32(p.number)}
		s.balancers = append(s.balancers, p)
	}
	return nil
}

// take serves a connection at its port's broker. A load balancer's go to the brokers that pass a health check, in
// turn, and are closed if there is none. The lock is held.
func (s *Server) take(socket net.Conn, p *port, clientHost string) {
	broker := p.broker
	if broker == balancer {
		healthy := s.cluster.Reachable()
		if len(healthy) == 0 {
			_ = socket.Close()
			return
		}
		next, _ := slices.BinarySearch(healthy, p.lastChosen+1)
		broker = healthy[next%len(healthy)]
		p.lastChosen = broker
	}
	s.adopt(socket, p, broker, clientHost)
}

// Bootstrap returns what clients of a listener start from: its load balancer, or else every broker.
func (s *Server) Bootstrap(listener int) []string {
	if s.balancers != nil {
		return []string{s.balancers[listener].advertised.String()}
	}
	return s.Addresses(listener)
}
