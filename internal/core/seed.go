package core

import (
	"fmt"
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/seed"
	"github.com/ksim/ksim/replication"
)

// Seed appends records on their leaders, all or none, each as a batch of its own. Followers fetch
// them like any others. No client is told anything, so the audit does not count them as acknowledged.
func (c *topicControls) Seed(name string, records []seed.Record) error {
	topic, err := c.findTopic(name)
	if err != nil {
		return err
	}
	if metadata.IsInternal(name) {
		return fmt.Errorf("only its coordinator writes to %s", name)
	}
	if c.seededTopic != topic.ID {
		c.seededTopic, c.seeded = topic.ID, 0
	}
	leaders, batches := make([]*node.Replica, len(records)), make([]*batch.Batch, len(records))
	for i, r := range records {
		index := int32((c.seeded + i) % len(topic.Partitions))
		if r.Partition != nil {
			index = *r.Partition
		} else if r.Key != nil {
			index = batch.PartitionOf(r.Key, len(topic.Partitions))
		}
		if leaders[i], batches[i], err = c.prepareSeed(name, index, r); err != nil {
			return fmt.Errorf("record %d: %w", i+1, err)
		}
	}
	if len(leaders) > 0 {
		if err := leaders[0].Proc.MakeRoom(batch.Size(batches)); err != nil {
			return err
		}
	}
	c.seeded += len(records)
	for i, part := range leaders {
		part.Append(batches[i])
	}
	c.Run()
	return nil
}

func (c *topicControls) prepareSeed(name string, index int32, r seed.Record) (*node.Replica, *batch.Batch, error) {
	topic, err := c.findPartition(name, index)
	if err != nil {
		return nil, nil, fmt.Errorf("%w; give it more, or put all records in one with partition=N", err)
	}
	part := c.nodes.Stored(topic.Partitions[index].Leader, node.Key{TopicID: topic.ID, Index: index})
	if part == nil || part.CheckLeading(node.AnyEpoch) != code.None || part.Proc.Scope.Paused() {
		return nil, nil, fmt.Errorf("%s/%d has no running leader", name, index)
	}
	if part.Proc.DiskIsFull() {
		return nil, nil, fmt.Errorf("the disk of broker %d, which leads %s/%d, is full", part.Proc.ID, name, index)
	}
	record := batch.Record{Key: r.Key, Value: r.Value, Headers: r.Headers, Timestamp: c.env.NowMillis()}
	if r.Timestamp != nil {
		record.Timestamp = *r.Timestamp
	}
	in := batch.Inspect(batch.Build(batch.Options{}, record).Bytes)
	if r.Dumped && record.Timestamp >= 0 { // or retention would delete last month's dump at its next check
		in.Batch.Skew = c.Date().Sub(time.UnixMilli(record.Timestamp))
	}
	refusal, _ := replication.Prepare(&in, part.Log.Config, part.Proc.NowMillis())
	return part, in.Batch, refusal.Err()
}
