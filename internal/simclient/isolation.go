package simclient

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
)

// Visible returns the batches whose records a consumer hands on. Brokers filter nothing: they send
// markers and aborted batches too, and tell a read_committed consumer where aborted transactions begin.
func Visible(batches []*batch.Batch,
	aborted []kmsg.FetchResponseTopicPartitionAbortedTransaction) (visible []*batch.Batch) {
	slices.SortFunc(aborted, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	aborting := map[int64]bool{}
	for _, b := range batches {
		for ; len(aborted) > 0 && aborted[0].FirstOffset <= b.Last; aborted = aborted[1:] {
			aborting[aborted[0].ProducerID] = true
		}
		switch {
		case !b.IsControl() && (!b.IsTransactional() || !aborting[b.ProducerID()]):
			visible = append(visible, b)
		case aborting[b.ProducerID()]:
			if marker, ok := b.Marker(); ok && !marker.Commit {
				delete(aborting, b.ProducerID())
			}
		}
	}
	return visible
}

func (c *Consumer) isolationLevel() int8 {
	if c.settings.ReadCommitted {
		return 1
	}
	return 0
}
