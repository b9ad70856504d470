package subject

import (
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/serde"
	"github.com/ksim/ksim/internal/steps/grammar"
)

var logFields = []Field{
	{Name: "log-start"}, {Name: "high-watermark"}, {Name: "log-end"},
	{Name: "records"}, {Name: "values", Kind: List}, {Name: "keys", Kind: List}, {Name: "aborted-values", Kind: List},
}

// Topic is the subject "topic".
var Topic = &Subject{
	Name: "topic", Usage: "NAME", Example: "wait topic orders",
	Summary: "A topic that may not exist yet; it then has no partitions.",
	Fields:  []Field{{Name: "partitions"}}, Implied: &grammar.Token{Key: "partitions>", Value: "1"},
}

// Partition is the subject "partition".
var Partition = &Subject{
	Name: "partition", Usage: "TOPIC/P", Example: "expect partition orders/0 leader=1 isr=1,2,3",
	Summary: "A partition as the controller has decided it, with its leader's log. `committed-values` are those that a read_committed consumer gets.",
	Fields: append([]Field{{Name: "leader"}, {Name: "epoch"}, {Name: "replicas", Kind: List}, {Name: "isr", Kind: Set},
		{Name: "elr", Kind: Set}, {Name: "last-stable"}, {Name: "committed-values", Kind: List}}, logFields...),
}

// Replica is the subject "replica".
var Replica = &Subject{
	Name: "replica", Usage: "TOPIC/P broker=B", Example: "expect replica orders/0 broker=2 records=0",
	Summary: "One broker's log of a partition, whether or not the broker runs.",
	Fields:  append([]Field{{Name: "flushed"}}, logFields...),
}

// ObserveTopic finds no partitions in a topic that does not exist.
func ObserveTopic(c *core.Cluster, name string) (Observation, error) {
	if topic := c.Metadata().Topic(name); topic != nil {
		return Observation{"partitions": len(topic.Partitions)}, nil
	}
	return Observation{"partitions": 0}, nil
}

// ObservePartition reads the controller's decision and the leader's log.
func ObservePartition(c *core.Cluster, name grammar.PartitionName) (Observation, error) {
	p, err := c.Partition(name.Topic, name.Index)
	var batches []*batch.Batch
	if err == nil && p.Leader >= 0 {
		_, batches, err = c.Replica(name.Topic, name.Index, p.Leader)
	}
	seen := observeLog(shower{c, name.Topic}, p.LogStart, p.HighWatermark, p.LogEnd, batches)
	seen["leader"], seen["epoch"], seen["replicas"], seen["isr"], seen["elr"] = p.Leader, p.LeaderEpoch,
		p.Replicas, p.ISR, p.ELR
	seen["committed-values"] = func() any {
		v, _ := c.ReadCommitted(name.Topic, name.Index) // the probe fails if it does not exist
		return shower{c, name.Topic}.texts(v.Records(), recordValue)
	}
	if err == nil {
		seen["last-stable"], err = c.LastStable(name.Topic, name.Index)
	}
	return seen, err
}

// ObserveReplica reads one broker's log.
func ObserveReplica(c *core.Cluster, name grammar.PartitionName, id int32) (Observation, error) {
	r, batches, err := c.Replica(name.Topic, name.Index, id)
	seen := observeLog(shower{c, name.Topic}, r.LogStart, r.HighWatermark, r.LogEnd, batches)
	seen["flushed"] = r.Flushed
	return seen, err
}

func observeLog(show shower, start, highWatermark, end int64, batches []*batch.Batch) Observation {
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
		"values":         func() any { return show.texts(records(false), recordValue) },
		"keys":           func() any { return show.texts(records(false), func(r batch.Record) []byte { return r.Key }) },
		"aborted-values": func() any { return show.texts(records(true), recordValue) },
	}
}

func recordValue(r batch.Record) []byte { return r.Value }

// shower spells a topic's keys and values, as JSON where the registry has their schema.
type shower struct {
	cluster *core.Cluster
	topic   string
}

func (s shower) texts(records []batch.Record, pick func(batch.Record) []byte) (list []string) {
	codec := s.cluster.Codec()
	for _, r := range records {
		list = append(list, string(pick(serde.Readable(codec, s.topic, r))))
	}
	return list
}
