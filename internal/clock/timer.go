package clock

import (
	"slices"
	"time"
)

// Timer calls a function at a chosen instant. It can be set any number of times.
type Timer struct {
	queue *Queue
	scope *Scope
	event Event
	at    Time
	rank  uint64
	index int  // position in the heap, or -1
	held  bool // came due while its scope was paused
}

// NewTimer returns a timer that is not set. A nil scope never pauses or ends.
func (q *Queue) NewTimer(scope *Scope, run func()) *Timer {
	return new(q.TimerFor(scope, Func(run)))
}

// TimerFor is NewTimer for a timer that is part of something else. It must not be moved once it is set.
func (q *Queue) TimerFor(scope *Scope, event Event) Timer {
	q.ranks++
	return Timer{queue: q, scope: scope, event: event, rank: q.ranks, index: -1}
}

// After returns a timer that is set to fire once, d from now.
func (q *Queue) After(scope *Scope, d time.Duration, run func()) *Timer {
	t := q.NewTimer(scope, run)
	t.Reset(d)
	return t
}

// Reset sets the timer to fire d from now.
func (t *Timer) Reset(d time.Duration) { t.ResetAt(t.queue.now + min(d, Never)) }

// ResetAt sets the timer to fire at an instant, or at once if that has passed.
func (t *Timer) ResetAt(at Time) {
	if t.scope != nil && t.scope.ended {
		return
	}
	before := t.at
	if t.at, t.held = max(at, t.queue.now), false; t.index < 0 {
		t.queue.timers.push(t)
	} else if t.at != before {
		t.queue.timers.settle(t, t.index)
	}
}

// ResetOnBeat sets the timer to the first of origin+period, origin+2*period, ... that is still to
// come, and returns the beat before it. A timer that rested thus goes on as if it had kept firing.
func (t *Timer) ResetOnBeat(origin Time, period time.Duration) (previous Time) {
	q := t.queue
	previous = q.now - (q.now-origin)%period
	if previous == q.now && previous > origin && t.rank > q.passed {
		previous -= period
	}
	t.ResetAt(previous + period)
	return previous
}

// Stop unsets the timer. It does nothing on a nil timer.
func (t *Timer) Stop() {
	if t == nil {
		return
	}
	t.held = false
	if t.index >= 0 {
		t.queue.timers.remove(t)
	}
}

// IsSet reports whether the timer is still to fire.
func (t *Timer) IsSet() bool { return t.index >= 0 || t.held }

func (t *Timer) fire() {
	switch s := t.scope; {
	case s == nil || !s.paused && !s.ended:
		t.event.Run()
	case !s.ended:
		t.held = true
		s.held = append(s.held, t)
	}
}

// Scope ties timers to the life of one simulated process. The zero Scope is running.
type Scope struct {
	paused, ended bool
	held          []*Timer
}

// Pause holds back the scope's timers as they come due.
func (s *Scope) Pause() { s.paused = true }

// Paused reports whether the scope is paused.
func (s *Scope) Paused() bool { return s.paused }

// Resume lets the timers that were held back fire now.
func (s *Scope) Resume() {
	s.paused = false
	for _, t := range s.held {
		if t.held {
			t.Reset(0)
		}
	}
	s.held = nil
}

// End cancels a scope's timers for good. They leave the queue, where they would keep a dead process in
// memory, with its logs, until the last of them was due.
func (q *Queue) End(s *Scope) {
	s.ended, s.held = true, nil
	for _, t := range slices.Clone(q.timers) {
		if t.scope == s {
			t.Stop()
		}
	}
}

// Ended reports whether End was called.
func (s *Scope) Ended() bool { return s.ended }
