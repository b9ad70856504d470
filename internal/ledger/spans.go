package ledger

import (
	"slices"
	"sort"

	"github.com/ksim/ksim/audit"
)

// stretch is the records that one leader epoch wrote from first up to, not including, end.
type stretch struct {
	epoch      int32
	first, end int64
}

func (s stretch) size() int { return int(max(0, s.end-s.first)) }

func (s stretch) within(first, end int64) stretch {
	return stretch{s.epoch, max(s.first, first), min(s.end, end)}
}

// span is a stretch and what is known about it.
type span[T comparable] struct {
	stretch
	about T
}

// spans is a set of records, sorted by epoch and offset. Neighbours with the same facts are one span.
type spans[T comparable] []span[T]

// search returns the position of the first span that does not lie wholly before s.
func (set spans[T]) search(s stretch) int {
	reaches := func(i int) bool { return set[i].epoch > s.epoch || set[i].epoch == s.epoch && set[i].end > s.first }
	if n := len(set); n == 0 || !reaches(n-1) {
		return n
	}
	return sort.Search(len(set), reaches)
}

func (set spans[T]) stretches() (all []stretch) {
	for _, s := range set {
		all = append(all, s.stretch)
	}
	return all
}

// missing returns the parts of s that are not in the set.
func (set spans[T]) missing(s stretch) (gaps []stretch) {
	for _, have := range set[set.search(s):] {
		if have.epoch != s.epoch || have.first >= s.end {
			break
		}
		if have.first > s.first {
			gaps = append(gaps, s.within(s.first, have.first))
		}
		s.first = have.end
	}
	if s.size() > 0 {
		gaps = append(gaps, s)
	}
	return gaps
}

// without returns the parts of the stretches that are not in the set.
func (set spans[T]) without(stretches []stretch) (rest []stretch) {
	if len(set) == 0 {
		return stretches
	}
	for _, s := range stretches {
		rest = append(rest, set.missing(s)...)
	}
	return rest
}

// within returns the parts of s that are in the set.
func (set spans[T]) within(s stretch) (parts []stretch) {
	if s.size() == 0 {
		return nil
	}
	for _, have := range set[set.search(s):] {
		if have.epoch != s.epoch || have.first >= s.end {
			break
		}
		parts = append(parts, s.within(have.first, have.end))
	}
	return parts
}

// remove takes a stretch out of the set.
func (set *spans[T]) remove(s stretch) {
	if s.size() > 0 && len(set.within(s)) > 0 {
		set.take(spans[struct{}]{{stretch: s}})
	}
}

// add returns how many of the records are new. The others keep what was known about them.
func (set *spans[T]) add(s stretch, about T) (added int) {
	if i := set.search(s); i == len(*set) && s.size() > 0 {
		set.insert(i, span[T]{s, about})
		return s.size()
	}
	for _, gap := range set.missing(s) {
		set.insert(set.search(gap), span[T]{gap, about})
		added += gap.size()
	}
	return added
}

func (set *spans[T]) insert(i int, s span[T]) {
	if i < len(*set) && s.precedes((*set)[i]) {
		s.end = (*set)[i].end
		*set = slices.Delete(*set, i, i+1)
	}
	if i > 0 && (*set)[i-1].precedes(s) {
		(*set)[i-1].end = s.end
	} else {
		*set = slices.Insert(*set, i, s)
	}
}

func (s span[T]) precedes(next span[T]) bool {
	return s.epoch == next.epoch && s.end == next.first && s.about == next.about
}

// take removes the records that are in another set too, and returns them.
func (set *spans[T]) take(which spans[struct{}]) (taken spans[T]) {
	var left spans[T]
	for _, s := range *set {
		for _, gap := range which.missing(s.stretch) {
			taken.add(s.within(s.first, gap.first), s.about)
			left, s.first = append(left, span[T]{gap, s.about}), gap.end
		}
		taken.add(s.stretch, s.about)
	}
	*set = left
	return taken
}

// blur rewrites what is known about the older half, so that its spans can join.
func (set *spans[T]) blur(rewrite func(T) T) {
	old := *set
	*set = nil
	for i, s := range old {
		if i < len(old)/2 {
			s.about = rewrite(s.about)
		}
		set.insert(len(*set), s)
	}
}

// shrink brings a set down to three quarters of its limit. Records that were deleted on purpose go
// first, at no cost to any verdict; then the oldest that are safe so far; then the oldest.
func (set *spans[T]) shrink(p *Partition, what string, unseen ...audit.Kind) {
	v := p.view()
	for pass, expendable := range []func(stretch) bool{
		func(s stretch) bool { return s.end <= v.reach(s.epoch).deleted && v.keeps(s) },
		v.keeps,
		func(stretch) bool { return true },
	} {
		excess := len(*set) - maxSpans*3/4
		if excess <= 0 {
			return
		}
		if pass > 0 {
			p.ledger.blind(what, unseen...)
		}
		*set = slices.DeleteFunc(*set, func(s span[T]) bool {
			if excess <= 0 || !expendable(s.stretch) {
				return false
			}
			excess--
			return true
		})
	}
}

// keep adds to a set, within its limit. It reports whether it has reached that.
func (set *spans[T]) keep(p *Partition, s stretch, about T, what string, unseen ...audit.Kind) (shrunk bool) {
	set.add(s, about)
	if shrunk = len(*set) > maxSpans; shrunk {
		set.shrink(p, what, unseen...)
	}
	return shrunk
}
