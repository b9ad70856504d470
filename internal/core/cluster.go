// Package core is the whole cluster as one deterministic state machine. Requests and the passing of
// time go in, and replies come out. It has no goroutines, sockets or wall clock, and is not safe for
// concurrent use.
//
// This package wires the parts together, and has the controls and views that steps use. The parts are in the packages
// below it.
package core

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/controllerlink"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/observe"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/serde"
)

// Cluster is a controller, brokers and the links between them. Its methods come in groups, each of which holds only
// the parts that it needs.
type Cluster struct {
	*views
	*timekeeper
	brokerControls
	topicControls
	coordinatorControls
	faultControls
	clients
	records

	options  Options
	restored origin
	// registry is nil unless one was started.
	registry serde.Registry
}

// parts are those that New wires together.
type parts struct {
	env      node.Environment
	nodes    node.Set
	frontend frontend.Frontend
	observer observe.Observer
	hub      *controllerlink.Hub
	// controllerScope is that of the controller's first process.
	controllerScope clock.Scope
}

// New starts a cluster. All its brokers are serving when it returns.
func New(options Options) (*Cluster, error) {
	if options.From != nil {
		if err := options.TakeShape(options.From); err != nil {
			return nil, err
		}
	}
	if options.Brokers < 1 || options.Brokers > MaxBrokers {
		return nil, fmt.Errorf("a cluster has 1 to %d brokers, not %d", MaxBrokers, options.Brokers)
	}
	if options.MaxStoredBytes < 0 {
		return nil, fmt.Errorf("the limit on stored bytes cannot be %d", options.MaxStoredBytes)
	}
	if options.Network == nil {
		options.Network = &noNetwork{notice: options.Notice, tls: options.TLS}
	}
	settings, err := newStartSettings(&options)
	if err != nil {
		return nil, err
	}
	options.KafkaVersion = settings.kafka.Name
	p := &parts{}
	ctl := p.wire(&options, settings.oldest, settings.static)

	v := &views{nodes: &p.nodes, controller: ctl, listeners: options.Listeners}
	t := &timekeeper{env: &p.env, observer: &p.observer, frontend: &p.frontend, of: v}
	c := &Cluster{views: v, timekeeper: t, options: options}
	c.brokerControls = brokerControls{
		views: v, timekeeper: t, settings: settings, network: options.Network, lastID: options.FirstBroker() - 1,
	}
	c.topicControls = topicControls{views: v, timekeeper: t}
	c.coordinatorControls = coordinatorControls{views: v, timekeeper: t, topics: &c.topicControls}
	c.faultControls = faultControls{views: v, timekeeper: t, seed: options.Seed}
	c.clients = clients{network: options.Network, nodes: &p.nodes, frontend: &p.frontend, balanced: options.LoadBalancer}
	c.records = records{&p.observer}
	if err := c.startBrokers(); err != nil {
		return nil, err
	}
	if p.observer.Started(options.EventsOnly); options.From != nil {
		p.observer.RestoredStarted()
	}
	if options.Registry {
		return c, c.StartRegistry()
	}
	return c, nil
}

func (c *Cluster) startBrokers() error {
	if c.options.From != nil {
		return c.restoreBrokers()
	}
	for range c.options.Brokers {
		if _, err := c.addNode(c.settings.releaseOf(c.lastID+1), nil); err != nil {
			return err
		}
	}
	c.Run()
	return nil
}

func (p *parts) wire(options *Options, kafka *release.Release, static config.Values) *controller.Controller {
	// idSeed is for what a client may remember from an earlier cluster.
	idSeed := options.Seed + options.IDSalt
	if options.From != nil {
		idSeed += uint64(options.From.Controller.Image.Offset) << 32 // or one seed would give its ids out again
	}
	randomIDs := func(name string) *rand.Rand { return randomStream(idSeed, name) }
	p.env = node.Environment{
		Start: options.Start, ColdStart: options.ColdStart, FrozenClock: options.FrozenClock,
		ClusterID: base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint64([]byte("ksim-sim"), idSeed)),
	}
	p.env.ClusterID = cmp.Or(options.ClusterID, p.env.ClusterID)
	p.env.Queue.Eager, p.env.MaxVersion = options.Eager, options.MaxVersion
	own := controller.Options{
		Queue:            &p.env.Queue,
		Start:            options.Start,
		Random:           randomIDs("controller"),
		Static:           static,
		Listener:         p,
		SessionTimeout:   config.Levels{Static: static}.BrokerValue("broker.session.timeout.ms").Millis(),
		Scope:            &p.controllerScope,
		FirstProducerID:  options.FirstProducerID,
		FirstLeaderEpoch: options.FirstLeaderEpoch,
		Kafka:            kafka,
	}
	var ctl *controller.Controller
	if options.From == nil {
		ctl = controller.New(own)
	} else {
		ctl = p.restoreController(options, own)
	}
	p.hub = controllerlink.NewHub(ctl, &p.env.Queue, &p.env.Faults)
	p.nodes.Init(node.Wiring{
		Env: &p.env, Controller: p.hub, Observer: &p.observer, Random: randomIDs, Listen: options.Network.Listen,
		NewCoordinator: func(part *node.Replica) node.Coordinator {
			return coordinator.Start(part, p.observer.Coordinators())
		},
		MaxStoredBytes: cmp.Or(options.MaxStoredBytes, DefaultMaxStoredBytes), Store: options.Store,
	})
	p.frontend = frontend.Frontend{
		APIs: apis, Observer: &p.observer, Injector: frontend.Injector{Env: &p.env, Metadata: ctl.Image},
		Shares: &p.observer,
	}
	p.observer.Frontend = &p.frontend
	p.observer.Watch(&p.nodes, ctl, options.Network.Notice)
	return ctl
}

// Publish, Decided and BrokerChanged carry what the controller does to the brokers and the observer.
func (p *parts) Publish(delta *metadata.Delta) {
	p.env.NoteChange()
	p.observer.Published(delta)
	p.hub.Publish(delta)
}

func (p *parts) Decided(d controller.Decision)       { p.observer.Decided(d) }
func (p *parts) BrokerChanged(id int32, what string) { p.observer.BrokerActed(id, what) }

// Random returns a stream of its own for each name, so that one user of chance cannot shift another.
func (c *Cluster) Random(name string) *rand.Rand { return randomStream(c.options.Seed, name) }

func randomStream(seed uint64, name string) *rand.Rand {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return rand.New(rand.NewPCG(seed, hash.Sum64()))
}

// UnusedProducerID returns an id above all that were given out.
func (c *Cluster) UnusedProducerID() int64 { return c.controller.AllocateProducerIDs() }

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

// NoticeIdle tells the user which of the settings that they gave change nothing.
func (c *Cluster) NoticeIdle(values config.Values) {
	for _, text := range config.IdleNotices(values, c.options.Listeners) {
		c.Tell(text)
	}
}

// Tell gives the user a notice that concerns no broker.
func (c *Cluster) Tell(text string) { c.options.Network.Notice(text) }
