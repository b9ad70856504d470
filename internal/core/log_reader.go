package core

import (
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/replication"
)

// Cursor is how far a reader of a partition has come.
type Cursor struct {
	Offset int64
	// epoch is that of the last batch that was read, if hasEpoch.
	epoch    int32
	hasEpoch bool
}

// Reading is what a consumer would get from a cursor on. It stays valid outside the cluster's lock.
type Reading struct {
	// Batches leave out markers. The first may begin before From.
	Batches []*batch.Batch
	From    int64
	Next    Cursor
	// Withheld says that an open transaction keeps a committed reader from records that others see.
	Withheld bool
}

// ReadFrom reads the log that ReadCommitted looks at, up to the last stable offset without aborted records, or else up
// to the high watermark. If an election has taken back what was read, it goes on from where the logs part.
func (c *views) ReadFrom(name string, index int32, at Cursor, committed bool) (Reading, error) {
	log, err := c.readableLog(name, index)
	if log == nil {
		return Reading{From: at.Offset, Next: at}, err
	}
	if at.hasEpoch {
		if known := log.EndOfEpoch(at.epoch); known != replication.NoEpoch && known.End < at.Offset {
			at = Cursor{Offset: known.End}
		}
	}
	limit := log.HighWatermark()
	if committed {
		limit = log.LastStable()
	}
	r := Reading{From: max(at.Offset, log.Start()), Next: at, Withheld: limit < log.HighWatermark()}
	for _, b := range log.From(r.From) {
		if b.Last >= limit {
			break
		}
		if !b.IsControl() && (!committed || !log.Aborted(b)) {
			r.Batches = append(r.Batches, b)
		}
		r.Next = Cursor{Offset: b.Last + 1, epoch: b.LeaderEpoch(), hasEpoch: true}
	}
	return r, nil
}
