package broker

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/dump"
	"github.com/ksim/ksim/internal/seed"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// TopicRecord is a record, and the partition that it is in.
type TopicRecord struct {
	Partition int32
	Record
}

// SeedRecords appends records without a client, all or none. Of each it takes Key, Value, Headers and, unless that is
// zero, Timestamp. A key goes where the Java client would send it, and records without one are dealt round.
func (c *Cluster) SeedRecords(topic string, records ...Record) error {
	return c.do("seed", seedArguments(topic, records)...)
}

// SeedPartition is [Cluster.SeedRecords] into one partition.
func (c *Cluster) SeedPartition(topic string, partition int32, records ...Record) error {
	return c.do("seed", append(seedArguments(topic, records), grammar.Option("partition", partition))...)
}

func seedArguments(topic string, records []Record) []grammar.Token {
	tokens := []grammar.Token{grammar.Word(topic)}
	for _, r := range records {
		seeded := seed.Record{Key: r.Key, Value: r.Value}
		for _, h := range r.Headers {
			seeded.Headers = append(seeded.Headers, kmsg.Header{Key: h.Key, Value: h.Value})
		}
		if !r.Timestamp.IsZero() {
			seeded.Timestamp = new(r.Timestamp.UnixMilli())
		}
		tokens = append(tokens, grammar.Option("record", seed.LineOf(seeded).String()))
	}
	return tokens
}

// TopicRecords returns the [Cluster.CommittedRecords] of all of a topic's partitions at one instant, partition by
// partition.
func (c *Cluster) TopicRecords(topic string) (records []TopicRecord) {
	c.server.TakeIn()
	logs := view(c, func(cluster *core.Cluster) (logs []core.CommittedView, _ error) {
		partitions, err := cluster.PartitionsOf(topic)
		for _, p := range partitions {
			log, _ := cluster.ReadCommitted(topic, p.Partition) // it exists
			logs = append(logs, log)
		}
		return logs, err
	})
	for index, log := range logs {
		for _, r := range recordsOf(log.Batches, log.LogStart) {
			records = append(records, TopicRecord{int32(index), r})
		}
	}
	return records
}

// WaitRecords returns the first n records that a read_committed consumer gets from a topic, which need not exist yet.
// If it gives up, it returns those that it has.
func (c *Cluster) WaitRecords(ctx context.Context, topic string, n int) (records []TopicRecord, err error) {
	if n < 1 {
		return nil, c.checked(fmt.Errorf("cannot wait for %d records; TopicRecords tells that there are none", n))
	}
	err = c.follow(ctx, topic, func(r TopicRecord) bool {
		records = append(records, r)
		return len(records) == n
	})
	if err != nil {
		err = fmt.Errorf("waiting for %d records of %s: %w, and it has %d", n, topic, err, len(records))
	}
	return records, c.checked(err)
}

// WaitRecord is [Cluster.WaitRecords] for the first record that matches. match may call the cluster.
func (c *Cluster) WaitRecord(ctx context.Context, topic string, match func(TopicRecord) bool) (TopicRecord, error) {
	var last TopicRecord
	seen := 0
	err := c.follow(ctx, topic, func(r TopicRecord) bool {
		last, seen = r, seen+1
		return match(r)
	})
	if err != nil {
		return TopicRecord{}, c.checked(fmt.Errorf("waiting for a record of %s: %w, and none of its %d matches",
			topic, err, seen))
	}
	return last, nil
}

// follow shows a topic's committed records to enough, until that reports true.
func (c *Cluster) follow(ctx context.Context, topic string, enough func(TopicRecord) bool) error {
	q := dump.Query{Topic: topic, Partition: dump.AllPartitions, Wait: waitLimit(ctx)}
	reached, err := dump.Until(ctx, c.server, q, func(partition int32, b *batch.Batch, r batch.Record) bool {
		return enough(TopicRecord{partition, recordOf(b, r)})
	})
	return whyUnreached(reached, q.Wait, err)
}
