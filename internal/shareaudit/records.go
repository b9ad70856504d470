package shareaudit

import (
	"slices"
	"sort"

	"github.com/ksim/ksim/internal/batch"
)

// Log is a replica's log.
type Log interface {
	Start() int64
	End() int64
	HighWatermark() int64
	From(offset int64) []*batch.Batch
	Aborted(*batch.Batch) bool
}

// stretch is the offsets from first up to end that were written in one leader epoch. The epoch tells records from
// others that had the same offsets.
type stretch struct {
	epoch      int32
	first, end int64
}

// eachBatch visits the batches that have offsets from first up to end, with those offsets.
func eachBatch(log Log, first, end int64, visit func(*batch.Batch, stretch)) {
	first = max(first, log.Start())
	for _, b := range log.From(first) {
		if b.Base >= end || first >= end {
			return
		}
		visit(b, stretch{b.LeaderEpoch(), max(first, b.Base), min(end, b.Last+1)})
	}
}

// joiner passes stretches on, as one where they follow each other. It keeps the last until flush.
type joiner struct {
	visit func(stretch)
	kept  stretch
}

func (j *joiner) add(s stretch) {
	if s.epoch != j.kept.epoch || s.first != j.kept.end {
		j.flush()
		j.kept = s
	}
	j.kept.end = s.end
}

func (j *joiner) flush() {
	if j.kept.first < j.kept.end {
		j.visit(j.kept)
	}
}

// eachStretch visits the offsets from first up to end that batches have.
func eachStretch(log Log, first, end int64, visit func(stretch)) {
	j := joiner{visit: visit}
	eachBatch(log, first, end, func(_ *batch.Batch, s stretch) { j.add(s) })
	j.flush()
}

// eachRecords is eachStretch without markers, aborted records and the gaps that compaction leaves.
func eachRecords(log Log, first, end int64, visit func(stretch)) {
	j := joiner{visit: visit}
	eachBatch(log, first, end, func(b *batch.Batch, s stretch) {
		switch {
		case b.IsControl() || log.Aborted(b):
		case int64(b.Count()) == b.Last+1-b.Base:
			j.add(s)
		default:
			for _, r := range b.RecordsFrom(s.first) {
				if r.Offset < s.end {
					j.add(stretch{s.epoch, r.Offset, r.Offset + 1})
				}
			}
		}
	})
	j.flush()
}

// set holds stretches that neither overlap nor touch, by epoch and then by offset.
type set []stretch

// touching returns the positions of the stretches that overlap or touch one.
func (t set) touching(s stretch) (from, to int) {
	from = sort.Search(len(t), func(i int) bool {
		return t[i].epoch > s.epoch || t[i].epoch == s.epoch && t[i].end >= s.first
	})
	for to = from; to < len(t) && t[to].epoch == s.epoch && t[to].first <= s.end; {
		to++
	}
	return from, to
}

func (t *set) add(s stretch) {
	from, to := t.touching(s)
	if from < to {
		s.first, s.end = min(s.first, (*t)[from].first), max(s.end, (*t)[to-1].end)
	}
	*t = slices.Replace(*t, from, to, s)
}

// split returns the parts of a stretch that are in the set, and the others.
func (t set) split(s stretch) (inside, outside []stretch) {
	from, to := t.touching(s)
	for _, own := range t[from:to] {
		first, end := max(s.first, own.first), min(s.end, own.end)
		if first >= end {
			continue
		}
		if first > s.first {
			outside = append(outside, stretch{s.epoch, s.first, first})
		}
		inside, s.first = append(inside, stretch{s.epoch, first, end}), end
	}
	if s.first < s.end {
		outside = append(outside, s)
	}
	return inside, outside
}

func (t *set) remove(s stretch) {
	from, to := t.touching(s)
	var left []stretch
	for _, own := range (*t)[from:to] {
		_, outside := set{s}.split(own)
		left = append(left, outside...)
	}
	*t = slices.Replace(*t, from, to, left...)
}
