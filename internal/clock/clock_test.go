package clock_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ksim/ksim/internal/clock"
)

func TestTimersRunByTimeThenCreationEachWithWhatItPosts(t *testing.T) {
	var q clock.Queue
	var order string
	note := func(s string) func() { return func() { order += s } }
	q.After(nil, 2, note("d"))
	q.After(nil, 1, func() { order += "a"; q.Post(clock.Func(note("b"))) })
	q.After(nil, 1, note("c"))
	q.After(nil, 1, note("stopped")).Stop()
	q.After(nil, 3, note("late"))
	if q.AdvanceTo(2); order != "abcd" {
		t.Errorf("order: %s", order)
	}
}

func TestScopeHoldsTimersWhilePausedAndDropsThemWhenEnded(t *testing.T) {
	var q clock.Queue
	var scope clock.Scope
	var fired []clock.Time
	for _, at := range []clock.Time{1, 9} {
		q.After(&scope, at, func() { fired = append(fired, q.Now()) })
	}
	scope.Pause()
	q.AdvanceTo(5)
	scope.Resume()
	q.AdvanceTo(6)
	q.End(&scope)
	if next := q.Next(); next != clock.Never {
		t.Errorf("a timer of the ended scope is still in the queue, for %v", next)
	}
	if q.AdvanceTo(10); !slices.Equal(fired, []clock.Time{5}) {
		t.Errorf("fired at %v", fired)
	}
}

func TestRestingTickerKeepsItsBeat(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var q clock.Queue
		var beats []clock.Time
		period, rest := clock.Millis(rapid.Int64Range(1, 20).Draw(t, "period")), clock.Millis(rapid.Int64Range(0, 100).Draw(t, "rest"))
		ticker := q.NewTicker(nil, period, func() bool { beats = append(beats, q.Now()); return false })
		q.AdvanceTo(rest)
		ticker.Wake()
		if q.AdvanceTo(time.Hour); !slices.Equal(beats, []clock.Time{(rest/period + 1) * period}) {
			t.Fatalf("beats at %v", beats)
		}
	})
}
