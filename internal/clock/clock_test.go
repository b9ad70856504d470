package clock_test

import (
	"cmp"
	"maps"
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

func TestTimersFireInOrderHoweverTheyWereSetAndStopped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var q clock.Queue
		var fired []int
		timers, due := make([]*clock.Timer, 40), map[int]clock.Time{}
		for i := range timers {
			timers[i] = q.NewTimer(nil, func() { fired = append(fired, i) })
		}
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, len(timers)-1), 50, 150).Draw(t, "timers") {
			if at := clock.Time(rapid.IntRange(0, 20).Draw(t, "at")); at == 0 {
				timers[i].Stop()
				delete(due, i)
			} else {
				timers[i].ResetAt(at)
				due[i] = at
			}
		}
		want := slices.SortedFunc(maps.Keys(due), func(a, b int) int { return cmp.Or(cmp.Compare(due[a], due[b]), a-b) })
		if q.AdvanceTo(time.Second); !slices.Equal(fired, want) {
			t.Fatalf("got %v, want %v", fired, want)
		}
	})
}
