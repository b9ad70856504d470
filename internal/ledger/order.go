package ledger

import (
	"fmt"
	"slices"
	"sort"

	"github.com/ksim/ksim/audit"
)

// keptRuns is how many runs a producer keeps even if no write is in doubt, for one that is read late.
const keptRuns = 8

// run is stored records that were first sent one after another.
type run struct {
	place
	// order is that of the first, and highest the last order in this run or any before it.
	order, highest int64
	// authors are those of their first attempt and of this one.
	authors [2]author
}

// addRun notes records that the write has stored.
func (pr *producer) addRun(w *Write, at place, order int64, first author) {
	if len(pr.runs) >= max(2*keptRuns, 2*pr.runsLeft) {
		pr.trimRuns()
	}
	highest := order + int64(at.size()) - 1
	if n := len(pr.runs); n > 0 {
		last := &pr.runs[n-1]
		highest = max(highest, last.highest)
		if last.authors == [2]author{first, w.author} && last.Partition == at.Partition && last.epoch == at.epoch && last.end == at.first && last.order+int64(last.size()) == order {
			last.end, last.highest = at.end, highest
			return
		}
	}
	pr.runs = append(pr.runs, run{at, order, highest, [2]author{first, w.author}})
}

// trimRuns drops those that cannot have overtaken a write which is still to be stored.
func (pr *producer) trimRuns() {
	oldest := pr.ledger.order
	for _, w := range pr.waiting {
		oldest = min(oldest, w.firstSent())
	}
	if pr.trouble != nil {
		oldest = min(oldest, pr.trouble.since)
	}
	drop := min(pr.firstRunAfter(oldest), len(pr.runs)-keptRuns)
	// Any later run of the same producer proves as much as the oldest.
	pr.runs = slices.Delete(pr.runs, 0, max(drop, len(pr.runs)-maxSpans/2))
	pr.runsLeft = len(pr.runs)
}

func (pr *producer) firstRunAfter(order int64) int {
	return sort.Search(len(pr.runs), func(i int) bool { return pr.runs[i].highest > order })
}

// dropRuns takes back the runs at a place, whose records have turned out to have another order than this.
func (pr *producer) dropRuns(at place, order int64) {
	for i := len(pr.runs) - 1; i >= 0 && pr.runs[i].highest >= order; i-- {
		switch r := &pr.runs[i]; {
		case r.Partition != at.Partition || r.epoch != at.epoch || r.end <= at.first || r.first >= at.end:
		case r.end > at.end:
			rest := *r
			rest.first, rest.order = at.end, r.order+at.end-r.first
			r.end = max(r.first, at.first)
			pr.runs = slices.Insert(pr.runs, i+1, rest)
		default:
			r.end = max(r.first, at.first)
		}
	}
}

// isBehind reports whether the log in which the write was stored had other records before it.
func (w *Write) isBehind(other place) bool {
	p := w.place.Partition
	return other.Partition == p && other.size() > 0 && other.end <= w.place.first && tip{p.branches[w.place.epoch], w.place.first}.holds(other.stretch)
}

// overtaker looks for a record that the same producer first sent after r, and stored before this write.
func (w *Write) overtaker(r *record) (behind place, found certainty) {
	pr := w.producer
	for _, other := range pr.runs[pr.firstRunAfter(r.order):] {
		first := other.first + max(0, r.order+1-other.order)
		at := place{other.Partition, other.within(first, min(first+1, other.end))}
		if same := sameProducer(r.authors, other.authors[:]...); same > found && w.isBehind(at) {
			if behind, found = at, same; found == surely {
				break
			}
		}
	}
	return behind, found
}

// noteCopies follows the records of a stored batch. It may run again once more of them are recognised.
func (w *Write) noteCopies() {
	pr := w.producer
	if w.retried == nil && w.own == nil {
		pr.addRun(w, w.place, w.order, w.author)
		return
	}
	pr.dropRuns(w.place, w.order)
	var last *record
	var behind place
	var overtaken certainty
	for i := range w.count {
		order, first := w.order+int64(i), w.author
		for _, r := range [...]*record{at(w.own, i), at(w.retried, i)} {
			if r == nil {
				continue
			}
			// Nothing was sent between two records of one batch, so one search serves both.
			if last == nil || r.order != last.order+1 || r.authors[0] != last.authors[0] {
				behind, overtaken = w.overtaker(r)
			}
			stored := storedCopy{place: w.placeOf(i), transaction: w.transaction}
			if !r.inSequence {
				stored.behind, stored.overtaken = behind, overtaken
			}
			r.addCopy(stored)
			last, order, first = r, r.order, r.authors[0]
		}
		pr.addRun(w, w.placeOf(i), order, first)
	}
}

func (r *record) reordered(c storedCopy) audit.Finding {
	f := c.place.finding(audit.Reordered, c.place.stretch)
	f.Client = r.client
	switch {
	case c.overtaken == perhaps:
		f.Cause = "records that were sent later were stored before a retry, on a connection that may be another producer's; give each producer a client id of its own"
	case !r.isCertain():
		f.Cause = equalRecords
	default:
		f.Cause = fmt.Sprintf("the first attempt failed, and offset %d, which was sent later, was stored before the retry", c.behind.first)
		return f
	}
	return doubt(f)
}
