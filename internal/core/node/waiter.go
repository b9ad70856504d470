package node

import (
	"slices"
	"time"

	"github.com/ksim/ksim/internal/clock"
)

// Waiter is work that is parked on partitions. It is looked at again whenever the high watermark or
// the state of one of them changes.
type Waiter struct {
	proc       *Process
	Partitions []*Replica
	// try reports whether the work is done. With expired, it must be.
	try      func(expired bool) (done bool)
	deadline clock.Timer
	// Reads says that it is a fetch, which Kafka does not look at again just because the log starts later, or its
	// leader stays in a new epoch.
	Reads  bool
	posted bool
	over   bool
	// swept says that no replica lists it any more.
	swept bool
}

// Wait parks work until try reports it done. A timeout of clock.Never sets no deadline.
func (p *Process) Wait(partitions []*Replica, timeout time.Duration, try func(expired bool) bool) *Waiter {
	return p.WaitAfter(nil, partitions, timeout, try)
}

// WaitAfter is Wait for the only holder of an earlier waiter, or of nil. It uses that one again if it can.
func (p *Process) WaitAfter(w *Waiter, partitions []*Replica, timeout time.Duration, try func(bool) bool) *Waiter {
	if w == nil || !w.swept || w.posted {
		w = new(Waiter)
	}
	*w = Waiter{proc: p, Partitions: partitions, try: try}
	for _, part := range partitions {
		part.waiters = append(part.waiters, w)
	}
	if w.deadline = p.Queue.TimerFor(&p.Scope, (*waitExpiry)(w)); timeout < clock.Never {
		w.deadline.Reset(timeout)
	}
	return w
}

type waitExpiry Waiter

func (e *waitExpiry) Run() {
	try := e.try
	(*Waiter)(e).Cancel()
	try(true)
}

func (part *Replica) notify() { part.notifyAllBut(false) }

// Nudge has parked work look again, for news that is not the log's. A Fetch is left alone.
func (part *Replica) Nudge() { part.notifyAllBut(true) }

func (part *Replica) notifyAllBut(reads bool) {
	for _, w := range part.waiters {
		if !w.posted && !w.over && (!reads || !w.Reads) {
			w.posted = true
			w.proc.Queue.Post(w)
		}
	}
}

// Run looks at the work again.
func (w *Waiter) Run() {
	w.posted = false
	if !w.over && !w.proc.Scope.Ended() && w.try(false) {
		w.Cancel()
	}
}

// Cancel does nothing on a nil waiter.
func (w *Waiter) Cancel() {
	if w == nil || w.over {
		return
	}
	w.over, w.swept, w.try = true, true, nil
	w.deadline.Stop()
	for _, part := range w.Partitions {
		// Sweeping for each would take time by the square of their number.
		if part.overWaiters++; 2*part.overWaiters >= len(part.waiters) {
			part.waiters, part.overWaiters = slices.DeleteFunc(part.waiters, func(other *Waiter) bool {
				return other.over
			}), 0
		} else {
			w.swept = false
		}
	}
}

// AfterAll returns a function to call once for each of count parts of a task. The last call runs done.
func AfterAll(count int, done func()) (finishOne func()) {
	if count == 0 {
		done()
	}
	return func() {
		if count--; count == 0 {
			done()
		}
	}
}
