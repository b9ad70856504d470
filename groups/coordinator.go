// Package groups is the group coordinator of one partition of __consumer_offsets: membership and
// committed offsets, kept as records in that partition.
//
// It is a part of ksim's engine, not of its promised API, and may change in any release.
package groups

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/assignor"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/release"
)

// Host is the partition that a coordinator lives on.
type Host interface {
	// Append stores a batch on the leader, without waiting for followers, and gives it its offsets.
	Append(*batch.Batch) (refusal int16)
	HighWatermark() int64
	// AfterCommit calls done once all that was appended so far is committed, which may be at once,
	// or with the error for the client if that does not happen in time.
	AfterCommit(done func(refusal int16))
	// Setting returns the present value of a broker setting.
	Setting(name string) config.Value
	// GroupSetting does so for a setting that a group can have a value of its own for.
	GroupSetting(group, name string) config.Value
	// Note records what happened to a group.
	Note(group, what string)
}

// Environment is what a coordinator takes from its broker.
type Environment struct {
	// ClientTime runs the timers that punish a real client's silence, and ClusterTime all others.
	ClusterTime, ClientTime *clock.Queue
	Scope                   *clock.Scope
	// Start is the date at which cluster time began.
	Start    time.Time
	Random   *rand.Rand
	Settings config.Levels
	// Kafka says how the release that the broker stands in for differs from the newest.
	Kafka release.Behaviour
}

// SimulatedHost is the address of simulated clients. A new coordinator knows them by it.
const SimulatedHost = "simulated"

// Caller is where a request came from.
type Caller struct {
	ClientID, Host string
	Simulated      bool
	Connection     Connection
	// MaySee tells which topics its regular expressions may match.
	MaySee func(topic string) bool
}

// Connection is a client's connection to the coordinator. Values must be comparable.
type Connection interface{ Open() bool }

// group is what offsets, expiry and administration need from a group, whatever its protocol.
type group interface {
	summary() Summary
	isEmpty() bool
	// admitCommit says whether the sender may commit now.
	admitCommit(Caller, *kmsg.OffsetCommitRequest) (refusal int16)
	admitOffsetDelete() (refusal int16)
	// subscription tells the topics whose offsets are in use.
	subscription() func(topic string) bool
	// retainedSince is when the retention of an offset that is not in use began, if it has.
	retainedSince(Offset) (millis int64, begun bool)
	tombstones() []record

	rebalance(why string)
	// evict removes the chosen members as if their sessions had ended.
	evict(why string, chosen func(id string, connected bool) bool)
	// activate starts the timers of a group that was read from the log, and close ends them for good.
	activate()
	close()
}

// Coordinator serves the groups of one partition. It changes its state when it appends, and holds
// back answers until the high watermark has passed the change. A change is never undone.
//
// Invariants, between calls:
//   - latest is the result of all records in the log, and changes only by appending one.
//   - Applying uncommitted, in order, to committed gives latest. committed never runs ahead of the high watermark.
//   - A group in groups is a *consumerGroup exactly if latest.consumers has its id, and seated exactly if
//     latest.guests has.
type Coordinator struct {
	host  Host // nil until it is activated
	env   Environment
	image func() *metadata.Image

	initialDelay, retention time.Duration
	maxSize, maxMetadata    int
	codec                   batch.Codec
	assignors               []string

	groups map[string]group
	// latest holds the whole log, and committed what is below the high watermark.
	latest, committed logState
	uncommitted       []written
	expiry            *clock.Ticker
}

// written is the records of a batch, and the offset after it.
type written struct {
	records []record
	end     int64
}

// Replay reads a partition's log to its end. The result can be looked at, and serves once activated.
func Replay(log []*batch.Batch, highWatermark int64, image func() *metadata.Image, guests ...*GuestType) *Coordinator {
	c := &Coordinator{image: image, groups: map[string]group{}, latest: newLogState(), committed: newLogState()}
	for _, b := range log {
		c.take(b, decodeBatch(b, guests))
		c.commitUpTo(highWatermark)
	}
	for id, stored := range c.latest.groups {
		if guest, is := c.latest.guests[id]; is {
			c.groups[id] = seated{c.newSeat(guest.kind, id)}
		} else if c.latest.consumers[id] != nil {
			c.groups[id] = c.newConsumerGroup(id)
		} else {
			c.groups[id] = c.restoreClassic(id, stored)
		}
	}
	for id := range c.latest.offsets {
		if c.groups[id] == nil { // its offsets have outlived it
			c.groups[id] = c.restoreClassic(id, nil)
		}
	}
	return c
}

// Activate makes the coordinator serve. Every member's session starts afresh.
func (c *Coordinator) Activate(host Host, env Environment) {
	c.host, c.env = host, env
	setting := env.Settings.BrokerValue
	c.initialDelay = setting("group.initial.rebalance.delay.ms").Millis()
	c.retention = clock.Millis(setting("offsets.retention.minutes").Int() * time.Minute.Milliseconds())
	c.maxSize, c.maxMetadata = setting("group.max.size").Count(), setting("offset.metadata.max.bytes").Count()
	c.assignors = assignor.Known(setting("group.consumer.assignors").List())
	if id := setting("offsets.topic.compression.codec").Int(); id > 0 && id <= int64(batch.Zstd) {
		c.codec = batch.Codec(id)
	}
	c.expiry = env.ClusterTime.NewTicker(env.Scope, setting("offsets.retention.check.interval.ms").Millis(), c.expire)
	for _, id := range c.GroupIDs() {
		c.groups[id].activate()
		c.watchExpiry(id)
	}
}

// Resign sends every held request away to look for the new coordinator.
func (c *Coordinator) Resign() {
	for _, id := range c.GroupIDs() {
		c.groups[id].close()
	}
	clear(c.groups) // leaves the expiry check with nothing to do
}

// GroupIDs lists the groups, sorted.
func (c *Coordinator) GroupIDs() []string { return slices.Sorted(maps.Keys(c.groups)) }

// append stores records as one batch, so that all of them take effect or none.
func (c *Coordinator) append(records ...record) (refusal int16) { return c.appendAs(nil, records) }

// appendAs is append within a producer's transaction, or with nil in none.
func (c *Coordinator) appendAs(producer *batch.Producer, records []record) (refusal int16) {
	if len(records) == 0 {
		return code.None
	}
	encoded, now := make([]batch.Record, len(records)), c.nowMillis()
	for i, r := range records {
		key, value, ok := r.encode()
		if !ok {
			return code.UnknownServerError
		}
		encoded[i] = batch.Record{Timestamp: now, Key: key, Value: value}
	}
	b := batch.Build(batch.Options{Codec: c.codec, Producer: producer, Transactional: producer != nil}, encoded...)
	if refusal := c.host.Append(b); refusal != code.None {
		return refusal
	}
	c.take(b, records)
	c.commitUpTo(c.host.HighWatermark())
	return code.None
}

// appendInParts stores records that need not take effect together, in as many batches as it takes.
func (c *Coordinator) appendInParts(records []record) (refusal int16) {
	if refusal = c.append(records...); refusal == code.None || len(records) == 1 {
		return refusal
	}
	half := len(records) / 2
	if refusal = c.appendInParts(records[:half]); refusal != code.None {
		return refusal
	}
	return c.appendInParts(records[half:])
}

// await tells done the outcome of an append: its refusal, or else whether it was committed in time.
func (c *Coordinator) await(appended int16, done func(refusal int16)) {
	if appended != code.None {
		done(appended)
	} else {
		c.host.AfterCommit(done)
	}
}

func (c *Coordinator) take(b *batch.Batch, records []record) {
	for _, r := range records {
		r.apply(&c.latest)
	}
	c.uncommitted = append(c.uncommitted, written{records, b.Last + 1})
}

func (c *Coordinator) commitUpTo(highWatermark int64) {
	for len(c.uncommitted) > 0 && c.uncommitted[0].end <= highWatermark {
		for _, r := range c.uncommitted[0].records {
			r.apply(&c.committed)
		}
		c.uncommitted = c.uncommitted[1:]
	}
}

// visible returns the state as of the high watermark.
func (c *Coordinator) visible() *logState {
	if c.host != nil {
		c.commitUpTo(c.host.HighWatermark())
	}
	return &c.committed
}

func (c *Coordinator) nowMillis() int64 { return c.env.Start.Add(c.env.ClusterTime.Now()).UnixMilli() }

// timers returns the queue on which a client's silence is measured.
func (c *Coordinator) timers(simulated bool) *clock.Queue {
	if simulated {
		return c.env.ClusterTime
	}
	return c.env.ClientTime
}

// newMemberID returns the prefix and a random UUID.
func (c *Coordinator) newMemberID(prefix string) string {
	a, b := c.env.Random.Uint64(), c.env.Random.Uint64()
	suffix := fmt.Sprintf("-%08x-%04x-4%03x-%04x-%012x", a>>32, a>>16&0xffff, a&0xfff, b>>50|0x8000, b&(1<<48-1))
	// Other members' replies must be able to carry it.
	return prefix[:min(len(prefix), math.MaxInt16-len(suffix))] + suffix
}

// once passes on only the first answer to a request that several events can end.
func once[R any](reply func(R)) func(R) {
	answered := false
	return func(response R) {
		if !answered {
			answered = true
			reply(response)
		}
	}
}
