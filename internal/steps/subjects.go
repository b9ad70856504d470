package steps

import (
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/inspect"
	"github.com/ksim/ksim/internal/steps/subject"
)

func init() {
	defineSubject(subject.Partition, parsePartitionProbe)
	defineSubject(subject.Replica, parseReplicaProbe)
	defineSubject(subject.Topic, func(a *Args) Probe {
		name := a.Word("the topic's name")
		return func(_ *Context, c *core.Cluster) (subject.Observation, error) {
			return subject.ObserveTopic(c, name)
		}
	})
	defineSubject(subject.Broker, parseBrokerProbe)
	defineSubject(subject.Parked, parseParkedProbe)
	defineSubject(subject.Fault, func(a *Args) Probe {
		name := a.Word("the fault's name")
		return func(_ *Context, c *core.Cluster) (subject.Observation, error) {
			return subject.ObserveFault(c, name)
		}
	})
}

func parsePartitionProbe(a *Args) Probe {
	name := a.Partition()
	return func(_ *Context, c *core.Cluster) (subject.Observation, error) {
		return subject.ObservePartition(c, name)
	}
}

func parseReplicaProbe(a *Args) Probe {
	name, broker := a.Partition(), a.BrokerOption("broker")
	if broker == nil {
		broker = a.selector(a.Word("broker=B"), false)
	}
	return func(ctx *Context, c *core.Cluster) (subject.Observation, error) {
		id, err := broker.one(ctx, c)
		if err != nil {
			return nil, err
		}
		return subject.ObserveReplica(c, name, id)
	}
}

func parseBrokerProbe(a *Args) Probe {
	broker := a.selector(a.Word("a broker"), false)
	return func(ctx *Context, c *core.Cluster) (subject.Observation, error) {
		id, err := broker.one(ctx, c)
		if err != nil {
			return nil, err
		}
		return subject.ObserveBroker(c, id)
	}
}

func parseParkedProbe(a *Args) Probe {
	var api string
	var partition *grammar.PartitionName
	for range 2 {
		if a.HasWord() && strings.Contains(a.Words()[0], "/") {
			partition = new(a.Partition())
		} else if a.HasWord() && api == "" {
			key, err := core.ServedAPI(a.Word(""))
			if api = key.Name(); err != nil {
				a.Failf("%w", err)
			}
		}
	}
	broker := a.BrokerOption("broker")
	client, ofClient := a.Lookup("client")
	return func(ctx *Context, c *core.Cluster) (_ subject.Observation, err error) {
		var ids []int32
		if broker != nil {
			ids, err = broker(ctx, c)
		}
		if partition != nil && err == nil {
			_, err = c.Partition(partition.Topic, partition.Index)
		}
		parked, count := c.Parked(), 0
		for _, p := range parked {
			if (api == "" || p.API == api) && (broker == nil || slices.Contains(ids, p.Broker)) &&
				(!ofClient || p.ClientID == client) &&
				(partition == nil || slices.Contains(p.Partitions, partition.String())) {
				count++
			}
		}
		return subject.Observation{"count": count, subject.Detail: func() any {
			return strings.TrimSuffix(inspect.DescribeParked(parked), "\n")
		}}, err
	}
}
