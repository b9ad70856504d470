package core

import (
	"fmt"
	"time"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
)

// DefaultMaxStoredBytes limits the records in all logs, unless the options say otherwise.
const DefaultMaxStoredBytes = 8 << 30

// MaxBrokers limits the size of a cluster.
const MaxBrokers = 100

// Network is the cluster's view of the sockets, if it has any. Its methods must not call the cluster.
type Network interface {
	// Allocate finds new addresses for a broker, one per listener, and gives up any earlier ones.
	Allocate(broker int32) ([]metadata.Endpoint, error)
	// Listen says whether a broker accepts connections from now on.
	Listen(broker int32, accept bool)
	// RotateCert gives some brokers, or else all, a new certificate.
	RotateCert(kind CertKind, brokers []int32) error
	// IsTrusted says whether a simulated client, which is one of the first listener, accepts a broker's certificate.
	IsTrusted(broker int32) bool
	// Notice tells the user something about a client or a broker.
	Notice(text string)
}

// Options configure a Cluster.
type Options struct {
	Brokers int
	// Sized says that the user chose Brokers, so that a saved cluster with another number is refused.
	Sized bool
	// From is the state to start with, or nil. Resumes says that it is this very cluster's, whose clients carry on.
	From    *Snapshot
	Resumes bool
	// Replaces may be the metadata of a cluster that also began with From, and whose clients come here next.
	Replaces *metadata.Image
	// Store is told what changes. It may be nil.
	Store node.Store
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
	// ClusterID, if set, replaces the one that would be drawn.
	ClusterID string
	// ColdStart refuses the first lookup of each kind of coordinator, as a new Kafka cluster does.
	ColdStart bool
	// Registry starts a schema registry.
	Registry bool
	// TLS and LoadBalancer ask the Network for those.
	TLS, LoadBalancer bool
	// FrozenClock says that the time of real clients will stand still.
	FrozenClock bool
	// Network may be nil for a cluster that only simulated clients use.
	Network Network
	// Notice takes the notices of a cluster without a Network. It may be nil.
	Notice func(text string)
	// Listeners are the names that settings know the Network's listeners by.
	Listeners       []string
	FirstProducerID int64
	// FirstLeaderEpoch and HadTransactions are set by Succeed.
	FirstLeaderEpoch int32
	HadTransactions  bool
	// FromZero gives the first broker the id 0.
	FromZero bool
	// AllSettings keeps the start-up settings of From from adding to Settings.
	AllSettings bool
	// MaxVersion, if set, gives the highest version at which brokers serve an API, or false if they do not.
	MaxVersion func(key int16) (int16, bool)
	// MaxStoredBytes limits the records in all logs. Zero means DefaultMaxStoredBytes.
	MaxStoredBytes int64
	// Eager runs every periodic event instead of skipping those that change nothing. The outcome is
	// the same; tests use it to show that.
	Eager bool
	// EventsOnly keeps changes of state out of the trace, for a run that no timeline will show.
	EventsOnly bool
}

// FirstBroker returns the id of the first broker.
func (o *Options) FirstBroker() int32 {
	if o.FromZero {
		return 0
	}
	return 1
}

// noNetwork gives brokers addresses that lead nowhere.
type noNetwork struct {
	notice func(string)
	tls    bool
	certs  ByBroker[CertKind]
	// newest is the highest id that has had an address, and moves counts the addresses that were replaced.
	newest, moves int32
}

func (n *noNetwork) Allocate(broker int32) ([]metadata.Endpoint, error) {
	host := "ksim.invalid"
	if broker <= n.newest {
		n.moves++
		host = fmt.Sprintf("moved-%d.%s", n.moves, host)
	}
	n.newest = max(n.newest, broker)
	return []metadata.Endpoint{{Host: host, Port: 9091 + broker}}, nil
}

func (*noNetwork) Listen(int32, bool) {}

func (n *noNetwork) RotateCert(kind CertKind, brokers []int32) error {
	if !n.tls {
		return ErrNoTLS
	}
	n.certs.Set(kind, brokers...)
	return nil
}

func (n *noNetwork) IsTrusted(broker int32) bool { return n.certs.Of(broker) == ValidCert }

func (n *noNetwork) Notice(text string) {
	if n.notice != nil {
		n.notice(text)
	}
}
