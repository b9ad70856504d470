package broker

import (
	"fmt"
	"math"
	"net"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/server"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// Option configures a cluster. None is required, and the zero Option does nothing.
type Option struct{ apply func(*settings) error }

type settings struct {
	server  server.Options
	startUp []*steps.Script
	logf    func(format string, args ...any)
}

func option(apply func(*settings)) Option {
	return Option{func(s *settings) error { apply(s); return nil }}
}

// Brokers sets the number of brokers, whose ids count from 1. The default is 3.
func Brokers(n int) Option {
	return option(func(s *settings) { s.server.Core.Brokers, s.server.Core.Sized = n, true })
}

// IDsFromZero has the brokers' ids count from 0, as kfake's do.
func IDsFromZero() Option { return option(func(s *settings) { s.server.Core.FromZero = true }) }

// ClusterID sets the id that brokers report for their cluster. That of a saved cluster comes first.
func ClusterID(id string) Option {
	return Option{func(s *settings) error {
		if s.server.Core.ClusterID = id; id == "" || len(id) > math.MaxInt16 {
			return fmt.Errorf("a cluster id has 1 to %d bytes, not %d", math.MaxInt16, len(id))
		}
		return nil
	}}
}

// Topic creates a topic at start. Each option is [Partitions], [Replication] or [Replicas], or has the form
// "key=value", and is one of those or a Kafka topic setting:
//
//	broker.Topic("orders", broker.Partitions(3), "min.insync.replicas=2")
func Topic(name string, options ...string) Option {
	return Option{func(s *settings) error {
		step, err := steps.New("topic", named(name, options)...)
		if err != nil {
			return fmt.Errorf("topic %s: %w", name, err)
		}
		s.startUp = append(s.startUp, &steps.Script{Steps: []*steps.Step{step}})
		return nil
	}}
}

func named(name string, options []string) []grammar.Token {
	return append([]grammar.Token{grammar.Word(name)}, arguments(options)...)
}

func arguments(options []string) (tokens []grammar.Token) {
	for _, option := range options {
		tokens = append(tokens, grammar.Argument(option))
	}
	return tokens
}

// Set gives Kafka broker settings, each as "key=value". "2:key=value" is for broker 2 alone.
func Set(brokerSettings ...string) Option {
	return Option{func(s *settings) error {
		if s.server.Core.Settings == nil {
			s.server.Core.Settings = config.Values{}
		}
		return steps.AddSettings(s.server.Core.Settings, brokerSettings)
	}}
}

// Init runs steps at start, before any client is let in, and again after each Reset. A schema step needs the
// package registry, whose Start then serves what it has registered.
func Init(script string) Option {
	return Option{func(s *settings) error {
		parsed, err := steps.ParseText("", script)
		s.startUp = append(s.startUp, parsed)
		return err
	}}
}

// ManualClock freezes cluster time, so that only Advance and Settle move it. Replication takes no
// time and goes on; lag, fencing and timeouts wait for the test.
func ManualClock() Option { return option(func(s *settings) { s.server.ManualClock = true }) }

// InMemory opens no sockets: clients connect through [Cluster.Dial]. With it, a cluster and its
// clients can run inside testing/synctest.
func InMemory() Option {
	return option(func(s *settings) { s.server.Listeners = []server.Listener{{Host: "ksim.invalid", InMemory: true}} })
}

// Port puts the brokers on the loopback ports first, first+1, and so on. By default they get free ones.
func Port(first int) Option {
	return option(func(s *settings) { s.server.Listeners = []server.Listener{{Host: "127.0.0.1", Port: first}} })
}

// Listen has a function open the brokers' sockets in place of [net.Listen]. A broker advertises the address of its
// listener, and asks for that one when it starts again. The function must not call the cluster.
func Listen(listen func(network, address string) (net.Listener, error)) Option {
	return option(func(s *settings) { s.server.Listen = listen })
}

// LoadBalancer gives the cluster one more address, [Cluster.Bootstrap], which never changes and leads to some running
// broker. By it a client can find its way back after all brokers have moved.
func LoadBalancer() Option { return option(func(s *settings) { s.server.Core.LoadBalancer = true }) }

// KafkaVersion makes the cluster stand in for an older release: "4.0", "3.9" or "3.6". That sets the
// request versions, and the behaviour that differs. The default is "4.4".
func KafkaVersion(version string) Option {
	return option(func(s *settings) { s.server.Core.KafkaVersion = version })
}

// MaxVersions caps the request versions that brokers offer and serve, and hides the APIs that versions does not have.
// It takes a value of franz-go's package kversion. Unlike [KafkaVersion], it changes no behaviour.
func MaxVersions(versions interface{ LookupMaxKeyVersion(key int16) (int16, bool) }) Option {
	return option(func(s *settings) { s.server.Core.MaxVersion = versions.LookupMaxKeyVersion })
}

// MaxStoredBytes limits the records that the cluster keeps in memory, with each partition counted
// once. A write past it fails with POLICY_VIOLATION. The default is 8 GiB.
func MaxStoredBytes(n int64) Option {
	return option(func(s *settings) { s.server.Core.MaxStoredBytes = n })
}

// ColdStart refuses the first lookup of a group's coordinator, and of a transaction's, as a new Kafka
// cluster does while it creates their topics. That costs the client a back-off. It also makes a streams group wait a
// heartbeat for its internal topics.
func ColdStart() Option { return option(func(s *settings) { s.server.Core.ColdStart = true }) }

// RandomSeed sets the seed of the cluster's ids and chances. Without it, chances have the seed 0, and
// ids are fresh, so that a client which outlives one cluster meets none of them in the next.
func RandomSeed(seed uint64) Option {
	return option(func(s *settings) { s.server.Core.Seed, s.server.Core.Seeded = seed, true })
}

// Logf receives notices, such as a request for an API that is not served. The default is the
// test's log or, without a test, package log.
func Logf(logf func(format string, args ...any)) Option {
	return option(func(s *settings) { s.logf = logf })
}
