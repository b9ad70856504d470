package steps

import (
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/inspect"
)

var logFields = []Field{
	{Name: "log-start"}, {Name: "high-watermark"}, {Name: "log-end"},
	{Name: "records"}, {Name: "values", Kind: List}, {Name: "keys", Kind: List}, {Name: "aborted-values", Kind: List},
}

func init() {
	defineSubject(Subject{
		Name: "partition", Usage: "TOPIC/P", Example: "expect partition orders/0 leader=1 isr=1,2,3",
		Summary: "A partition as the controller has decided it, with its leader's log. `committed-values` are those that a read_committed consumer gets.",
		Fields:  append([]Field{{Name: "leader"}, {Name: "epoch"}, {Name: "replicas", Kind: List}, {Name: "isr", Kind: Set}, {Name: "elr", Kind: Set}, {Name: "last-stable"}, {Name: "committed-values", Kind: List}}, logFields...),
		Parse:   parsePartitionProbe,
	})
	defineSubject(Subject{
		Name: "replica", Usage: "TOPIC/P broker=B", Example: "expect replica orders/0 broker=2 records=0",
		Summary: "One broker's log of a partition, whether or not the broker runs.",
		Fields:  append([]Field{{Name: "flushed"}}, logFields...),
		Parse:   parseReplicaProbe,
	})
	defineSubject(Subject{
		Name: "topic", Usage: "NAME", Example: "wait topic orders", Summary: "A topic that may not exist yet; it then has no partitions.",
		Fields: []Field{{Name: "partitions"}}, Implied: &grammar.Token{Key: "partitions>", Value: "1"},
		Parse: func(a *Args) Probe {
			name := a.Word("the topic's name")
			return func(_ *Context, c *core.Cluster) (Observation, error) {
				if topic := c.Metadata().Topic(name); topic != nil {
					return Observation{"partitions": len(topic.Partitions)}, nil
				}
				return Observation{"partitions": 0}, nil
			}
		},
	})
	defineSubject(Subject{
		Name: "broker", Usage: "B", Example: "expect broker 1 state=running fenced=false", Summary: "A broker's process, and its standing with the controller.",
		Fields: []Field{{Name: "state", Kind: Text, Choices: []string{"running", "starting", "paused", "down"}}, {Name: "fenced", Kind: Text, Choices: booleans}},
		Parse:  parseBrokerProbe,
	})
	defineSubject(Subject{
		Name: "parked", Usage: "[API] [TOPIC/P] [broker=B] [client=ID]", Example: "expect parked produce orders/0 count=0",
		Summary: "Clients' requests that a broker has taken and not answered.",
		Fields:  []Field{{Name: "count"}}, Implied: &grammar.Token{Key: "count>", Value: "1"},
		Parse: parseParkedProbe,
	})
	defineSubject(Subject{
		Name: "fault", Usage: "NAME", Example: "wait fault slow hits=3", Summary: "A fault that was given a name, also after its end.",
		Fields: []Field{{Name: "hits", Kind: Counter}, {Name: "ended", Kind: Text, Choices: booleans}}, Implied: &grammar.Token{Key: "hits>", Value: "1"},
		Parse: func(a *Args) Probe {
			name := a.Word("the fault's name")
			return func(_ *Context, c *core.Cluster) (Observation, error) {
				fault, err := c.NamedFault(name)
				if err != nil {
					return nil, err
				}
				return Observation{"hits": fault.Hits(), "ended": fault.Ended()}, nil
			}
		},
	})
}

func observeLog(start, highWatermark, end int64, batches []*batch.Batch) Observation {
	records := func(onlyAborted bool) (all []batch.Record) {
		for i, aborted := range batch.AbortedAmong(batches) {
			if b := batches[i]; !b.IsControl() && (aborted || !onlyAborted) {
				all = append(all, b.RecordsFrom(start)...)
			}
		}
		return all
	}
	return Observation{
		"log-start": start, "high-watermark": highWatermark, "log-end": end,
		"records":        func() any { return len(records(false)) },
		"values":         func() any { return textsOf(records(false), recordValue) },
		"keys":           func() any { return textsOf(records(false), func(r batch.Record) []byte { return r.Key }) },
		"aborted-values": func() any { return textsOf(records(true), recordValue) },
	}
}

func recordValue(r batch.Record) []byte { return r.Value }

func textsOf(records []batch.Record, pick func(batch.Record) []byte) (list []string) {
	for _, r := range records {
		list = append(list, string(pick(r)))
	}
	return list
}

func parsePartitionProbe(a *Args) Probe {
	name := a.Partition()
	return func(_ *Context, c *core.Cluster) (Observation, error) {
		p, err := c.Partition(name.Topic, name.Index)
		var batches []*batch.Batch
		if err == nil && p.Leader >= 0 {
			_, batches, err = c.Replica(name.Topic, name.Index, p.Leader)
		}
		seen := observeLog(p.LogStart, p.HighWatermark, p.LogEnd, batches)
		seen["leader"], seen["epoch"], seen["replicas"], seen["isr"], seen["elr"] = p.Leader, p.LeaderEpoch, p.Replicas, p.ISR, p.ELR
		seen["committed-values"] = func() any {
			v, _ := c.ReadCommitted(name.Topic, name.Index) // the probe fails if it does not exist
			return textsOf(v.Records(), recordValue)
		}
		if err == nil {
			seen["last-stable"], err = c.LastStable(name.Topic, name.Index)
		}
		return seen, err
	}
}

func parseReplicaProbe(a *Args) Probe {
	name, broker := a.Partition(), a.BrokerOption("broker")
	if broker == nil {
		broker = a.selector(a.Word("broker=B"), false)
	}
	return func(ctx *Context, c *core.Cluster) (Observation, error) {
		id, err := broker.one(ctx, c)
		if err != nil {
			return nil, err
		}
		r, batches, err := c.Replica(name.Topic, name.Index, id)
		seen := observeLog(r.LogStart, r.HighWatermark, r.LogEnd, batches)
		seen["flushed"] = r.Flushed
		return seen, err
	}
}

func parseBrokerProbe(a *Args) Probe {
	broker := a.selector(a.Word("a broker"), false)
	return func(ctx *Context, c *core.Cluster) (Observation, error) {
		id, err := broker.one(ctx, c)
		if err != nil {
			return nil, err
		}
		for _, b := range c.Brokers() {
			if b.ID == id {
				return Observation{"state": b.State, "fenced": b.Fenced}, nil
			}
		}
		return nil, c.CheckBrokers(id)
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
	return func(ctx *Context, c *core.Cluster) (_ Observation, err error) {
		var ids []int32
		if broker != nil {
			ids, err = broker(ctx, c)
		}
		if partition != nil && err == nil {
			_, err = c.Partition(partition.Topic, partition.Index)
		}
		parked, count := c.Parked(), 0
		for _, p := range parked {
			if (api == "" || p.API == api) && (broker == nil || slices.Contains(ids, p.Broker)) && (!ofClient || p.ClientID == client) &&
				(partition == nil || slices.Contains(p.Partitions, partition.String())) {
				count++
			}
		}
		return Observation{"count": count, detailField: func() any { return strings.TrimSuffix(inspect.DescribeParked(parked), "\n") }}, err
	}
}
