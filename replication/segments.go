package replication

import (
	"math"
	"slices"
	"sort"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
)

const noTimestamp = -1

// segment stands for one of Kafka's log files, the unit of retention and compaction. It has the
// batches that end at or after base, up to the next segment. Its times are dates on the cluster's
// clock, in milliseconds.
type segment struct {
	base, size int64
	// first is the timestamp of its first batch, and latest the highest of all.
	first, latest     int64
	created, modified int64
	// index holds the last offsets of the batches that Kafka's sparse index would list, and unindexed the
	// bytes since the start of the latest.
	index     []int64
	unindexed int
}

// indexInterval is the default of index.interval.bytes.
const indexInterval = 4096

func (s *segment) add(b *batch.Batch) {
	timestamp := clusterTimestamp(b)
	if s.size == 0 {
		s.first = timestamp
	}
	if s.unindexed > indexInterval {
		s.index, s.unindexed = append(s.index, b.Last), 0
	}
	s.size, s.unindexed, s.latest = s.size+int64(len(b.Bytes)), s.unindexed+len(b.Bytes), max(s.latest, timestamp)
}

// refill describes the segment anew after batches were taken out of it.
func (s *segment) refill(batches []*batch.Batch) {
	s.size, s.first, s.latest, s.index, s.unindexed = 0, noTimestamp, noTimestamp, nil, 0
	for _, b := range batches {
		s.add(b)
	}
}

// newest is the date from which the segment ages.
func (s *segment) newest() int64 {
	if s.latest < 0 {
		return s.modified
	}
	return s.latest
}

func clusterTimestamp(b *batch.Batch) int64 {
	if b.MaxTimestamp() < 0 {
		return noTimestamp
	}
	return later(b.MaxTimestamp(), b.Skew.Milliseconds())
}

// later adds a span that is not negative to a date, and stops at the largest one.
func later(date, millis int64) int64 { return min(date, math.MaxInt64-max(millis, 0)) + millis }

func (l *Log) date(now clock.Time) int64 { return l.Origin + now.Milliseconds() }

func (l *Log) instant(date int64) clock.Time { return clock.Millis(max(date, l.Origin) - l.Origin) }

// active is the segment that is written to. A log has none before its first batch.
func (l *Log) active() *segment { return &l.segments[len(l.segments)-1] }

func (l *Log) segmentEnd(i int) int64 {
	if i+1 < len(l.segments) {
		return l.segments[i+1].base
	}
	return l.end
}

// NextIndexed returns the first offset from some offset on that the index of a batch's segment lists, or
// else the end of that segment. Kafka's search passes over the first entry when a read stops exactly where
// that entry's batch begins. inBatch says that the read stopped inside a batch instead.
func (l *Log) NextIndexed(b *batch.Batch, from int64, inBatch bool) int64 {
	i := sort.Search(len(l.segments), func(i int) bool { return l.segmentEnd(i) > b.Last })
	index := l.segments[i].index
	if rest := l.From(from); !inBatch && len(rest) > 0 && len(index) > 0 && rest[0].Last == index[0] {
		index = index[1:]
	}
	if at, _ := slices.BinarySearch(index, from); at < len(index) {
		return index[at]
	}
	return l.segmentEnd(i)
}

// IsBlank reports whether the log has nothing for retention or compaction to look at.
func (l *Log) IsBlank() bool {
	return len(l.segments) == 0 || len(l.segments) == 1 && l.active().size == 0
}

// addToSegment must precede the batch's append.
func (l *Log) addToSegment(b *batch.Batch, now clock.Time) {
	if len(l.segments) == 0 {
		l.openSegment(now)
	}
	s := l.active()
	age := l.date(now) - s.created
	if s.first >= 0 {
		age = max(clusterTimestamp(b), s.first) - s.first
	}
	if s.size+int64(len(b.Bytes)) > int64(l.Config.SegmentBytes) || age > l.Config.SegmentMillis {
		l.Roll(now)
	}
	l.active().add(b)
	l.active().modified = l.date(now)
}

// Roll closes the active segment, unless that is empty, and flushes it.
func (l *Log) Roll(now clock.Time) {
	if len(l.segments) > 0 && l.active().size > 0 {
		l.Flush()
		l.openSegment(now)
	}
}

func (l *Log) openSegment(now clock.Time) {
	l.segments = append(l.segments, segment{
		base: l.end, first: noTimestamp, latest: noTimestamp, created: l.date(now), modified: l.date(now),
	})
}

// truncateSegments follows a cut of the log's end.
func (l *Log) truncateSegments() {
	l.segments = slices.DeleteFunc(l.segments, func(s segment) bool { return s.base > l.end })
	l.cleaned = min(l.cleaned, l.end)
	if len(l.segments) > 0 {
		s := l.active()
		s.refill(l.batches[l.search(s.base):])
		l.cleaned = min(l.cleaned, s.base)
	}
}

// Size returns the bytes of the log's segments.
func (l *Log) Size() int64 { return sizeOf(l.segments) }

func sizeOf(segments []segment) (size int64) {
	for _, s := range segments {
		size += s.size
	}
	return size
}
