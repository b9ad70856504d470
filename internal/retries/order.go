package retries

import (
	"slices"
	"sort"
)

// keptRuns is how many runs a producer keeps even if no write is in doubt, for one that is read late.
const keptRuns = 8

// maxRuns is how many outlast a trimming.
const maxRuns = 1 << 14

// run is stored records that were first sent one after another.
type run struct {
	Place
	// order is that of the first, and highest the last order in this run or any before it.
	order, highest int64
	// authors are those of their first attempt and of this one.
	authors [2]author
}

// addRun notes records that the write has stored.
func (pr *Producer) addRun(w *Write, at Place, order int64, first author) {
	if len(pr.runs) >= max(2*keptRuns, 2*pr.runsLeft) {
		pr.trimRuns()
	}
	highest := order + int64(at.size()) - 1
	if n := len(pr.runs); n > 0 {
		last := &pr.runs[n-1]
		highest = max(highest, last.highest)
		if last.authors == [2]author{first, w.author} && last.Partition == at.Partition && last.Epoch == at.Epoch &&
			last.End == at.First && last.order+int64(last.size()) == order {
			last.End, last.highest = at.End, highest
			return
		}
	}
	pr.runs = append(pr.runs, run{at, order, highest, [2]author{first, w.author}})
}

// trimRuns drops those that cannot have overtaken a write which is still to be stored.
func (pr *Producer) trimRuns() {
	oldest := pr.recogniser.order
	for _, w := range pr.waiting {
		oldest = min(oldest, w.firstSent())
	}
	if pr.trouble != nil {
		oldest = min(oldest, pr.trouble.since)
	}
	drop := min(pr.firstRunAfter(oldest), len(pr.runs)-keptRuns)
	// Any later run of the same producer proves as much as the oldest.
	pr.runs = slices.Delete(pr.runs, 0, max(drop, len(pr.runs)-maxRuns))
	pr.runsLeft = len(pr.runs)
}

func (pr *Producer) firstRunAfter(order int64) int {
	return sort.Search(len(pr.runs), func(i int) bool { return pr.runs[i].highest > order })
}

// dropRuns takes back the runs at a place, whose records have turned out to have another order than this.
func (pr *Producer) dropRuns(at Place, order int64) {
	for i := len(pr.runs) - 1; i >= 0 && pr.runs[i].highest >= order; i-- {
		switch r := &pr.runs[i]; {
		case r.Partition != at.Partition || r.Epoch != at.Epoch || r.End <= at.First || r.First >= at.End:
		case r.End > at.End:
			rest := *r
			rest.First, rest.order = at.End, r.order+at.End-r.First
			r.End = max(r.First, at.First)
			pr.runs = slices.Insert(pr.runs, i+1, rest)
		default:
			r.End = max(r.First, at.First)
		}
	}
}

// isBehind reports whether the log in which the write was stored had other records before it.
func (w *Write) isBehind(other Place) bool {
	p := w.place.Partition
	return other.Partition == p && other.size() > 0 && other.End <= w.place.First && p.Logs.Before(w.place, other)
}

// overtaker looks for a record that the same producer first sent after r, and stored before this write.
func (w *Write) overtaker(r *Record) (behind Place, order int64, found Certainty) {
	pr := w.producer
	for _, other := range pr.runs[pr.firstRunAfter(r.order):] {
		first := other.First + max(0, r.order+1-other.order)
		at := other.within(first, min(first+1, other.End))
		if same := sameProducer(r.authors, other.authors[:]...); same > found && w.isBehind(at) {
			if behind, order, found = at, other.order+first-other.First, same; found == Surely {
				break
			}
		}
	}
	return behind, order, found
}

// guess is a stored record that was taken for a retry. If it is a new one after all, it has an order of its own.
type guess struct {
	Place
	author
	order int64
	of    *Record
}

// mayBeBehindGuess is for the first attempt at r, which is stored late.
func (w *Write) mayBeBehindGuess(r *Record) bool {
	g := &w.producer.lastGuess
	return g.of != nil && g.of != r && !g.of.IsCertain() && g.order > r.order &&
		sameProducer(r.authors, g.author) != No && w.isBehind(g.Place)
}

// openIfOvertaken is for a write with acks=0, which never fails. Its client may have given its connection up, and
// written on another while this one was held up.
func (w *Write) openIfOvertaken() {
	if pr := w.producer; w.isTraceable() && w.own == nil && pr.firstRunAfter(w.order) < len(pr.runs) {
		for i := range w.count {
			w.open(i)
		}
	}
}

// noteCopies follows the records of a stored batch. It may run again once more of them are recognised.
func (w *Write) noteCopies() {
	pr := w.producer
	if w.retried == nil && w.own == nil {
		pr.addRun(w, w.place, w.order, w.author)
		return
	}
	pr.dropRuns(w.place, w.order)
	var last *Record
	var behind Place
	var overtaken Certainty
	var by int64
	for i := range w.count {
		order, first := w.order+int64(i), w.author
		for _, r := range [...]*Record{at(w.own, i), at(w.retried, i)} {
			if r == nil {
				continue
			}
			// Nothing was sent between two records of one batch, so one search serves both, unless it has found
			// the retry of this very record.
			if last == nil || r.order != last.order+1 || r.authors[0] != last.authors[0] || r.order == by {
				behind, by, overtaken = w.overtaker(r)
			}
			stored := Copy{Place: w.placeOf(i), Decision: w.decision}
			if !r.inSequence {
				stored.Behind, stored.Overtaken = behind, overtaken
			}
			if g := &pr.lastGuess; r == at(w.retried, i) && len(r.proofs) > 0 {
				if g.of == nil || g.of.IsCertain() || !r.IsCertain() {
					*g = guess{stored.Place, w.author, w.order + int64(i), r}
				}
			} else if overtaken == No && at(w.retried, i) == nil && w.mayBeBehindGuess(r) {
				stored.Behind, stored.Overtaken, stored.BehindGuess = pr.lastGuess.Place, Perhaps, true
			}
			pr.addCopy(r, stored)
			last, order, first = r, r.order, r.authors[0]
		}
		pr.addRun(w, w.placeOf(i), order, first)
	}
}
