package chaos

import (
	"slices"
	"time"

	"github.com/ksim/ksim/internal/clock"
)

const (
	// longestOutage outlasts a failover and the lag window.
	longestOutage = 20 * time.Second
	// usualGap is the mean time from one fault to the next, unless that would give fewer than fewestFaults.
	usualGap     = 1500 * time.Millisecond
	fewestFaults = 10
	// oneIn is how many faults there are for each long one, while none is in force.
	oneIn = 5
)

// Schedule says when faults strike and when each is undone. T is what its user needs to undo one.
//
// Most faults are over before the next, so that clients can make progress in between. Some are long enough for a
// failover, but only one at a time, or a high rate would keep the cluster down for good.
type Schedule[T any] struct {
	dice       Dice
	lasts, gap time.Duration
	nextFault  time.Duration
	longUntil  time.Duration
	open       []outage[T]
}

type outage[T any] struct {
	until time.Duration
	what  T
}

// NewSchedule begins with a fault. gap is the mean time between two, or 0 for the default.
func NewSchedule[T any](dice Dice, lasts, gap time.Duration) *Schedule[T] {
	if gap == 0 {
		gap = min(usualGap, lasts/fewestFaults)
	}
	return &Schedule[T]{dice: dice, lasts: lasts, gap: gap}
}

// between draws a duration, in whole milliseconds.
func (s *Schedule[T]) between(least, most time.Duration) time.Duration {
	const grades = 20
	d := least + (most-least)*time.Duration(s.dice.IntN(grades+1))/grades
	return max(time.Millisecond, d.Round(time.Millisecond))
}

// Next returns the instant at which something is next to be done.
func (s *Schedule[T]) Next() time.Duration {
	next := min(s.lasts, s.nextFault)
	for _, o := range s.open {
		next = min(next, o.until)
	}
	return next
}

// Over reports whether the schedule has ended by an instant.
func (s *Schedule[T]) Over(now time.Duration) bool { return now >= s.lasts }

// Strike calls strike if a fault is due, and keeps its result for Mendable.
func (s *Schedule[T]) Strike(now time.Duration, strike func() T) {
	if now < s.nextFault || s.Over(now) {
		return
	}
	longest := min(longestOutage, s.lasts/2)
	short, long := s.between(s.gap/10, s.gap), s.between(longest/2, longest)
	until := now + min(short, longest+time.Millisecond)
	if s.dice.IntN(oneIn) == 0 && now >= s.longUntil {
		// The lull after it is as long, since a broker that has crashed needs time to come back.
		until, s.longUntil = now+long, now+2*long
	}
	s.nextFault = now + s.between(s.gap/2, s.gap*3/2)
	s.open = append(s.open, outage[T]{until, strike()})
}

// Mendable takes out the faults that are to be undone by an instant, which at the end is all.
func (s *Schedule[T]) Mendable(now time.Duration) (due []T) {
	if s.Over(now) {
		now = clock.Never
	}
	s.open = slices.DeleteFunc(s.open, func(o outage[T]) bool {
		if o.until <= now {
			due = append(due, o.what)
		}
		return o.until <= now
	})
	return due
}

// Stop ends the schedule at once.
func (s *Schedule[T]) Stop() { s.lasts = 0 }
