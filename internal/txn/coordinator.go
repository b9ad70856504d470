// Package txn is the transaction coordinator of one partition of __transaction_state.
package txn

import (
	"maps"
	"slices"
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
)

// Host is the partition that a coordinator lives on, and its broker.
type Host interface {
	// Write stores a batch as acks=all would, and tells done the error for the client.
	Write(b *batch.Batch, timeout time.Duration, done func(refusal int16))
	NewProducerID() (id int64, ok bool)
	// Version is that of the cluster's feature, by which the coordinator ends transactions itself.
	Version() Version
	// Mark gets a marker to each partition, however long that takes, and reports each and then all. It
	// gives up, without a call, if a partition has seen a later producer or coordinator.
	Mark(id string, m batch.Marker, v Version, partitions []Partition, stored func(Partition), done func())
	// Retry calls try, and after a pause once more whenever that calls again, until the coordinator resigns.
	Retry(try func(again func()))
	// Note records what happened to a transactional id.
	Note(id, what string)
}

// Environment is what a coordinator takes from its broker.
type Environment struct {
	// ClientTime runs the timeouts of real clients' transactions, and ClusterTime all other timers.
	ClusterTime, ClientTime *clock.Queue
	Scope                   *clock.Scope
	// Start is the date at which cluster time began.
	Start    time.Time
	Settings config.Levels
}

// Caller is who asks, and as which producer.
type Caller struct {
	TransactionalID string
	Producer        Producer
	Version         Version
	Simulated       bool
	// Connection is the client's, to this broker or to the one that asks on its behalf.
	Connection Connection
}

// Connection is a client's connection to a broker. Values must be comparable.
type Connection interface{ Open() bool }

// Coordinator serves the transactional ids of one partition. It changes a state only once the
// change is replicated, so its log may hold changes that it does not know of.
//
// Invariants:
//   - An id has at most one change under way. A change that the host refuses leaves its state as it was.
//   - A transaction's markers go out only after its decision is replicated, and the decision is never reversed.
//   - A transaction is complete only after each of its partitions has taken a marker.
type Coordinator struct {
	host Host
	env  Environment

	retention time.Duration
	entries   map[string]*entry

	simulatedTimeouts, realTimeouts, expiry *clock.Ticker
}

// entry is a transactional id: its replicated state, and what only this coordinator knows of it.
type entry struct {
	State
	id string
	// writing says that a change is on its way to the log, or waits for markers. No other may begin.
	writing     bool
	connections []Connection
}

// New starts a coordinator with what its log holds, and takes up the markers that are still owed.
func New(host Host, env Environment, states States) *Coordinator {
	setting := func(name string) time.Duration { return env.Settings.BrokerValue(name).Millis() }
	c := &Coordinator{
		host: host, env: env, entries: make(map[string]*entry, len(states)),
		retention: setting("transactional.id.expiration.ms"),
	}
	interval := setting("transaction.abort.timed.out.transaction.cleanup.interval.ms")
	c.simulatedTimeouts = env.ClusterTime.NewTicker(env.Scope, interval, func() bool { return c.abortTimedOut(true) })
	c.realTimeouts = env.ClientTime.NewTicker(env.Scope, interval, func() bool { return c.abortTimedOut(false) })
	c.expiry = env.ClusterTime.NewTicker(env.Scope,
		setting("transaction.remove.expired.transaction.cleanup.interval.ms"), c.forgetIdle)
	for _, id := range states.IDs() {
		e := &entry{State: states[id], id: id}
		c.entries[id] = e
		if c.watch(e); e.ending() {
			c.complete(e)
		}
	}
	return c
}

// Resign leaves the periodic checks with nothing to do. The host fails the writes that wait.
func (c *Coordinator) Resign() { clear(c.entries) }

// State returns that of one transactional id.
func (c *Coordinator) State(id string) (State, bool) {
	if e := c.entries[id]; e != nil {
		return e.State, true
	}
	return State{}, false
}

// States returns a copy of all.
func (c *Coordinator) States() States {
	states := make(States, len(c.entries))
	for id, e := range c.entries {
		states[id] = e.State
	}
	return states
}

func (c *Coordinator) sorted() []*entry {
	entries := make([]*entry, 0, len(c.entries))
	for _, id := range slices.Sorted(maps.Keys(c.entries)) {
		entries = append(entries, c.entries[id])
	}
	return entries
}

// change makes next the entry's state once the log has it. A nil next deletes the entry.
func (c *Coordinator) change(e *entry, next *State, done func(refusal int16)) {
	timeout := e.Timeout
	if next != nil {
		next.UpdatedMillis, next.previousID, timeout = c.nowMillis(), e.Producer.ID, next.Timeout
	}
	b, ok := encode(e.id, next, c.nowMillis())
	if !ok {
		done(code.UnknownServerError)
		return
	}
	e.writing = true
	c.host.Write(b, timeout, func(refusal int16) {
		switch e.writing = false; {
		case refusal != code.None:
		case next == nil:
			delete(c.entries, e.id)
		default:
			e.State = *next
		}
		c.watch(e)
		done(refusal)
	})
}

func (e *entry) heardOn(conn Connection) {
	if !slices.Contains(e.connections, conn) {
		e.connections = append(slices.DeleteFunc(e.connections, func(old Connection) bool { return !old.Open() }), conn)
	}
}

func (c *Coordinator) nowMillis() int64 { return c.env.Start.Add(c.env.ClusterTime.Now()).UnixMilli() }
