//go:build bench && linux

package main

import (
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/broker"
)

const (
	ksim         = "ksim"
	ksimInMemory = "ksim-memory"
	kfakeName    = "kfake"
	librdkafka   = "librdkafka"
	realKafka    = "kafka"
	socket       = "socket"
)

var allTargets = []string{ksim, ksimInMemory, kfakeName, librdkafka, realKafka, socket}

const (
	topicName = "orders"
	replicas  = 3
)

// cluster is a running target with three brokers, and an empty topic of one partition on all of them.
type cluster struct {
	addrs []string
	topic string
	close func()
	// clientOptions are what franz-go needs to reach it, besides addrs.
	clientOptions []kgo.Opt
	// crash kills a broker, and skips the wait for a new leader if it can.
	crash func(id int32)
	// sim is set if the target is ksim.
	sim *broker.Cluster
}

func startKsim() *cluster { return startKsimWith() }

func startKsimInMemory() *cluster {
	c := startKsimWith(broker.InMemory())
	c.clientOptions = []kgo.Opt{kgo.Dialer(c.sim.Dial)}
	return c
}

func startKsimWith(options ...broker.Option) *cluster {
	sim := must(broker.New(append(options, broker.Topic(topicName))...))
	return &cluster{addrs: sim.Addrs(), topic: topicName, close: sim.Close, sim: sim, crash: func(id int32) {
		check(sim.Kill(id))
		check(sim.Settle())
	}}
}

func startKfake() *cluster {
	fake := must(kfake.NewCluster(kfake.NumBrokers(replicas), kfake.SeedTopics(1, topicName)))
	return &cluster{addrs: fake.ListenAddrs(), topic: topicName, close: fake.Close}
}

// checkAudit makes sure that ksim's audit was on, and that its replicas did their work.
func (c *cluster) checkAudit(records int64) {
	if c.sim == nil {
		return
	}
	report := c.sim.Audit()
	expect("records that the audit saw acknowledged", int64(report.Acknowledged), records)
	expect("records that the audit found lost or duplicated", report.Lost+report.Duplicated, 0)
	for _, id := range c.sim.Partition(c.topic, 0).Replicas {
		expect("a replica's log end", c.sim.Replica(c.topic, 0, id).LogEnd, records)
	}
}
