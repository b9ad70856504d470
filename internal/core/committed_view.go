package core

import (
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core/node"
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

// readableLog returns the log of a partition's leader or, while it has none, of the replica that has committed most.
// It is nil if no broker has one. What was committed stays readable when a crash takes back the high watermark.
func (c *views) readableLog(name string, index int32) (log *replication.Log, err error) {
	topic, err := c.findPartition(name, index)
	if err != nil {
		return nil, err
	}
	state := topic.Partitions[index]
	for _, id := range state.Replicas {
		part := c.nodes.Stored(id, node.Key{TopicID: topic.ID, Index: index})
		if part == nil {
			continue
		}
		stored := part.Log
		if part.Leader == nil {
			stored = stored.WithForgottenCommits()
		}
		if id == state.Leader || state.Leader < 0 && (log == nil || stored.HighWatermark() > log.HighWatermark()) {
			log = stored
		}
	}
	return log, nil
}

// ReadCommitted looks at a partition's leader or, while it has none, at the replica that has committed most.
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
