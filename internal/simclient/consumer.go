package simclient

import (
	"cmp"
	"slices"
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/trace"
)

// Reset is auto.offset.reset: where to start without a usable offset.
type Reset int64

// The policies. The values are the timestamps that ListOffsets takes.
const (
	ResetNone     Reset = 0
	ResetLatest   Reset = -1
	ResetEarliest Reset = -2
)

// closeTimeout is how long a closing consumer tries to commit and leave.
const closeTimeout = 30 * time.Second

// ConsumerSettings are those of a real consumer.
type ConsumerSettings struct {
	ClientID string
	// Topic is empty for a consumer that only commits.
	Topic string
	// Partition, unless it is AnyPartition, is read without joining the group.
	Partition int32
	Group     string
	Reset     Reset
	// Share, if it names a group, takes the place of all these but the topic.
	Share ShareSettings
	// AutoCommit is the interval between automatic commits, or 0 for none.
	AutoCommit time.Duration
	// ReadCommitted hides aborted transactions, and all from the oldest open one on.
	ReadCommitted bool
	// These are Kafka's defaults if they are 0.
	RequestTimeout, SessionTimeout time.Duration
}

// Application is the code around a consumer.
type Application interface {
	// Turn is its chance to poll. While it reports that it is busy with what it has polled, the
	// consumer neither commits by itself nor rejoins its group.
	Turn() (busy bool)
	// Closed is called once the consumer is gone.
	Closed()
}

// Record is a record as a consumer gets it.
type Record struct {
	batch.Record
	Partition, LeaderEpoch int32
	from                   *shareSession // nil outside a share group
}

// Position is the next offset to read in a partition, and the leader epoch of the record before it.
type Position struct {
	Topic            string
	Partition, Epoch int32
	Offset           int64
}

// Consumer reads one topic, alone or as a member of a classic or a share group.
type Consumer struct {
	client
	settings ConsumerSettings
	app      Application
	witness  ConsumerWitness
	group    *member // nil without a group
	share    *sharer // nil outside a share group
	source   *topic

	// assigned says that cursors holds all the partitions that are this consumer's to read.
	assigned bool
	cursors  []*cursor

	busy, closing bool
	closeBy       clock.Time
	// fatal is the error that polling would throw, and obstacle the last one that was retried.
	fatal, obstacle int16
}

// NewConsumer starts a consumer.
func NewConsumer(cluster Cluster, settings ConsumerSettings, app Application) *Consumer {
	c := &Consumer{settings: settings, app: app, witness: witnessOf(cluster).ConsumerStarts(settings)}
	c.start(cluster, settings.ClientID, cmp.Or(settings.RequestTimeout, DefaultRequestTimeout), c.work)
	c.origin.Group = settings.Group
	if settings.Topic != "" {
		c.source = c.topic(settings.Topic)
	}
	if settings.Group != "" {
		c.group = newMember(c)
	}
	if settings.Share.Group != "" {
		c.share = newSharer(c)
	}
	c.wake()
	return c
}

func (c *Consumer) work() {
	if c.source != nil && !c.closing {
		c.discover()
	}
	if !c.closing {
		c.busy = c.app.Turn()
	}
	if c.group != nil && !c.closed {
		c.group.work()
	}
	switch {
	case c.closed:
	case c.share != nil:
		c.share.work()
	case !c.closing:
		c.fetch()
	case c.group == nil || c.group.finished() || c.reached(c.closeBy):
		c.Crash()
	}
}

// discover waits for the topic, and takes its partitions if no group hands them out.
func (c *Consumer) discover() {
	t, wanted := c.source, c.settings.Partition
	switch {
	case len(t.leaders) <= max(0, int(wanted)):
		if c.stale = true; len(t.leaders) > 0 {
			c.stumble(code.UnknownTopicOrPartition)
		} else if t.refusal != code.None {
			c.stumble(t.refusal)
		}
	case wanted != AnyPartition && !c.assigned:
		c.assign(wanted)
	case wanted == AnyPartition && c.group == nil && c.share == nil:
		for len(c.cursors) < len(t.leaders) {
			c.assign(int32(len(c.cursors)))
		}
	}
}

func (c *Consumer) assign(partitions ...int32) {
	c.assigned = true
	for _, p := range partitions {
		c.cursors = append(c.cursors, &cursor{partition: p, position: unplaced, epoch: -1, end: -1,
			awaitsCommitted: c.group != nil})
	}
}

// stumble notes an error that is retried if it can be.
func (c *Consumer) stumble(refusal int16) {
	if retriable(refusal) {
		c.obstacle = refusal
	} else {
		c.fatal = refusal
	}
}

// Poll returns up to most records, and moves the consumer's position past them.
func (c *Consumer) Poll(most int) (records []Record) {
	if c.share != nil {
		return c.share.poll(most)
	}
	for _, cur := range c.cursors {
		records = append(records, cur.take(most-len(records))...)
	}
	return records
}

// Tell puts what the application did with a record into the timeline.
func (c *Consumer) Tell(verb trace.Verb, r Record, note string) {
	at := trace.Partition{Topic: c.settings.Topic, Index: r.Partition}
	c.act(trace.Act{Verb: verb, Partition: at, Offset: r.Offset, End: r.Offset + 1, Note: note})
}

func (c *Consumer) act(a trace.Act) {
	a.Actor = trace.Actor{Client: c.id, Group: cmp.Or(c.settings.Group, c.settings.Share.Group), Origin: c.origin}
	c.cluster.Act(a)
}

// WakeAt, called during the application's turn, asks for another at an instant still to come.
func (c *Consumer) WakeAt(at clock.Time) { c.wakeAt(at) }

// Fatal returns the error after which the consumer cannot go on, or code.None.
func (c *Consumer) Fatal() int16 { return c.fatal }

// Obstacle returns the best explanation of why nothing arrives.
func (c *Consumer) Obstacle() int16 { return cmp.Or(c.obstacle, code.RequestTimedOut) }

// CaughtUp reports whether all was polled that was there when the consumer first reached each partition.
func (c *Consumer) CaughtUp() bool {
	if c.share != nil {
		return c.share.caughtUp()
	}
	return c.assigned && !slices.ContainsFunc(c.cursors, func(cur *cursor) bool {
		return cur.end < 0 || cur.position < cur.end
	})
}

// Lag counts the offsets between its positions and the ends that it last saw. It is -1
// until it has seen them all.
func (c *Consumer) Lag() (lag int64) {
	for _, cur := range c.cursors {
		if cur.end < 0 {
			return -1
		}
		lag += max(0, cur.readable-cur.position)
	}
	if !c.assigned {
		return -1
	}
	return lag
}

// Partitions returns those that it reads.
func (c *Consumer) Partitions() (partitions []int32) {
	if c.share != nil {
		return c.share.partitions
	}
	for _, cur := range c.cursors {
		partitions = append(partitions, cur.partition)
	}
	return partitions
}

// Positions returns what a commit would store.
func (c *Consumer) Positions() (positions []Position) {
	for _, cur := range c.cursors {
		if cur.position != unplaced {
			positions = append(positions, Position{c.source.name, cur.partition, cur.epoch, cur.position})
		}
	}
	return positions
}

// seek goes back to earlier positions, in the partitions that it still has.
func (c *Consumer) seek(positions []Position) {
	for _, p := range positions {
		if i := slices.IndexFunc(c.cursors, func(cur *cursor) bool { return cur.partition == p.Partition }); i >= 0 {
			// A fetch that is under way fills the old cursor.
			c.cursors[i] = &cursor{partition: p.Partition, position: p.Offset, epoch: p.Epoch, end: -1}
		}
	}
}

// Commit stores positions for the consumer's group, and calls done with the outcome.
func (c *Consumer) Commit(positions []Position, done func(refusal int16)) {
	c.group.enqueue(positions, done)
	c.wake()
}

// Close commits if auto-commit is on, leaves the group, and then ends the consumer.
func (c *Consumer) Close() {
	if c.closing || c.closed {
		return
	}
	c.closing, c.closeBy = true, c.now()+closeTimeout
	if c.group != nil {
		c.group.beginLeaving()
	}
	c.wake()
}

// Closed reports whether the consumer is closing or gone.
func (c *Consumer) Closed() bool { return c.closing || c.closed }

// Crash ends the consumer at once. Its group finds out when its session expires.
func (c *Consumer) Crash() {
	if c.closed {
		return
	}
	if c.source != nil {
		verb := trace.Crash
		if c.closing {
			verb = trace.Close
		}
		c.act(trace.Act{Verb: verb})
	}
	c.shutDown()
	for c.group != nil && len(c.group.commits) > 0 {
		c.group.settleCommit(c.Obstacle())
	}
	c.app.Closed()
}
