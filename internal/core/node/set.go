package node

import (
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core/controllerlink"
	"github.com/ksim/ksim/internal/core/network"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/release"
)

// Wiring joins brokers to the rest of a cluster.
type Wiring struct {
	Env        *Environment
	Controller *controllerlink.Hub
	Observer   Observer
	// Random returns a stream of its own for each name.
	Random func(name string) *rand.Rand
	// Listen says whether a broker accepts connections from now on.
	Listen func(broker int32, accept bool)
	// NewCoordinator starts what lives on a replica that has just become the leader. For most topics that is nil.
	NewCoordinator func(*Replica) Coordinator
	// MaxStoredBytes limits the records in all logs.
	MaxStoredBytes int64
	// Store is nil for a cluster that is only in memory.
	Store Store
}

// Set is the brokers of a cluster, and the links between them.
type Set struct {
	Wiring
	links   network.Links
	list    []*Node // by id
	storage storage
}

// Init prepares an empty set.
func (s *Set) Init(wiring Wiring) {
	s.Wiring, s.links = wiring, network.Links{Queue: &wiring.Env.Queue, Faults: &wiring.Env.Faults}
	s.Env.Faults.Change = s.changeConditions
}

// Spec describes a new broker.
type Spec struct {
	// ID must be above those of all others.
	ID    int32
	Kafka *release.Release
	// Static holds its start-up settings, and Given those among them that the user chose.
	Static, Given config.Values
	Tuning        config.Replication
	Endpoints     []metadata.Endpoint
	// Disk is nil for an empty one.
	Disk *Disk
}

// Add starts a broker.
func (s *Set) Add(spec Spec) {
	n := &Node{
		ID: spec.ID, Env: s.Env, Kafka: spec.Kafka, Static: spec.Static, given: spec.Given, Tuning: spec.Tuning,
		Endpoints: spec.Endpoints, set: s, CleanEpoch: -1,
	}
	n.toController, n.FromClients = s.links.Route(n.ID, faults.Controller), s.links.Route(faults.Clients, n.ID)
	s.list = append(s.list, n)
	if spec.Disk != nil {
		n.mount(spec.Disk)
	}
	n.start()
}

// Remove forgets a broker that is down.
func (s *Set) Remove(n *Node) {
	s.list = slices.DeleteFunc(s.list, func(other *Node) bool { return other == n })
}

// All returns the brokers by id. The caller must not modify the list.
func (s *Set) All() []*Node { return s.list }

// Find returns a broker, or nil.
func (s *Set) Find(id int32) *Node {
	for _, n := range s.list {
		if n.ID == id {
			return n
		}
	}
	return nil
}

// Serving returns the process of a broker that accepts connections, or nil.
func (s *Set) Serving(id int32) *Process {
	if n := s.Find(id); n != nil && n.Proc != nil && n.Proc.Serving {
		return n.Proc
	}
	return nil
}

// Stored returns what a broker's disk has of a partition, or nil.
func (s *Set) Stored(broker int32, key Key) *Replica {
	if n := s.Find(broker); n != nil {
		return n.Replicas.Get(key)
	}
	return nil
}

func (s *Set) anyStopping() bool {
	return slices.ContainsFunc(s.list, func(n *Node) bool { return n.Proc != nil && n.Proc.membership.stopping })
}

// changeConditions makes a change to the faults or to a process. Resting heartbeats and fetches count on there being
// none, so they are woken first; afterwards everyone tries again what was stuck.
func (s *Set) changeConditions(change func()) {
	for _, n := range s.list {
		if p := n.Proc; p != nil {
			p.membership.wake()
			p.fetcher.wake()
		}
	}
	change()
	s.Observer.ConditionsChanged()
	s.links.ApplyFaults()
	for _, n := range s.list {
		if p := n.Proc; p != nil {
			p.Controller.CatchUp()
			s.Env.Queue.Post(&p.reconnection)
		}
	}
}

// ChangeController makes a change to the controller's process, and records it in words that follow "the controller".
func (s *Set) ChangeController(what string, change func()) {
	s.Observer.BrokerActed(faults.Controller, what)
	s.Env.NoteChange()
	s.changeConditions(change)
}

// MetadataOffsets yields each running broker, and how far its metadata has come. In Kafka their fetches tell the
// controller so.
func (n *Node) MetadataOffsets() iter.Seq2[int32, int64] {
	return func(yield func(int32, int64) bool) {
		for _, other := range n.set.list {
			if other.Proc != nil && !yield(other.ID, other.Proc.Image.Offset) {
				return
			}
		}
	}
}
