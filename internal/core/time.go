package core

import (
	"fmt"
	"time"

	"github.com/ksim/ksim/internal/clock"
)

// MaxAge is how far cluster time can go. It keeps every sum of instants within 64 bits.
const MaxAge = 100 * 365 * 24 * time.Hour

const (
	settleQuiet = 20 * time.Second
	settleLimit = 10 * time.Minute
)

// Now returns cluster time, counted from the start.
func (c *Cluster) Now() clock.Time { return c.queue.Now() }

// Date returns cluster time as a date.
func (c *Cluster) Date() time.Time { return c.options.Start.Add(c.Now()) }

// Skipped returns how much of cluster time real clients have not lived through.
func (c *Cluster) Skipped() time.Duration { return c.skipped }

// Queue returns cluster time's queue, on which simulated clients keep their timers.
func (c *Cluster) Queue() *clock.Queue { return &c.queue }

func (c *Cluster) nowMillis() int64 { return c.Date().UnixMilli() }

// StopTimeWhen has time stand still once ended returns an error, so that a cluster which is being
// closed does not first work through a long skip or a backlog. A nil ended never does.
func (c *Cluster) StopTimeWhen(ended func() error) { c.ended = ended }

func (c *Cluster) timeHasStopped() bool { return c.ended != nil && c.ended() != nil }

// Run handles all that is due at the present instant. It must follow Connect, Submit and Close,
// unless they were called from within the cluster.
func (c *Cluster) Run() { c.runTo(c.queue.Now()) }

// runTo stops at each instant on the way at which something happens, for the audit to look.
func (c *Cluster) runTo(end clock.Time) {
	for {
		c.queue.AdvanceTo(max(c.Now(), min(c.queue.Next(), end)))
		c.reviewOutages()
		if c.Now() >= end || c.timeHasStopped() {
			return
		}
	}
}

// Elapse lets the base clock move by d, during lived of which clients were able to act.
func (c *Cluster) Elapse(d, lived time.Duration) {
	c.runTo(c.queue.Now() + d)
	c.clientQueue.AdvanceTo(c.clientQueue.Now() + lived)
	c.Run()
	if now := c.clientQueue.Now(); c.trace.Age(now) {
		c.ledger.Age(now)
	}
}

// Skip moves cluster time on by d, running each event at its own time. Timers that punish a real
// client's silence do not move.
func (c *Cluster) Skip(d time.Duration) error { return c.SkipUnless(d, nil) }

// SkipUnless is Skip that ends early once interrupted reports true.
func (c *Cluster) SkipUnless(d time.Duration, interrupted func() bool) error {
	if d < 0 || d > MaxAge-c.Now() {
		return fmt.Errorf("cannot advance by %v: cluster time only moves forward, up to 100 years", d)
	}
	c.SkipUntil(d, interrupted)
	return nil
}

// SkipUntil skips time until done reports true, but by no more than limit. It asks after each
// instant at which something happened, and returns the last answer. A nil done is never true.
func (c *Cluster) SkipUntil(limit time.Duration, done func() bool) bool {
	c.Run()
	deadline := c.Now() + min(limit, MaxAge-c.Now())
	for done == nil || !done() {
		if c.Now() >= deadline || c.timeHasStopped() {
			return false
		}
		next := min(c.queue.Next(), deadline)
		c.skipped += next - c.Now()
		if c.realClients {
			c.hidden += next - c.Now()
		}
		c.runTo(next)
	}
	return true
}

// UntilNext returns how long the base clock can run before a timer of cluster time is due, and
// before one of the clients' time is. Either can be as far off as clock.Never.
func (c *Cluster) UntilNext() (cluster, client time.Duration) {
	return c.queue.Next() - c.queue.Now(), c.clientQueue.Next() - c.clientQueue.Now()
}

// Settle skips time until no leader, ISR, fencing or log end has changed for longer than any
// timeout that could still change one.
func (c *Cluster) Settle() error { return c.SettleUnless(func() bool { return false }) }

// SettleUnless is Settle that ends early once interrupted reports true.
func (c *Cluster) SettleUnless(interrupted func() bool) error {
	c.Run()
	quiet := settleQuiet
	for _, n := range c.nodes {
		s := n.tuning
		quiet = max(quiet, s.MaxLag+s.MaxLag/2+s.FetchWait+s.FetchBackoff, c.controller.SessionTimeout+2*s.HeartbeatInterval)
	}
	quiet = min(quiet, MaxAge/4) + min(c.slowestDelivery(), MaxAge/4)
	start, limit := c.Now(), max(settleLimit, 2*quiet)
	for {
		left := max(start, c.lastChange) + quiet - c.Now()
		if left <= 0 || interrupted() || c.timeHasStopped() {
			return nil
		}
		if c.Now()-start >= limit {
			return fmt.Errorf("the cluster was still changing after %v; the last event was: %s", limit, c.trace.Last(1)[0].Text())
		}
		if err := c.SkipUnless(left, interrupted); err != nil {
			return err
		}
	}
}
