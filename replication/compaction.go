package replication

import (
	"math"
	"slices"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
)

// dirtyRange is the segments that the cleaner has not seen and may take now: from up to to.
type dirtyRange struct {
	from, to int
	// widens is the date at which the segment after them is old enough, if that is all it lacks.
	widens int64
}

func (l *Log) dirtyRange(now clock.Time) dirtyRange {
	closed := len(l.segments) - 1
	r := dirtyRange{widens: math.MaxInt64}
	for r.from < closed && l.segmentEnd(r.from) <= max(l.cleaned, l.start) {
		r.from++
	}
	lag, stable := l.Config.TopicValue("min.compaction.lag.ms").Int(), l.LastStable()
	for r.to = r.from; r.to < closed && l.segmentEnd(r.to) <= stable; r.to++ {
		if ripe := later(l.segments[r.to].newest(), lag); lag > 0 && ripe > l.date(now) {
			r.widens = ripe
			break
		}
	}
	return r
}

// NextCompaction returns when the cleaner should next look at the log if that stays as it is. An
// instant that is not after now means that it should be compacted.
func (l *Log) NextCompaction(now clock.Time) clock.Time {
	r := l.dirtyRange(now)
	dirty := sizeOf(l.segments[r.from:r.to])
	if dirty == 0 {
		return l.instant(r.widens)
	}
	if float64(dirty)/float64(sizeOf(l.segments[:r.to])) > l.Config.TopicValue("min.cleanable.dirty.ratio").Float() {
		return now
	}
	due, lag := r.widens, l.Config.TopicValue("max.compaction.lag.ms").Int()
	for _, s := range l.segments[r.from : len(l.segments)-1] {
		if s.first > 0 {
			due = min(due, later(later(s.first, lag), 1))
		}
	}
	return l.instant(due)
}

// Compact cleans the closed segments that are stable and old enough, however little of them is
// dirty. It returns how many records it removed.
func (l *Log) Compact(now clock.Time) (removed int) {
	r := l.dirtyRange(now)
	if r.to == 0 {
		return 0
	}
	end := l.segments[r.to].base
	l.snapshotProducers(end)
	old := l.batches[:l.search(end)]
	c := l.newCleaning(old[l.search(l.segments[r.from].base):], now)

	var batches []*batch.Batch
	segments := l.joinSegments(r.to)
	for i := range segments {
		limit, first := end, len(batches)
		if i+1 < len(segments) {
			limit = segments[i+1].base
		}
		for ; len(old) > 0 && old[0].Last < limit; old = old[1:] {
			// The last batch stays, if only as a header, so that a reader can get to the end.
			if kept := c.clean(old[0], len(old) == 1); kept != nil {
				batches = append(batches, kept)
			}
		}
		segments[i].refill(batches[first:])
	}
	l.batches, l.heldBack = slices.Concat(batches, l.batches[l.search(end):]), 0
	l.segments, l.cleaned = append(segments, l.segments[r.to:]...), end
	c.forgetEmptyTransactions()
	return c.removed
}

// joinSegments returns the first n segments, with neighbours joined as far as they fit into one.
func (l *Log) joinSegments(n int) (joined []segment) {
	for _, s := range l.segments[:n] {
		if last := len(joined) - 1; last >= 0 && joined[last].size+s.size <= int64(l.Config.SegmentBytes) {
			joined[last].size += s.size
			joined[last].modified = s.modified
		} else {
			joined = append(joined, s)
		}
	}
	return joined
}
