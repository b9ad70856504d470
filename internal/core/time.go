package core

import (
	"fmt"
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/observe"
)

// MaxAge is how far cluster time can go. It keeps every sum of instants within 64 bits.
const MaxAge = 100 * 365 * 24 * time.Hour

const (
	settleQuiet = 20 * time.Second
	settleLimit = 10 * time.Minute
)

// timekeeper moves the cluster's two clocks.
type timekeeper struct {
	env      *node.Environment
	observer *observe.Observer
	frontend *frontend.Frontend
	of       *views
	ended    func() error
	// due is the work of Later whose time has come.
	due []func()
	// skippedBefore is what the cluster's snapshot brought along.
	skippedBefore time.Duration
}

// Now returns cluster time, counted from the start.
func (c *timekeeper) Now() clock.Time { return c.env.Queue.Now() }

// Date returns cluster time as a date.
func (c *timekeeper) Date() time.Time { return c.env.Date() }

// Skipped returns how much of cluster time real clients have not lived through.
func (c *timekeeper) Skipped() time.Duration { return c.env.Skipped - c.skippedBefore }

// Queue returns cluster time's queue, on which simulated clients keep their timers.
func (c *timekeeper) Queue() *clock.Queue { return &c.env.Queue }

// StopTimeWhen has time stand still once ended returns an error, so that a cluster which is being
// closed does not first work through a long skip or a backlog. A nil ended never does.
func (c *timekeeper) StopTimeWhen(ended func() error) { c.ended = ended }

func (c *timekeeper) timeHasStopped() bool { return c.ended != nil && c.ended() != nil }

// Run handles all that is due at the present instant. It must follow Connect, Submit and Close,
// unless they were called from within the cluster.
func (c *timekeeper) Run() { c.runTo(c.env.Queue.Now()) }

// runTo stops at each instant on the way at which something happens, for the audit to look.
func (c *timekeeper) runTo(end clock.Time) {
	for {
		c.env.Queue.AdvanceTo(max(c.Now(), min(c.env.Queue.Next(), end)))
		c.observer.InstantEnded()
		for len(c.due) > 0 {
			work := c.due[0]
			c.due = c.due[1:]
			work()
		}
		if c.Now() >= end || c.timeHasStopped() {
			return
		}
	}
}

// Later does some work after d of cluster time. Unlike a timer, it runs between events, so it may use any control.
func (c *timekeeper) Later(d time.Duration, work func()) {
	c.env.Queue.After(nil, d, func() { c.due = append(c.due, work) })
}

// Elapse lets the base clock move by d, during lived of which clients were able to act.
func (c *timekeeper) Elapse(d, lived time.Duration) {
	c.runTo(c.env.Queue.Now() + d)
	c.env.ClientQueue.AdvanceTo(c.env.ClientQueue.Now() + lived)
	c.Run()
	c.observer.Age()
}

// Skip moves cluster time on by d, running each event at its own time. Timers that punish a real
// client's silence do not move.
func (c *timekeeper) Skip(d time.Duration) error { return c.SkipUnless(d, nil) }

// SkipUnless is Skip that ends early once interrupted reports true.
func (c *timekeeper) SkipUnless(d time.Duration, interrupted func() bool) error {
	if d < 0 || d > MaxAge-c.Now() {
		return fmt.Errorf("cannot advance by %v: cluster time only moves forward, up to 100 years", d)
	}
	c.SkipUntil(d, interrupted)
	return nil
}

// SkipUntil skips time until done reports true, but by no more than limit. It asks after each
// instant at which something happened, and returns the last answer. A nil done is never true.
func (c *timekeeper) SkipUntil(limit time.Duration, done func() bool) bool {
	c.Run()
	deadline := c.Now() + min(limit, MaxAge-c.Now())
	for done == nil || !done() {
		if c.Now() >= deadline || c.timeHasStopped() {
			return false
		}
		next := min(c.env.Queue.Next(), deadline)
		c.env.Skipped += next - c.Now()
		if c.frontend.HadRealClients() {
			c.observer.Hidden += next - c.Now()
		}
		c.runTo(next)
	}
	return true
}

// UntilNext returns how long the base clock can run before a timer of cluster time is due, and
// before one of the clients' time is. Either can be as far off as clock.Never.
func (c *timekeeper) UntilNext() (cluster, client time.Duration) {
	return c.env.Queue.Next() - c.env.Queue.Now(), c.env.ClientQueue.Next() - c.env.ClientQueue.Now()
}

// Settle skips time until no leader, ISR, fencing or log end has changed for longer than any
// timeout that could still change one.
func (c *timekeeper) Settle() error { return c.SettleUnless(func() bool { return false }) }

// SettleUnless is Settle that ends early once interrupted reports true.
func (c *timekeeper) SettleUnless(interrupted func() bool) error {
	c.Run()
	quiet := settleQuiet
	for _, n := range c.of.nodes.All() {
		s := n.Tuning
		quiet = max(quiet, s.MaxLag+s.MaxLag/2+s.FetchWait+s.FetchBackoff,
			c.of.controller.SessionTimeout+2*s.HeartbeatInterval)
	}
	quiet = min(quiet, MaxAge/4) + min(node.SlowestDelivery(&c.env.Faults), MaxAge/4)
	start, limit := c.Now(), max(settleLimit, 2*quiet)
	for {
		left := max(start, c.env.LastChange) + quiet - c.Now()
		if left <= 0 || interrupted() || c.timeHasStopped() {
			return nil
		}
		if c.Now()-start >= limit {
			return fmt.Errorf("the cluster was still changing after %v; the last event was: %s",
				limit, c.observer.Trace.Last(1)[0].Text())
		}
		if err := c.SkipUnless(left, interrupted); err != nil {
			return err
		}
	}
}
