package clock

import "time"

// Ticker runs periodic work that rests while there is nothing to do. It keeps its beat while it
// rests, so resting changes no outcome.
type Ticker struct {
	timer  Timer
	work   func() (again bool)
	origin Time
	period time.Duration
}

// NewTicker returns a ticker whose beats start one period from now. It rests until it is woken, and
// again whenever work reports that further beats would do nothing.
func (q *Queue) NewTicker(scope *Scope, period time.Duration, work func() (again bool)) *Ticker {
	t := &Ticker{}
	t.Start(q, scope, period, work)
	return t
}

// Start is NewTicker for a ticker that is part of something else. It must not be moved afterwards.
func (t *Ticker) Start(q *Queue, scope *Scope, period time.Duration, work func() (again bool)) {
	*t = Ticker{work: work, origin: q.now, period: min(max(period, time.Millisecond), Never)}
	t.timer = q.TimerFor(scope, (*beat)(t))
	if q.Eager {
		t.Wake()
	}
}

type beat Ticker

func (b *beat) Run() {
	if b.work() || b.timer.queue.Eager {
		(*Ticker)(b).Wake()
	}
}

// SetPeriod starts the beats anew from now, if the period differs.
func (t *Ticker) SetPeriod(period time.Duration) {
	if period = min(max(period, time.Millisecond), Never); period != t.period {
		t.origin, t.period = t.timer.queue.now, period
		t.timer.Reset(period)
	}
}

// Wake makes the next beat run.
func (t *Ticker) Wake() {
	if !t.timer.IsSet() {
		t.timer.ResetOnBeat(t.origin, t.period)
	}
}

// WakeAt makes sure that a beat runs no later than the first one at or after an instant. Work whose
// next effect is far away uses it to sleep through the beats between.
func (t *Ticker) WakeAt(at Time) {
	switch {
	case at >= Never:
	case at <= t.timer.queue.now:
		if !t.timer.held {
			t.timer.ResetOnBeat(t.origin, t.period)
		}
	default:
		next := at + (t.period-(at-t.origin)%t.period)%t.period
		if !t.timer.IsSet() || next < t.timer.at {
			t.timer.ResetAt(next)
		}
	}
}
