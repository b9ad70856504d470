// Package simclient holds the built-in producer, consumer and processor. They are state machines on cluster
// time, without goroutines, and send the same requests to the same handlers as real clients do.
// Their defaults and their reactions to errors follow the Java client.
//
// Whoever calls them must have the cluster to itself, and must let it run afterwards.
package simclient

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
)

// DefaultRequestTimeout is Kafka's request.timeout.ms.
const DefaultRequestTimeout = 30 * time.Second

const (
	retryBackoff     = 100 * time.Millisecond
	reconnectBackoff = 50 * time.Millisecond
	longestBackoff   = time.Second
)

// client is what producers and consumers share: connections, metadata and one timer. Replies only
// note what they learn. All decisions are made in work, which looks at the whole state each time.
type client struct {
	cluster        Cluster
	id             string
	origin         *core.Origin
	requestTimeout time.Duration
	// work sends what can be sent, and calls wakeAt for what has to wait.
	work func()

	links []*link
	directory

	timer          *clock.Timer
	due            clock.Time
	posted, closed bool
}

func (c *client) start(cluster Cluster, id string, requestTimeout time.Duration, work func()) {
	c.cluster, c.id, c.requestTimeout, c.work = cluster, id, requestTimeout, work
	c.origin = new(core.Origin)
	c.brokers = cluster.BrokerIDs()
	c.timer = cluster.Queue().NewTimer(nil, c.turn)
}

func (c *client) now() clock.Time { return c.cluster.Now() }

// wake gives the client a turn at the present instant.
func (c *client) wake() {
	if !c.posted {
		c.posted = true
		c.cluster.Queue().Post((*postedTurn)(c))
	}
}

type postedTurn client

func (t *postedTurn) Run() {
	t.posted = false
	(*client)(t).turn()
}

func (c *client) turn() {
	if c.closed {
		return
	}
	c.due = clock.Never
	for _, l := range c.links {
		l.expire()
	}
	c.work()
	if c.closed {
		return
	}
	c.refresh()
	for _, l := range c.links {
		if len(l.calls) > 0 {
			c.wakeAt(l.calls[0].deadline)
		}
	}
	if c.due == clock.Never {
		c.timer.Stop()
	} else {
		c.timer.ResetAt(c.due)
	}
}

// wakeAt asks, during a turn, for another no later than an instant.
func (c *client) wakeAt(at clock.Time) { c.due = min(c.due, at) }

// reached reports whether an instant has come, and otherwise asks for a turn when it does.
func (c *client) reached(at clock.Time) bool {
	if at > c.now() {
		c.wakeAt(at)
	}
	return at <= c.now()
}

// shutDown drops the connections without a word, as the end of a process does.
func (c *client) shutDown() {
	c.closed = true
	c.timer.Stop()
	for _, l := range c.links {
		l.close()
	}
}

// backoff spaces out attempts, doubling the pause after each failure.
type backoff struct {
	until clock.Time
	pause time.Duration
}

func (b *backoff) fail(now clock.Time, first time.Duration) {
	b.pause = min(max(first, 2*b.pause), longestBackoff)
	b.until = now + b.pause
}

func retriable(refusal int16) bool {
	known := kerr.TypedErrorForCode(refusal)
	return refusal == code.ConcurrentTransactions || known != nil && known.Retriable
}

func meansCoordinatorMoved(refusal int16) bool {
	switch refusal {
	case code.NotCoordinator, code.CoordinatorNotAvailable, code.NetworkException, code.RequestTimedOut:
		return true
	}
	return false
}
