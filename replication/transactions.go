package replication

import (
	"math"
	"slices"
	"sort"

	"github.com/ksim/ksim/internal/batch"
)

// Transaction is one producer's transaction as one log shows it.
type Transaction struct {
	ProducerID int64
	// First is the offset of its first record.
	First int64
}

type endedTransaction struct {
	Transaction
	marker  int64
	aborted bool
	// oldestOpen is where the oldest transaction began that was still open after the marker.
	oldestOpen int64
}

// transactions is those of all producers in one log.
//
// Invariant: a producer has at most one open transaction. Only its marker moves that to ended.
type transactions struct {
	open  []Transaction      // by first offset
	ended []endedTransaction // by marker; copies share it, so it is only ever appended to in place
}

func (ts *transactions) indexOfOpen(producerID int64) int {
	return slices.IndexFunc(ts.open, func(t Transaction) bool { return t.ProducerID == producerID })
}

func (ts *transactions) isOpen(producerID int64) bool { return ts.indexOfOpen(producerID) >= 0 }

func (ts *transactions) oldestOpen() int64 {
	if len(ts.open) == 0 {
		return math.MaxInt64
	}
	return ts.open[0].First
}

func (ts *transactions) join(b *batch.Batch) {
	if !ts.isOpen(b.ProducerID()) {
		ts.open = append(ts.open, Transaction{b.ProducerID(), b.Base})
	}
}

func (ts *transactions) end(m batch.Marker, offset int64) {
	if i := ts.indexOfOpen(m.ProducerID); i >= 0 {
		t := ts.open[i]
		ts.open = slices.Delete(ts.open, i, i+1)
		ts.ended = append(ts.ended, endedTransaction{t, offset, !m.Commit, ts.oldestOpen()})
	}
}

// endedFrom returns those whose marker is at offset or later.
func (ts *transactions) endedFrom(offset int64) []endedTransaction {
	return ts.ended[sort.Search(len(ts.ended), func(i int) bool { return ts.ended[i].marker >= offset }):]
}

// LastStable is the end of what a read_committed consumer may read. A transaction holds it back
// until its marker is below the high watermark.
func (l *Log) LastStable() int64 {
	stable := min(l.highWatermark, l.producers.oldestOpen())
	for _, t := range l.producers.endedFrom(l.highWatermark) {
		stable = min(stable, t.First)
	}
	if stable >= l.start {
		return stable
	}
	// The transaction's first records are deleted. Kafka goes by the first batch that is left, all of it.
	if left := l.From(l.start); len(left) > 0 && !l.Kafka.StableFromStart {
		return min(left[0].Base, l.highWatermark)
	}
	return l.start
}

// AbortedIn lists the aborted transactions that overlap the offsets from first up to end.
func (l *Log) AbortedIn(first, end int64) (aborted []Transaction) {
	for _, t := range l.producers.endedFrom(first) {
		if t.aborted && t.First < end {
			aborted = append(aborted, t.Transaction)
		}
		if min(t.oldestOpen, t.marker) >= end {
			break
		}
	}
	return aborted
}

// EndedBy returns where the transaction began that the marker at an offset ended, if it ended any.
func (l *Log) EndedBy(marker int64) (first int64, ok bool) {
	if ended := l.producers.endedFrom(marker); len(ended) > 0 && ended[0].marker == marker {
		return ended[0].First, true
	}
	return 0, false
}

// Aborted reports whether a batch of this log holds records of a transaction that a later marker aborts.
func (l *Log) Aborted(b *batch.Batch) bool {
	return b.IsTransactional() && !b.IsControl() && l.Outcome(b.ProducerID(), b.Base) == batch.Aborted
}

// Outcome tells what the whole log, committed or not, says of the transaction that a producer had
// open at an offset.
func (l *Log) Outcome(producerID, offset int64) batch.Outcome {
	ps := &l.producers
	for _, t := range ps.endedFrom(offset) {
		switch {
		case t.ProducerID != producerID:
		case t.First > offset:
			return batch.Unknown
		case t.aborted:
			return batch.Aborted
		default:
			return batch.Committed
		}
	}
	if i := ps.indexOfOpen(producerID); i >= 0 && ps.open[i].First <= offset {
		return batch.Open
	}
	return batch.Unknown
}
