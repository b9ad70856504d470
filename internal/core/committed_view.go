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

// readableLog returns nil if no broker has the partition. What was committed stays readable when a crash takes back
// the high watermark.
func (c *views) readableLog(name string, index int32) (*replication.Log, error) {
	topic, err := c.findPartition(name, index)
	if err != nil {
		return nil, err
	}
	return c.nodes.ReadableLog(node.Key{TopicID: topic.ID, Index: index}, topic.Partitions[index]), nil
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
