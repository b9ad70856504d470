// Package core is the whole cluster as one deterministic state machine. Requests and the passing of
// time go in, and replies come out. It has no goroutines, sockets or wall clock, and is not safe for
// concurrent use.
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
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/trace"
)

// MaxBrokers limits the size of a cluster.
const MaxBrokers = 100

// Network is the cluster's view of the sockets, if it has any. Its methods must not call the cluster.
type Network interface {
	// Allocate finds new addresses for a broker, one per listener, and gives up any earlier ones.
	Allocate(broker int32) ([]metadata.Endpoint, error)
	// Listen says whether a broker accepts connections from now on.
	Listen(broker int32, accept bool)
	// Notice tells the user something about a client or a broker.
	Notice(text string)
}

// Options configure a Cluster.
type Options struct {
	Brokers int
	// Settings are broker settings by Kafka's names. A name of the form ID:NAME applies to one broker.
	Settings config.Values
	// KafkaVersion is the release to stand in for, such as "3.9". Empty means the newest.
	KafkaVersion string
	// Start is the date at which cluster time begins.
	Start time.Time
	Seed  uint64
	// Seeded says that the user chose Seed, and so wants the same ids each time, with real clients too.
	Seeded bool
	// IDSalt changes the ids of the cluster, its topics, members and fetch sessions, and none of its chances.
	IDSalt uint64
	// ColdStart refuses the first lookup of each kind of coordinator, as a new Kafka cluster does.
	ColdStart bool
	// FrozenClock says that the time of real clients will stand still.
	FrozenClock bool
	// Network may be nil for a cluster that only simulated clients use.
	Network Network
	// Notice takes the notices of a cluster without a Network. It may be nil.
	Notice func(text string)
	// Listeners are the names that settings know the Network's listeners by.
	Listeners       []string
	FirstProducerID int64
	// MaxStoredBytes limits the records in all logs. Zero means DefaultMaxStoredBytes.
	MaxStoredBytes int64
	// Eager runs every periodic event instead of skipping those that change nothing. The outcome is
	// the same; tests use it to show that.
	Eager bool
	// EventsOnly keeps changes of state out of the trace, for a run that no timeline will show.
	EventsOnly bool
}

// Cluster is a controller, brokers and the links between them.
type Cluster struct {
	options   Options
	release   *release.Release
	id        string
	static    config.Values
	perBroker map[int32]config.Values
	started   bool

	// queue is cluster time. clientQueue is the time that real clients have lived through.
	queue, clientQueue clock.Queue
	skipped            time.Duration
	ended              func() error
	// hidden is the part of skipped that came after the first real client.
	hidden      time.Duration
	realClients bool
	// lastChange is when a leader, an ISR, a fencing or a log end last changed.
	lastChange clock.Time

	// seeded counts the records of the latest seeds of one topic, which go on round its partitions.
	seeded      int
	seededTopic metadata.TopicID

	controller   *controller.Controller
	nodes        []*node // by id
	lastBrokerID int32
	links        links
	faults       []*Fault // in force, oldest first
	faultCount   int      // ever added
	named        map[string]*Fault
	connCount    int
	trace        trace.Log
	ledger       ledger.Ledger
	// eras holds the first epoch of each era of a partition but its first. See CheckInvariants.
	eras    map[partitionKey][]int32
	watch   outageWatch
	storage storage
}

// New starts a cluster. All its brokers are serving when it returns.
func New(options Options) (*Cluster, error) {
	if options.Brokers < 1 || options.Brokers > MaxBrokers {
		return nil, fmt.Errorf("a cluster has 1 to %d brokers, not %d", MaxBrokers, options.Brokers)
	}
	if options.MaxStoredBytes < 0 {
		return nil, fmt.Errorf("the limit on stored bytes cannot be %d", options.MaxStoredBytes)
	}
	if options.Network == nil {
		options.Network = noNetwork{options.Notice}
	}
	kafka, err := release.Find(options.KafkaVersion)
	if err != nil {
		return nil, err
	}
	c := &Cluster{options: options, release: kafka, trace: trace.Log{EventsOnly: true}}
	c.ledger.Cluster = (*audited)(c)
	c.queue.Eager = options.Eager
	if err := c.loadSettings(); err != nil {
		return nil, err
	}
	random := c.randomIDs("controller")
	c.id = base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint64([]byte("ksim-sim"), options.Seed+options.IDSalt))
	c.controller = controller.New(controller.Options{
		Queue:           &c.queue,
		Random:          random,
		Static:          c.static,
		Listener:        (*controllerListener)(c),
		SessionTimeout:  config.Levels{Static: c.static}.BrokerValue("broker.session.timeout.ms").Millis(),
		ELR:             c.startsWith(metadata.ELRFeature),
		FirstProducerID: options.FirstProducerID,
		TopicSettings:   config.Topics.With(kafka.Topics),
	})
	for range options.Brokers {
		if _, err := c.addNode(); err != nil {
			return nil, err
		}
	}
	c.Run()
	c.started, c.trace.EventsOnly = true, options.EventsOnly
	c.traceConditions()
	return c, nil
}

// Random returns a stream of its own for each name, so that one user of chance cannot shift another.
func (c *Cluster) Random(name string) *rand.Rand { return randomStream(c.options.Seed, name) }

// randomIDs is Random for what a client may remember from an earlier cluster.
func (c *Cluster) randomIDs(name string) *rand.Rand {
	return randomStream(c.options.Seed+c.options.IDSalt, name)
}

func randomStream(seed uint64, name string) *rand.Rand {
	hash := fnv.New64a()
	hash.Write([]byte(name))
	return rand.New(rand.NewPCG(seed, hash.Sum64()))
}

// Trace returns the record of events.
func (c *Cluster) Trace() *trace.Log { return &c.trace }

// Record adds an event to the trace, at the present time.
func (c *Cluster) Record(e trace.Event) {
	if c.started { // how a cluster starts is always the same
		e.At = c.queue.Now()
		c.trace.Add(e)
	}
}

// Notice tells the user about something that a broker saw, and records it.
func (c *Cluster) Notice(broker int32, format string, args ...any) {
	e := trace.Event{Kind: trace.Notice, Broker: broker, Note: fmt.Sprintf(format, args...)}
	c.Record(e)
	c.options.Network.Notice(e.Text())
}

// UnusedProducerID returns an id above all that were given out.
func (c *Cluster) UnusedProducerID() int64 { return c.controller.AllocateProducerIDs() }

// noNetwork gives brokers addresses that lead nowhere.
type noNetwork struct{ notice func(string) }

func (noNetwork) Allocate(broker int32) ([]metadata.Endpoint, error) {
	return []metadata.Endpoint{{Host: "ksim.invalid", Port: 9091 + broker}}, nil
}
func (noNetwork) Listen(int32, bool) {}

func (n noNetwork) Notice(text string) {
	if n.notice != nil {
		n.notice(text)
	}
}

func sortedKeys[K cmp.Ordered, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }
