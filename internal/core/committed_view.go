package core

import (
	"math"
	"slices"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/isr"
	"github.com/ksim/ksim/replication"
)

// CommittedView is a partition as a read_committed consumer sees it. It stays valid outside the cluster's lock.
type CommittedView struct {
	LogStart int64
	// Batches end at the last stable offset, and leave out markers and aborted records. The first may
	// begin before LogStart.
	Batches []*batch.Batch
	// Withheld counts the records from the last stable offset on.
	Withheld int
}

// Records decodes what the consumer would hand on.
func (v CommittedView) Records() (records []batch.Record) {
	for _, b := range v.Batches {
		records = append(records, b.RecordsFrom(v.LogStart)...)
	}
	return records
}

// readableLog returns the log of a partition's leader or, while none serves, of the replica that has committed most.
// It is nil if no broker has one. What was committed stays readable when a crash takes back the high watermark.
func (c *views) readableLog(name string, index int32) (log *replication.Log, err error) {
	topic, err := c.findPartition(name, index)
	if err != nil {
		return nil, err
	}
	state, key := topic.Partitions[index], node.Key{TopicID: topic.ID, Index: index}
	if part := c.nodes.Stored(state.Leader, key); part != nil && part.Leader != nil {
		return part.Log, nil
	}
	followers := isr.Without(state.ISR, state.Leader)
	for _, id := range state.Replicas {
		part, unheard := c.nodes.Stored(id, key), int64(0)
		if part == nil {
			continue
		}
		if slices.Contains(followers, id) { // it learns the high watermark one fetch late
			unheard = c.shortestLog(followers, key)
		}
		if stored := part.Log.WithUnknownCommits(unheard); log == nil || stored.HighWatermark() > log.HighWatermark() {
			log = stored
		}
	}
	return log, nil
}

// shortestLog returns the offset up to which all of the brokers have a partition.
func (c *views) shortestLog(ids []int32, key node.Key) int64 {
	end := int64(math.MaxInt64)
	for _, id := range ids {
		part := c.nodes.Stored(id, key)
		if part == nil {
			return 0
		}
		end = min(end, part.Log.End())
	}
	return end
}

// ReadCommitted looks at a partition's leader or, while none serves, at the replica that has committed most.
func (c *views) ReadCommitted(name string, index int32) (CommittedView, error) {
	log, err := c.readableLog(name, index)
	if log == nil {
		return CommittedView{}, err
	}
	v, stable := CommittedView{LogStart: log.Start()}, log.LastStable()
	for _, b := range log.Batches() {
		switch {
		case b.IsControl():
		case b.Last >= stable:
			v.Withheld += int(b.Count())
		case !log.Aborted(b):
			v.Batches = append(v.Batches, b)
		}
	}
	return v, nil
}
