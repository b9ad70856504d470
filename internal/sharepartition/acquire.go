package sharepartition

import (
	"math"
	"slices"
	"sort"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/sharestate"
)

// Demand is what a fetch asks for.
type Demand struct {
	Holder
	// MaxRecords is rounded up to the end of a batch, unless it is Exact.
	MaxRecords int64
	Exact      bool
	// BatchSize is the size from which new records are split into several ranges.
	BatchSize int64
}

// Next returns the offset from which to read for a fetch, and whether the limit on locks lets that have anything.
func (p *Partition) Next(rules Rules) (offset int64, open bool) {
	return p.next, p.next < p.end || p.end-p.start < rules.LockLimit
}

// acquisition is one call of Acquire.
type acquisition struct {
	*Partition
	Demand
	rules   Rules
	batches []*batch.Batch
	// last is the highest offset, and left the number of offsets, that it may still take.
	last, left int64
	lock       *lock
	taken      []Span
}

// Acquire locks records among batches that were read from Next on, and returns their ranges with their delivery counts.
// With read_committed, the records for which aborted holds are archived instead.
func (p *Partition) Acquire(d Demand, rules Rules, batches []*batch.Batch, aborted func(*batch.Batch) bool) []Span {
	if len(batches) == 0 || d.MaxRecords <= 0 {
		return nil
	}
	if len(p.runs) == 0 {
		p.FollowLogStart(batches[0].Base) // compaction has left nothing below
	}
	a := acquisition{Partition: p, Demand: d, rules: rules, batches: batches, last: batches[len(batches)-1].Last}
	if a.left = min(d.MaxRecords, rules.LockLimit-(p.end-p.start)); a.left <= 0 {
		a.left, a.last = min(d.MaxRecords, p.end-p.next), min(a.last, p.end-1)
	}
	a.lock = p.newLock(d.Holder, rules)
	for at := p.next; at <= a.last && a.left > 0; {
		switch i := p.find(at); {
		case i == len(p.runs):
			at = a.takeNew(at, a.last)
		case !p.runs[i].isFree():
			at = p.runs[i].Last + 1
		case p.runs[i].flight == flight{}:
			at = a.takeNew(at, min(a.last, p.runs[i].Last))
		default:
			at = a.takeAgain(at, p.runs[i].flight)
		}
	}
	if rules.ReadCommitted {
		a.dropAborted(aborted)
	}
	if a.lock.offsets == 0 {
		a.lock.timer.Stop()
	}
	p.tidy()
	return a.taken
}

// batchesFrom returns the batches that end at an offset or above.
func (a *acquisition) batchesFrom(offset int64) []*batch.Batch {
	return a.batches[sort.Search(len(a.batches), func(i int) bool { return a.batches[i].Last >= offset }):]
}

// takeNew acquires offsets that are in no flight yet, and returns the offset at which to go on.
func (a *acquisition) takeNew(first, last int64) (next int64) {
	if a.left <= last-first {
		last = min(last, a.batchesFrom(first + a.left - 1)[0].Last)
	}
	if last >= a.end {
		a.runs, a.end = append(a.runs, run{Span: Span{First: a.end, Last: last}}), last+1
	}
	launch := func(last int64) {
		a.between(first, last)[0].flight = flight{first, last - first + 1}
		if a.Exact {
			last = min(last, first+a.left-1)
		}
		a.take(first, last, false)
	}
	for _, b := range a.batchesFrom(first) {
		if a.Exact || b.Base > last {
			break
		}
		if b.Base > first && b.Base-first >= a.BatchSize {
			launch(b.Base - 1)
			first = b.Base
		}
	}
	launch(last)
	return last + 1
}

// takeAgain acquires what is available of a flight from an offset on, and returns the offset at which to go on.
//
// From half the delivery limit on, a flight comes by itself and in parts that halve each time, and for its last
// delivery a record comes alone. So one record that kills its consumer does not take the others with it.
func (a *acquisition) takeAgain(first int64, f flight) (next int64) {
	last, limit := min(a.last, f.first+f.size-1), a.rules.DeliveryLimit
	suspectFrom := max(2, (limit+1)/2)
	free := slices.DeleteFunc(slices.Clone(a.between(first, last)), func(r run) bool { return !r.isFree() })
	suspect := slices.ContainsFunc(free, func(r run) bool { return r.Count >= suspectFrom })
	if suspect && len(a.taken) > 0 {
		a.left = 0
		return first
	}
	most, count, shrunk := int64(math.MaxInt64), int64(0), false
	if a.Exact {
		most = a.left
	}
	for _, r := range free {
		if limit > 2 && r.Count >= limit-1 {
			most = 1
		} else if r.Count >= suspectFrom && !shrunk {
			most, shrunk = min(most, max(1, f.size>>(r.Count-suspectFrom+1))), true
		}
		n := min(r.Size(), most-count)
		if n <= 0 {
			break
		}
		a.take(r.First, r.First+n-1, count > 0)
		count += n
	}
	if suspect {
		a.left = 0
	}
	return last + 1
}

// take acquires offsets of one run. joins lets them continue the range before.
func (a *acquisition) take(first, last int64, joins bool) {
	r := &a.between(first, last)[0]
	r.Delivery, r.Count = sharestate.Acquired, r.Count+1
	r.relock(a.lock)
	if a.left -= r.Size(); joins {
		a.taken = sharestate.Extend(a.taken, r.Span)
	} else {
		a.taken = append(a.taken, r.Span)
	}
}

// dropAborted takes aborted records out of what was acquired. That is not stored, as the next leader will see it too.
func (a *acquisition) dropAborted(aborted func(*batch.Batch) bool) {
	var kept []Span
	for _, s := range a.taken {
		for _, b := range a.batchesFrom(s.First) {
			if b.Base > s.Last {
				break
			}
			if !aborted(b) {
				continue
			}
			if b.Base > s.First {
				kept = append(kept, Span{First: s.First, Last: b.Base - 1, Delivery: s.Delivery, Count: s.Count})
			}
			runs := a.between(max(b.Base, s.First), min(b.Last, s.Last))
			for i := range runs {
				runs[i].unlock()
				runs[i].Delivery = sharestate.Archived
			}
			s.First = b.Last + 1
		}
		if s.First <= s.Last {
			kept = append(kept, s)
		}
	}
	a.taken = kept
}
