package txn

import (
	"slices"
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
)

// watch makes sure that a periodic check runs when it next has something to do for an entry.
func (c *Coordinator) watch(e *entry) {
	switch {
	case e.idle():
		c.expiry.WakeAt(c.instant(e.UpdatedMillis) + c.retention)
	case e.Phase == Ongoing && e.livedAtStart < 0:
		c.simulatedTimeouts.WakeAt(c.deadline(e))
	case e.Phase == Ongoing:
		c.realTimeouts.WakeAt(c.deadline(e))
	}
}

func (c *Coordinator) instant(millis int64) clock.Time {
	return time.UnixMilli(millis).Sub(c.env.Start)
}

// deadline is the first instant, on its client's clock, at which an open transaction is too old.
func (c *Coordinator) deadline(e *entry) clock.Time {
	started := e.livedAtStart
	if started < 0 {
		started = c.instant(e.StartedMillis)
	}
	return started + e.Timeout + time.Millisecond
}

func (c *Coordinator) abortTimedOut(simulated bool) (again bool) {
	now := c.env.ClientTime.Now()
	if simulated {
		now = c.env.ClusterTime.Now()
	}
	for _, e := range c.sorted() {
		if e.Phase != Ongoing || e.livedAtStart < 0 != simulated {
			continue
		}
		if !e.writing && now >= c.deadline(e) {
			c.fence(e, "it took longer than its timeout of "+e.Timeout.String(), func(int16) {})
		}
		c.watch(e)
	}
	return false
}

// forgetIdle deletes the ids that have had no transaction for transactional.id.expiration.ms.
func (c *Coordinator) forgetIdle() (again bool) {
	for _, e := range c.sorted() {
		switch {
		case !e.idle() || e.writing:
		case c.env.ClusterTime.Now() < c.instant(e.UpdatedMillis)+c.retention:
			c.watch(e)
		default:
			c.change(e, nil, func(refusal int16) {
				if refusal == code.None {
					c.host.Note(e.id, "the transactional id expires")
				}
			})
		}
	}
	return false
}

// Expire aborts the open transaction of an id as if it had timed out.
func (c *Coordinator) Expire(id, why string, done func(refusal int16)) {
	switch e := c.entries[id]; {
	case e == nil || e.Phase != Ongoing:
		done(code.InvalidTxnState)
	case e.writing:
		done(code.ConcurrentTransactions)
	default:
		c.fence(e, why, done)
	}
}

// Connected reports whether the producer of an id has an open connection that this coordinator knows of.
func (c *Coordinator) Connected(id string) bool {
	return slices.ContainsFunc(c.entries[id].connections, Connection.Open)
}
