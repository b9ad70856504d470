package replication

import (
	"slices"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
)

// snapshot is the producers' state as of an offset. It stands for batches that are gone or compacted.
type snapshot struct {
	producerState
	end int64
}

// snapshotProducers must be called before batches below offset are deleted or compacted. What they
// say of producers and transactions then survives a later truncation.
func (l *Log) snapshotProducers(offset int64) {
	saved := &l.producers.saved
	for _, b := range l.batches[l.search(saved.end):] {
		if b.Last >= offset {
			break
		}
		saved.record(b, clock.LongAgo)
		saved.end = b.Last + 1
	}
	saved.ended = saved.endedFrom(l.disk.start)
	l.producers.ended = l.producers.endedFrom(l.disk.start)
}

// rebuild derives the state anew from what a truncation left. A snapshot of more than that is void.
func (ps *producers) rebuild(batches []*batch.Batch) {
	if n := len(batches); n > 0 && batches[n-1].Last+1 < ps.saved.end {
		ps.saved = snapshot{}
	}
	ps.producerState = ps.saved.clone()
	for _, b := range batches {
		if b.Base >= ps.saved.end {
			ps.producerState.record(b, clock.LongAgo)
		}
	}
}

func (ps *producers) record(b *batch.Batch, now clock.Time) {
	if b.Last < ps.saved.end { // the log was cut back to before its start
		*ps = producers{}
	}
	ps.producerState.record(b, now)
}

func (ps *producerState) clone() producerState {
	byID := make(map[int64]*producer, len(ps.byID))
	for id, p := range ps.byID {
		own := *p
		own.recent, byID[id] = slices.Clone(p.recent), &own
	}
	return producerState{byID, transactions{slices.Clone(ps.open), slices.Clip(ps.ended)}}
}
