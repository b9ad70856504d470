// Package server is the shell around the core: sockets, goroutines and the wall clock. Connections
// call the core under one mutex; framing, decoding, checksums and writes happen outside it.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/inspect"
	"github.com/ksim/ksim/internal/survivors"
)

// ErrClosed is the error of every call after Close.
var ErrClosed = errors.New("the cluster is closed")

// freshProducerIDs bounds a cluster's first producer id, far within what a number in JSON holds exactly.
const freshProducerIDs = 1e14

// Options configure a Server.
type Options struct {
	Core core.Options
	// Listeners default to one on free loopback ports.
	Listeners []Listener
	Security  Security
	// Listen, if set, opens the sockets in place of net.Listen. It is called under the lock.
	Listen func(network, address string) (net.Listener, error)
	// DataDir is a folder that keeps the cluster's state, or empty. What it holds comes before Core.From.
	DataDir string
	// FromVariables says that an image's variables describe the node. As in Kafka, DataDir then adds no start-up
	// settings to theirs. Saved state keeps its brokers' ids, whichever they give.
	FromVariables bool
	// ManualClock freezes the base clock, so that only steps move time.
	ManualClock bool
	// Notice is told what the user should know about clients. It is called outside the lock.
	Notice func(text string)
	// Broken is told once if the core fails one of its own checks, or DataDir a write. The server then serves no more.
	Broken func(err error)
}

// Server runs one cluster for real clients.
type Server struct {
	options  Options
	routines sync.WaitGroup
	hooks    atomic.Pointer[[]*Hook]
	tapper   atomic.Pointer[Tapper]
	// done ends with the server.
	done context.Context
	end  context.CancelCauseFunc

	protocols   []Protocol // by listener
	pki         *PKI
	credentials []metadata.SetCredential

	resetting sync.Mutex

	mu          sync.Mutex
	cluster     *core.Cluster
	clock       baseClock
	ports       map[int32]*ports
	balancers   []*port // by listener, if the cluster has them
	memoryPorts int     // how many were given out
	conns       map[*conn]struct{}
	occupied    map[origin]int // how many connections brokers have taken
	survivors   survivors.Clients
	strays      survivors.Strays
	// admitted is closed once clients may reach the cluster.
	admitted chan struct{}
	prepared bool // for the first time
	waits    []*wait
	notices  []string
	broken   error
	keeper   keeper
	// registryStarted is set by StartRegistry.
	registryStarted bool
	// savedLogins says that it began with users from saved state, and that clients log in.
	savedLogins bool
}

// New starts a cluster and binds its ports. Clients that connect wait until Admit is called.
func New(options Options) (*Server, error) {
	if len(options.Listeners) == 0 {
		options.Listeners = []Listener{{Host: "127.0.0.1"}}
	}
	s := &Server{options: options, ports: map[int32]*ports{}, conns: map[*conn]struct{}{}, occupied: map[origin]int{},
		admitted: make(chan struct{})}
	s.clock.wake = s.tick
	s.done, s.end = context.WithCancelCause(context.Background())
	s.options.Core.Network, s.options.Core.FrozenClock = (*network)(s), options.ManualClock
	if !options.Core.Seeded {
		// Clients may have outlived an earlier cluster at this address. If a new producer got the id of
		// one of them, brokers would take the writes of one for retries of the other's.
		s.options.Core.IDSalt, s.options.Core.FirstProducerID = rand.Uint64(), rand.Int64N(freshProducerIDs)
	}
	if err := s.start(); err != nil {
		s.Close()
		return nil, err
	}
	s.warnOfSettings()
	return s, nil
}

func (s *Server) start() error {
	resumed, err := s.takeSavedState()
	if err == nil {
		err = s.secure()
	}
	if err != nil {
		return err
	}
	options := s.options.Core
	if resumed != nil {
		options.From, options.Resumes, options.FirstProducerID = resumed, true, 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err = s.newCluster(options); err == nil && options.LoadBalancer {
		err = s.openBalancers()
	}
	s.savedLogins = err == nil && s.isRestored() && slices.ContainsFunc(s.protocols, hasSASL) &&
		len(s.cluster.Metadata().Credentials) > 0
	return err
}

func (s *Server) newCluster(options core.Options) error {
	if s.pki != nil {
		s.pki.shown.Set(shownCert{Certificate: s.pki.first})
	}
	s.clock.restart(s.options.ManualClock)
	options.Start = cmp.Or(options.Start, s.clock.last)
	cluster, err := core.New(options)
	if err == nil {
		s.cluster = cluster
		cluster.Provision(s.credentials, s.options.Security.ACLs)
	}
	return err
}

// Admit lets clients in, once the cluster is prepared.
func (s *Server) Admit() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.admitted)
	s.prepared = true
	for _, p := range s.currentPorts() {
		p.attend()
	}
}

// Do calls f with the cluster to itself, brought up to the present time.
func (s *Server) Do(f func(*core.Cluster) error) (err error) {
	var broken error
	s.mu.Lock()
	defer func() {
		if p := recover(); p != nil {
			broken = fmt.Errorf("%w\nrecent events:\n%s", &steps.Crash{Value: p, Stack: debug.Stack()},
				inspect.RecentEvents(s.cluster, 50))
		}
		if broken != nil {
			s.shutDown(broken)
			s.broken, err = broken, broken
		}
		notices := s.notices
		s.notices = nil
		s.mu.Unlock()
		if broken != nil || len(notices) > 0 {
			s.tell(notices, broken)
		}
	}()
	if s.done.Err() != nil {
		return context.Cause(s.done)
	}
	s.clock.catchUp(s.cluster)
	err = f(s.cluster)
	s.cluster.Run()
	s.stopAtBreach()
	if broken = s.store(); broken != nil {
		return broken
	}
	s.finishWaits()
	s.clock.arm(s.cluster)
	return err
}

// stopAtBreach treats what check-invariants finds like any other bug. Each breach comes with a notice.
func (s *Server) stopAtBreach() {
	if len(s.notices) > 0 && s.cluster.ChecksInvariants() {
		if breaches := s.cluster.BrokenInvariants(); len(breaches) > 0 {
			panic(breaches[0].Text())
		}
	}
}

// tell runs the user's code as callUser does, so that it may call Close too.
func (s *Server) tell(notices []string, broken error) {
	if broken != nil && s.options.Broken != nil {
		go s.options.Broken(broken)
	}
	if len(notices) == 0 || s.options.Notice == nil {
		return
	}
	told := make(chan struct{})
	go func() {
		defer close(told)
		for _, text := range notices {
			s.options.Notice(text)
		}
	}()
	select {
	case <-told:
	case <-s.done.Done():
	}
}

// Ended returns why the server has ended, or nil. It does not wait for the lock.
func (s *Server) Ended() error { return context.Cause(s.done) }

// Broken returns the error with which the core failed one of its own checks, or nil.
func (s *Server) Broken() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.broken
}

// Inspect calls f, which must change nothing, with the cluster to itself. It works after Close too.
func (s *Server) Inspect(f func(*core.Cluster)) {
	if s.Do(func(c *core.Cluster) error { f(c); return nil }) == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.broken != nil {
		defer func() { _ = recover() }() // the bug was reported with its trace, which a second panic would bury
	}
	f(s.cluster)
}

func (s *Server) tick() {
	_ = s.Do(func(*core.Cluster) error { // an error only says that the server has ended
		s.clock.fired()
		return nil
	})
}

// Reset implements steps.Host.
func (s *Server) Reset(prepare func() error) error {
	s.resetting.Lock()
	defer s.resetting.Unlock()
	admitted := make(chan struct{})
	defer close(admitted)
	err := s.Do(func(old *core.Cluster) error {
		if err := s.store(); err != nil { // for the replies that it withholds
			return err
		}
		s.admitted = admitted
		s.dropAllButSurvivors(old)
		for _, p := range s.ports {
			p.goHome()
			p.stopped = true
		}
		s.options.Core.Succeed(old)
		options := s.options.Core
		if options.From != nil {
			options.Replaces = old.Metadata()
		}
		err := s.newCluster(options)
		if s.keeper.following = s.keeper.following && err != nil; err == nil {
			s.moveSurvivors()
		} else {
			s.dropConns()
			s.survivors = nil
		}
		return err
	})
	if err != nil {
		return err
	}
	err = cmp.Or(prepare(), s.Do(func(c *core.Cluster) error { c.AwaitOldProducers(); return nil }))
	return cmp.Or(s.keep(), err, s.Do(func(c *core.Cluster) error { s.releaseSurvivors(c); return nil }))
}

// Close ends the cluster, and returns once its ports are free and its goroutines gone. It can be
// called more than once.
func (s *Server) Close() {
	s.end(ErrClosed) // a step that is skipping time sees it, and gives up the lock
	s.mu.Lock()
	s.shutDown(ErrClosed)
	s.mu.Unlock()
	s.routines.Wait()
	s.keeper.close()
}

func (s *Server) shutDown(cause error) {
	s.end(cause)
	s.clock.stop()
	for _, p := range s.ports {
		p.close()
	}
	for _, p := range s.balancers {
		p.close()
	}
	s.dropConns()
}

func (s *Server) dropConns() {
	for c := range s.conns {
		c.abort()
	}
	clear(s.conns)
	clear(s.occupied)
}
