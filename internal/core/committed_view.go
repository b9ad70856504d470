package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/replication"
)

// CommittedView is what a read_committed Fetch of a whole partition would get.
type CommittedView struct {
	LogStart int64
	Batches  []*batch.Batch
	Aborted  []kmsg.FetchResponseTopicPartitionAbortedTransaction
	// Withheld is the rest of the log, from the last stable offset on.
	Withheld []*batch.Batch
}

// ReadCommitted looks at a partition's leader or, while it has none, at the replica that has committed most.
func (c *Cluster) ReadCommitted(name string, index int32) (CommittedView, error) {
	topic, err := c.findPartition(name, index)
	if err != nil {
		return CommittedView{}, err
	}
	state := topic.Partitions[index]
	var log *replication.Log
	for _, id := range state.Replicas {
		part := c.stored(id, partitionKey{topic.ID, index})
		if part != nil && (id == state.Leader || state.Leader < 0 && (log == nil || part.log.HighWatermark() > log.HighWatermark())) {
			log = part.log
		}
	}
	if log == nil {
		return CommittedView{}, nil
	}
	batches, stable, n := log.Batches(), log.LastStable(), 0
	for n < len(batches) && batches[n].Last < stable {
		n++
	}
	v := CommittedView{LogStart: log.Start(), Batches: batches[:n], Withheld: batches[n:]}
	for _, t := range log.AbortedIn(log.Start(), stable) {
		v.Aborted = append(v.Aborted, kmsg.FetchResponseTopicPartitionAbortedTransaction{ProducerID: t.ProducerID, FirstOffset: t.First})
	}
	return v, nil
}
