// Package ledger keeps account of what clients sent, were told, read and committed, and judges it
// against the replicas' logs. It names a record by its leader epoch and offset, and keeps ranges of
// those, never the records.
package ledger

import (
	"slices"
	"time"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/readers"
	"github.com/ksim/ksim/internal/remedy"
	"github.com/ksim/ksim/internal/retries"
)

// The limits that keep a ledger bounded. A report says when one was reached.
const (
	maxSpans    = 1 << 15 // in each list of a partition
	maxHistory  = 1 << 10 // elections, removals and epochs of a partition; deleted partitions
	maxEntries  = 100_000 // of anything else
	maxFindings = 1000    // of each kind in a report
)

// Log is a replica's log.
type Log interface {
	Start() int64
	SavedStart() int64
	End() int64
	EpochAt(offset int64) int32
	From(offset int64) []*batch.Batch
	Aborted(*batch.Batch) bool
	Outcome(producerID, offset int64) batch.Outcome
	EndedBy(marker int64) (first int64, ok bool)
}

// Replica is what one broker's disk has of a partition.
type Replica struct {
	Broker int32
	Log    Log
}

// Key names a partition for good: a topic that is created again has another id.
type Key struct {
	TopicID metadata.TopicID
	Index   int32
}

// Cluster is what a ledger needs to see.
type Cluster interface {
	Now() clock.Time
	// Hidden is the time that was skipped since a real client first connected.
	Hidden() clock.Time
	// Replicas returns every stored copy of a partition, by broker, and the leader if it runs.
	Replicas(Key) (replicas []Replica, leader int32)
	// Electable returns the brokers that could take the leader's place, if that is out of action.
	Electable(Key) []int32
	// RecoveredEnd returns where a replica's log will end once its broker runs.
	RecoveredEnd(key Key, broker int32) int64
	Setup(Key) (now remedy.Setup, exists bool)
	Coordinated() Coordinated
	// Underway returns the writes that a broker may yet handle, or is handling.
	Underway() []*Write
}

// Ledger is the account of one cluster. With Cluster set, the zero Ledger is empty.
type Ledger struct {
	Cluster Cluster
	// Recogniser follows retries, and gives the ledger its order.
	retries.Recogniser

	partitions  []*Partition
	byKey       map[Key]*Partition
	deleted     []*Partition // of those, oldest first
	producers   []*producer
	bySender    map[retries.Sender]*producer
	commits     []*commit
	transactors map[int64]*transactor // by producer id
	decided     []*Transaction
	shares      int // of those decided

	// Readers tells for which group a real client fetches.
	Readers readers.Book
	// Failures is those of the brokers.
	Failures remedy.Failures

	acknowledged int // with the Recounted
	readerCount  int
	reads        int // batches that have reached a client
	outages      int // partitions with an open window
	// settled holds the findings that nothing later can change.
	settled []audit.Finding
	// unlisted holds the counts of those that were dropped.
	unlisted  map[audit.Kind]int
	nextFold  time.Duration
	dropped   []string
	blindTo   []audit.Doubt
	afterLoss []audit.Doubt // see blindAfterLoss
}

// Find returns a partition's account, or nil if nothing has happened to it.
func (l *Ledger) Find(key Key) *Partition { return l.byKey[key] }

// Partition returns a partition's account, which it opens if need be.
func (l *Ledger) Partition(key Key, topic string) *Partition {
	p := l.byKey[key]
	if p == nil {
		p = &Partition{ledger: l, key: key, topic: topic}
		p.retries.Logs = retryLogs{p}
		l.partitions = append(l.partitions, p)
		put(&l.byKey, key, p)
		if p.Review(); p.guard.IsBlank() { // only a broker with stale metadata still knows it
			p.close()
		}
	}
	return p
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func (l *Ledger) drop(what string) {
	if !slices.Contains(l.dropped, what) {
		l.dropped = append(l.dropped, what)
	}
}

// full reports whether there is no room for another entry, and notes what is dropped for that.
func (l *Ledger) full(entries int, what string, unseen ...audit.Kind) bool {
	if entries >= maxEntries {
		l.blind(what, unseen...)
	}
	return entries >= maxEntries
}

func (l *Ledger) settle(found ...audit.Finding) {
	if l.settled = append(l.settled, found...); len(l.settled) > maxEntries {
		l.keepLatestFindings(maxFindings)
	}
}

// Traffic grows whenever records are acknowledged to a client or reach one.
func (l *Ledger) Traffic() int { return l.acknowledged - l.Recounted() + l.reads }
