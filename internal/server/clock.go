package server

import (
	"time"

	"github.com/ksim/ksim/internal/core"
)

// While a client's timer is set, the server looks at the clock this often. A much longer gap means
// that the host was frozen, and the clients with it, so the excess does not count against them.
const (
	clientTick = time.Second
	longestGap = clientTick + clientTick/2
	// longestSleep keeps a far deadline from overflowing the clock.
	longestSleep = 24 * time.Hour
)

// baseClock feeds the wall clock to the core, and wakes the server for the core's next timer.
type baseClock struct {
	wake   func()
	frozen bool
	last   time.Time
	timer  *time.Timer
	due    time.Time // zero if the timer is not set
}

func (b *baseClock) restart(frozen bool) { b.frozen, b.last = frozen, time.Now() }

func (b *baseClock) catchUp(c *core.Cluster) {
	if b.frozen {
		return
	}
	now := time.Now()
	gap := now.Sub(b.last)
	b.last = now
	c.Elapse(gap, min(gap, longestGap))
}

// arm leaves a timer that is due sooner as it is: waking early costs less than moving it on each request.
func (b *baseClock) arm(c *core.Cluster) {
	if b.frozen {
		return
	}
	sleep, client := c.UntilNext()
	if client < core.MaxAge {
		sleep = min(sleep, client, clientTick)
	}
	due := b.last.Add(min(sleep, longestSleep))
	if !b.due.IsZero() && !due.Before(b.due) {
		return
	}
	if b.due = due; b.timer == nil {
		b.timer = time.AfterFunc(time.Until(due), b.wake)
	} else {
		b.timer.Reset(time.Until(due))
	}
}

func (b *baseClock) fired() { b.due = time.Time{} }

func (b *baseClock) stop() {
	if b.timer != nil {
		b.timer.Stop()
	}
}
