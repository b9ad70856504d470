package replication

import (
	"slices"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
)

// bytesPerCopiedEntry is how much memory a copy of the batch list must free for each entry that it
// copies. That keeps both the copying and the memory that is held back proportional to the log.
const bytesPerCopiedEntry = 64

// AdvanceStart hides the records before offset, as far as they are committed. They stay on the disk
// until the start is saved or their segment is deleted.
func (l *Log) AdvanceStart(offset int64) {
	if offset = min(offset, l.highWatermark); offset <= l.start {
		return
	}
	l.start, l.epochBeforeStart = offset, l.EpochAt(offset-1)
	l.epochs.advanceStart(offset)
}

// Empty deletes all that is committed, with its segments, so that no crash brings it back. Producers are remembered.
func (l *Log) Empty(now clock.Time) {
	l.Roll(now)
	l.AdvanceStart(l.highWatermark)
	l.deleteHidden(now)
	l.SaveHighWatermark()
	l.SaveStart()
}

func (l *Log) deleteHidden(now clock.Time) {
	l.deleteSegments(now, func(i int) bool { return i+1 < len(l.segments) && l.segmentEnd(i) <= l.start })
}

// Expire deletes the oldest segments that are committed and either hidden or beyond a retention limit.
func (l *Log) Expire(now clock.Time) {
	l.deleteHidden(now)
	if !l.Config.Delete {
		return
	}
	if limit := l.Config.TopicValue("retention.bytes").Int(); limit >= 0 {
		excess := sizeOf(l.segments) - limit
		l.deleteSegments(now, func(i int) bool {
			excess -= l.segments[i].size
			return excess >= 0
		})
	}
	retention := l.retention()
	l.deleteSegments(now, func(i int) bool { return l.expiry(i, retention) <= now })
}

// NextExpiry returns when Expire, which has just run, next has work if the log stays as it is.
func (l *Log) NextExpiry() clock.Time {
	if !l.Config.Delete || !l.mayDelete(0) {
		return clock.Never
	}
	return l.expiry(0, l.retention())
}

func (l *Log) retention() int64 { return l.Config.TopicValue("retention.ms").Int() }

func (l *Log) expiry(i int, retention int64) clock.Time {
	if retention < 0 {
		return clock.Never
	}
	return l.instant(later(later(l.segments[i].newest(), retention), 1))
}

func (l *Log) mayDelete(i int) bool {
	last := len(l.segments) - 1
	return (i < last || i == last && l.active().size > 0) && l.segmentEnd(i) <= l.highWatermark
}

func (l *Log) deleteSegments(now clock.Time, due func(i int) bool) {
	n := 0
	for l.mayDelete(n) && due(n) {
		n++
	}
	if n == 0 {
		return
	}
	if n == len(l.segments) {
		l.Roll(now)
	}
	l.segments = l.segments[n:]
	base := l.segments[0].base
	l.AdvanceStart(base)
	if base == l.start {
		l.SaveStart()
	} else if base > l.disk.start {
		l.disk.start, l.disk.epochBeforeStart = base, NoEpoch.Epoch
		l.dropBefore(base)
	}
}

// dropBefore lets go of the batches that no crash can bring back. Readers may still hold parts of
// the list, so its entries cannot be cleared: the memory is freed by moving to a new list.
func (l *Log) dropBefore(offset int64) {
	l.snapshotProducers(offset)
	n := l.firstActiveDamage(l.search(offset)) // that stays in its file, for Recover to find
	l.heldBack += batch.Size(l.batches[:n])
	l.batches = l.batches[n:]
	if n > 0 && l.heldBack >= bytesPerCopiedEntry*len(l.batches) {
		l.batches, l.heldBack = slices.Concat(l.batches), 0
	}
}
