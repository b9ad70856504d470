// Package clock is simulated time: a queue of events that run in a fixed order.
package clock

import (
	"math"
	"slices"
	"time"
)

// Time is an instant, counted from the start of the cluster.
type Time = time.Duration

// Instants beyond any that a cluster reaches. Their distance from a real instant does not overflow.
const (
	LongAgo Time = math.MinInt64 / 2
	Never   Time = math.MaxInt64 / 2
)

// Millis converts a Kafka duration, in which the largest number means "never".
func Millis[N int32 | int64](ms N) time.Duration {
	return time.Duration(min(int64(ms), int64(Never/time.Millisecond))) * time.Millisecond
}

// Event is work for the present instant.
type Event interface{ Run() }

// Func adapts a function to Event.
type Func func()

// Run calls f.
func (f Func) Run() { f() }

// Queue orders events. Posted events run first, in the order posted, so a timer and all that it
// causes finish before the next timer. Timers run by time, then by order of creation.
// The zero Queue is ready to use.
type Queue struct {
	// Eager asks periodic work never to rest. It is the reference that skipping is tested against.
	Eager bool
	// AfterEach, if set, runs after every event and timer.
	AfterEach func()

	now    Time
	posted []Event // those from next on are still to run
	next   int
	timers timerHeap
	ranks  uint64
	passed uint64 // timers up to this rank have had their turn at the present instant
}

// Now returns the present instant.
func (q *Queue) Now() Time { return q.now }

// Post schedules e for the present instant.
func (q *Queue) Post(e Event) {
	if len(q.posted) == cap(q.posted) {
		q.makeRoom()
	}
	q.posted = append(q.posted, e)
}

// makeRoom reuses the places of the events that have run, if those are most.
func (q *Queue) makeRoom() {
	if q.next > len(q.posted)/2 {
		q.posted, q.next = slices.Delete(q.posted, 0, q.next), 0
	} else {
		q.posted = slices.Grow(q.posted, max(len(q.posted), 24))
	}
}

// Next returns the time of the earliest timer, or Never.
func (q *Queue) Next() Time {
	if len(q.timers) == 0 {
		return Never
	}
	return q.timers[0].at
}

// AdvanceTo runs everything that is due up to and including target, each at its own time.
func (q *Queue) AdvanceTo(target Time) {
	q.drain()
	for len(q.timers) > 0 && q.timers[0].at <= target {
		t := q.timers[0]
		q.timers.remove(t)
		if t.at > q.now {
			q.now, q.passed = t.at, 0
		}
		q.passed = max(q.passed, t.rank)
		t.fire()
		if q.AfterEach != nil {
			q.AfterEach()
		}
		q.drain()
	}
	q.now, q.passed = max(q.now, target), math.MaxUint64
}

// mostAtOnce is far above what the largest cluster posts at one instant. It turns a loop into a failure.
const mostAtOnce = 50_000_000

func (q *Queue) drain() {
	for count := 0; q.next < len(q.posted); count++ {
		if count == mostAtOnce {
			panic("events keep causing each other without any time passing")
		}
		e := q.posted[q.next]
		q.posted[q.next] = nil
		q.next++
		e.Run()
		if q.AfterEach != nil {
			q.AfterEach()
		}
	}
	q.posted, q.next = q.posted[:0], 0
}

// timerHeap has the timer that is due first at its root. Each timer knows its position.
type timerHeap []*Timer

func (t *Timer) before(other *Timer) bool {
	return t.at < other.at || t.at == other.at && t.rank < other.rank
}

func (h *timerHeap) push(t *Timer) {
	if *h == nil {
		*h = make(timerHeap, 0, 32)
	}
	*h = append(*h, t)
	h.settle(t, len(*h)-1)
}

func (h *timerHeap) remove(t *Timer) {
	n := len(*h) - 1
	last := (*h)[n]
	if (*h)[n], *h = nil, (*h)[:n]; last != t {
		h.settle(last, t.index)
	}
	t.index = -1
}

// settle moves a timer from a position, which counts as empty, up or down to where it belongs.
func (h timerHeap) settle(t *Timer, at int) {
	for parent := (at - 1) / 2; at > 0 && t.before(h[parent]); at, parent = parent, (parent-1)/2 {
		h[at], h[parent].index = h[parent], at
	}
	for child := 2*at + 1; child < len(h); at, child = child, 2*child+1 {
		if child+1 < len(h) && h[child+1].before(h[child]) {
			child++
		}
		if !h[child].before(t) {
			break
		}
		h[at], h[child].index = h[child], at
	}
	h[at], t.index = t, at
}
