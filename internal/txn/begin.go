package txn

import (
	"cmp"
	"slices"
	"time"

	"github.com/ksim/ksim/internal/code"
)

// Init gives a producer a new epoch, which fences all before it. If a transaction is open, it aborts
// that and has the caller ask again.
func (c *Coordinator) Init(from Caller, timeout time.Duration, done func(Producer, int16)) {
	e, refusal := c.entryOrNew(from.TransactionalID, timeout)
	if e == nil {
		done(Nobody, refusal)
		return
	}
	claimed := from.Producer
	known := claimed == Nobody || e.Producer.Epoch == -1 || claimed.ID == e.Producer.ID ||
		claimed.ID == e.previousID && claimed.Epoch >= lastEpoch
	switch {
	case !e.writing && !known:
		done(Nobody, code.ProducerFenced)
	case e.writing:
		done(Nobody, code.ConcurrentTransactions)
	case e.Phase == Ongoing:
		c.fence(e, "a producer starts anew", func(refusal int16) {
			done(Nobody, cmp.Or(refusal, code.ConcurrentTransactions))
		})
	default:
		c.bump(e, from, timeout, done)
	}
}

func (c *Coordinator) entryOrNew(id string, timeout time.Duration) (*entry, int16) {
	if c.entries[id] == nil {
		producerID, ok := c.host.NewProducerID()
		if !ok {
			return nil, code.CoordinatorLoadInProgress
		}
		c.entries[id] = &entry{id: id, State: State{
			Producer: Producer{producerID, -1}, Timeout: timeout, StartedMillis: -1, UpdatedMillis: c.nowMillis(),
			previousID: -1, nextID: -1, retryEpoch: -1,
		}}
	}
	return c.entries[id], code.None
}

func (c *Coordinator) bump(e *entry, from Caller, timeout time.Duration, done func(Producer, int16)) {
	next, claimed := e.State, from.Producer
	next.Phase, next.Timeout, next.StartedMillis, next.retryEpoch = Empty, timeout, -1, claimed.Epoch
	current := claimed == Nobody || claimed.Epoch == e.Producer.Epoch
	switch {
	case current && e.Producer.Epoch >= lastEpoch:
		id, ok := c.host.NewProducerID()
		if !ok {
			done(Nobody, code.CoordinatorLoadInProgress)
			return
		}
		next.Producer = Producer{id, 0}
	case e.Producer.Epoch == -1:
		next.Producer.Epoch, next.retryEpoch = 0, -1
	case current:
		next.Producer.Epoch++
	case claimed.Epoch != e.retryEpoch:
		done(Nobody, code.ProducerFenced)
		return
	}
	c.change(e, &next, func(refusal int16) {
		if refusal != code.None {
			done(Nobody, refusal)
			return
		}
		e.connections = []Connection{from.Connection}
		done(next.Producer, code.None)
	})
}

// current returns the caller's entry if the caller is its present producer and no transaction is ending.
func (c *Coordinator) current(from Caller) (*entry, int16) {
	switch e := c.entries[from.TransactionalID]; {
	case e == nil || e.Producer.ID != from.Producer.ID:
		return nil, code.InvalidProducerIDMapping
	case e.Producer.Epoch != from.Producer.Epoch:
		return nil, code.ProducerFenced
	case e.ending():
		return nil, code.ConcurrentTransactions
	default:
		e.heardOn(from.Connection)
		return e, code.None
	}
}

// Add makes partitions part of the caller's transaction, which begins with the first.
func (c *Coordinator) Add(from Caller, partitions []Partition, done func(refusal int16)) {
	if c.busy(from.TransactionalID) {
		done(code.ConcurrentTransactions)
		return
	}
	e, refusal := c.current(from)
	if e == nil {
		done(refusal)
		return
	}
	next := e.State
	next.Partitions = slices.Concat(e.Partitions, partitions)
	slices.SortFunc(next.Partitions, comparePartitions)
	next.Partitions, next.Phase, next.version = slices.Compact(next.Partitions), Ongoing, from.Version
	switch {
	case e.Phase != Ongoing && from.Simulated:
		next.StartedMillis, next.livedAtStart = c.nowMillis(), -1
	case e.Phase != Ongoing:
		next.StartedMillis, next.livedAtStart = c.nowMillis(), c.env.ClientTime.Now()
	case len(next.Partitions) == len(e.Partitions):
		done(code.None)
		return
	}
	c.change(e, &next, done)
}

// busy goes before the producer is checked, since the change under way may be the one that gives it
// the epoch that it already uses.
func (c *Coordinator) busy(id string) bool {
	e := c.entries[id]
	return e != nil && e.writing
}

// Verify says whether a partition is part of the caller's open transaction.
func (c *Coordinator) Verify(from Caller, p Partition) (refusal int16) {
	e, refusal := c.current(from)
	if e != nil && !e.has(p) {
		return code.TransactionAbortable
	}
	return refusal
}
