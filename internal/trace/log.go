package trace

import (
	"cmp"
	"slices"
)

// Capacity is how many events a Log keeps of traffic, and how many of all else.
const Capacity = 100_000

// Log keeps the latest events. Writes and their answers have a ring of their own, so that traffic
// does not push out the rarer events that explain it. The zero Log is empty.
type Log struct {
	traffic, rest ring
	added         uint64
}

// Add records an event.
func (l *Log) Add(e Event) {
	l.added++
	e.sequence = l.added
	if e.Kind == Write || e.Kind == Answer {
		l.traffic.add(e)
	} else {
		l.rest.add(e)
	}
}

// Last returns up to n of the latest events, oldest first.
func (l *Log) Last(n int) []Event {
	events := l.rest.appendLast(l.traffic.appendLast(nil, n), n)
	slices.SortFunc(events, func(a, b Event) int { return cmp.Compare(a.sequence, b.sequence) })
	return events[max(0, len(events)-n):]
}

// All returns every event that is kept, oldest first.
func (l *Log) All() []Event { return l.Last(2 * Capacity) }

// Dropped counts the events that are no longer kept.
func (l *Log) Dropped() int {
	return max(0, l.traffic.added-Capacity) + max(0, l.rest.added-Capacity)
}

// chunkSize keeps a short trace small, and lets a long one grow without copying.
const chunkSize = 32

type ring struct {
	chunks []*[chunkSize]Event
	added  int
}

func (r *ring) add(e Event) {
	if r.added < Capacity && r.added%chunkSize == 0 {
		r.chunks = append(r.chunks, new([chunkSize]Event))
	}
	*r.at(r.added) = e
	r.added++
}

func (r *ring) at(i int) *Event {
	i %= Capacity
	return &r.chunks[i/chunkSize][i%chunkSize]
}

func (r *ring) appendLast(dst []Event, n int) []Event {
	for i := r.added - min(n, r.added, Capacity); i < r.added; i++ {
		dst = append(dst, *r.at(i))
	}
	return dst
}
