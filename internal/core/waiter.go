package core

import (
	"slices"
	"time"

	"github.com/ksim/ksim/internal/clock"
)

// waiter is work that is parked on partitions. It is looked at again whenever the high watermark or
// the state of one of them changes.
type waiter struct {
	proc       *process
	partitions []*partition
	// try reports whether the work is done. With expired, it must be.
	try      func(expired bool) (done bool)
	deadline clock.Timer
	// reads says that it is a fetch, which Kafka does not look at again just because the log starts later, or its
	// leader stays in a new epoch.
	reads  bool
	posted bool
	over   bool
}

// wait parks work until try reports it done. A timeout of clock.Never sets no deadline.
func (p *process) wait(partitions []*partition, timeout time.Duration, try func(expired bool) bool) *waiter {
	w := &waiter{proc: p, partitions: partitions, try: try}
	for _, part := range partitions {
		part.waiters = append(part.waiters, w)
	}
	if w.deadline = p.queue.TimerFor(&p.scope, (*waitExpiry)(w)); timeout < clock.Never {
		w.deadline.Reset(timeout)
	}
	return w
}

type waitExpiry waiter

func (e *waitExpiry) Run() {
	try := e.try
	(*waiter)(e).cancel()
	try(true)
}

func (part *partition) notify() { part.notifyAllBut(false) }

func (part *partition) notifyAllBut(reads bool) {
	for _, w := range part.waiters {
		if !w.posted && !w.over && (!reads || !w.reads) {
			w.posted = true
			w.proc.queue.Post(w)
		}
	}
}

// Run looks at the work again.
func (w *waiter) Run() {
	w.posted = false
	if !w.over && !w.proc.scope.Ended() && w.try(false) {
		w.cancel()
	}
}

// cancel does nothing on a nil waiter.
func (w *waiter) cancel() {
	if w == nil || w.over {
		return
	}
	w.over, w.try = true, nil
	w.deadline.Stop()
	for _, part := range w.partitions {
		// Sweeping for each would take time by the square of their number.
		if part.overWaiters++; 2*part.overWaiters >= len(part.waiters) {
			part.waiters, part.overWaiters = slices.DeleteFunc(part.waiters, func(other *waiter) bool { return other.over }), 0
		}
	}
}
