// Package ledger keeps account of what clients sent, were told, read and committed, and judges it
// against the replicas' logs. It names a record by its leader epoch and offset, and keeps ranges of
// those, never the records.
package ledger

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/metadata"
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
	// Replicas returns every stored copy of a partition, by broker, and the elected leader if it runs.
	Replicas(Key) (replicas []Replica, leader int32)
	Setup(Key) (now Setup, exists bool)
}

// Ledger is the account of one cluster. With Cluster set, the zero Ledger is empty.
type Ledger struct {
	Cluster Cluster

	partitions []*Partition
	byKey      map[Key]*Partition
	deleted    []*Partition // of those, oldest first
	producers  []*producer
	bySender   map[Sender]*producer
	commits    []*commit
	undecided  map[int64]*Transaction // by producer id
	ending     map[int64]*Transaction // whose markers are on their way
	decided    []*Transaction
	shares     int // of those decided

	failures int32                  // of brokers
	failed   map[int32][harms]int32 // by broker, the number of its latest failure with each harm

	sent         int64 // records, retries too; it orders them
	acknowledged int
	doubts       int
	readers      int
	outages      int // partitions with an open window
	retried      []*record
	// settled holds the findings that nothing later can change.
	settled []audit.Finding
	// unlisted holds the counts of those that were dropped.
	unlisted map[audit.Kind]int
	nextFold time.Duration
	dropped  []string
}

// Find returns a partition's account, or nil if nothing has happened to it.
func (l *Ledger) Find(key Key) *Partition { return l.byKey[key] }

// Partition returns a partition's account, which it opens if need be.
func (l *Ledger) Partition(key Key, topic string) *Partition {
	p := l.byKey[key]
	if p == nil {
		p = &Partition{ledger: l, key: key, topic: topic}
		l.partitions = append(l.partitions, p)
		put(&l.byKey, key, p)
		if p.Review(); p.guard.fewest == 0 { // only a broker with stale metadata still knows it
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
func (l *Ledger) full(entries int, what string) bool {
	if entries >= maxEntries {
		l.drop(what)
	}
	return entries >= maxEntries
}

func (l *Ledger) settle(found ...audit.Finding) {
	if l.settled = append(l.settled, found...); len(l.settled) > maxEntries {
		l.keepLatestFindings(maxFindings)
	}
}

// Report judges the account against the logs as they are now.
func (l *Ledger) Report() audit.Report {
	found := slices.Clone(l.settled)
	views := make(views, len(l.partitions))
	for _, r := range l.retried {
		found = r.judge(found, views)
	}
	for _, p := range l.partitions {
		found = p.openWindows(views.of(p).judge(found))
	}
	for _, t := range l.decided {
		found = t.judge(found, views)
	}
	for _, pr := range l.producers {
		found = pr.judge(found)
	}
	for _, c := range l.commits {
		if f, lost := c.judge(); lost {
			found = append(found, f)
		}
	}
	return l.summarize(merge(found))
}

// merge orders findings, and joins those over adjacent offsets that say the same.
func merge(found []audit.Finding) []audit.Finding {
	kinds := audit.Kinds()
	byPlace := func(a, b audit.Finding) int {
		return cmp.Or(
			cmp.Compare(slices.Index(kinds, a.Kind), slices.Index(kinds, b.Kind)),
			cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Group, b.Group),
			cmp.Compare(a.Start, b.Start), cmp.Compare(a.Offset, b.Offset), cmp.Compare(a.Client, b.Client),
		)
	}
	slices.SortStableFunc(found, func(a, b audit.Finding) int {
		return cmp.Or(cmp.Compare(a.Client, b.Client), cmp.Compare(a.Cause, b.Cause), byPlace(a, b))
	})
	merged := found[:0]
	for _, f := range found {
		if n := len(merged); n > 0 && continues(merged[n-1], f) {
			merged[n-1].LastOffset = f.LastOffset
			merged[n-1].Count += f.Count
		} else {
			merged = append(merged, f)
		}
	}
	slices.SortStableFunc(merged, byPlace)
	return merged
}

func continues(a, b audit.Finding) bool {
	if a.Offset < 0 || b.Offset != a.LastOffset+1 {
		return false
	}
	b.Offset, b.LastOffset, b.Count = a.Offset, a.LastOffset, a.Count
	return reflect.DeepEqual(a, b)
}

func (l *Ledger) summarize(found []audit.Finding) audit.Report {
	count, listed := map[audit.Kind]int{}, map[audit.Kind]int{}
	findings, dropped := []audit.Finding{}, slices.Clone(l.dropped)
	for _, kind := range audit.Kinds() {
		if count[kind] = l.unlisted[kind]; count[kind] > 0 {
			dropped = append(dropped, fmt.Sprintf("the oldest findings of the kind %s, but not their count", kind))
		}
	}
	for _, f := range found {
		count[f.Kind] += f.Count
		if listed[f.Kind]++; listed[f.Kind] <= maxFindings {
			findings = append(findings, f)
		} else if listed[f.Kind] == maxFindings+1 {
			dropped = append(dropped, fmt.Sprintf("findings of the kind %s after the first %d, but not their count", f.Kind, maxFindings))
		}
	}
	return audit.Report{
		Acknowledged: l.acknowledged, Lost: count[audit.Lost] + count[audit.Mismatched], Mismatched: count[audit.Mismatched],
		Duplicated: count[audit.Duplicated], Reordered: count[audit.Reordered],
		Unavailable: count[audit.Unavailable], SingleCopy: count[audit.SingleCopy],
		Refused: count[audit.Refused], Truncated: count[audit.Truncated], Vanished: count[audit.Vanished],
		Aborted: count[audit.Aborted], PartialTransactions: count[audit.PartialTransaction],
		Skipped: count[audit.Skipped], LostCommits: count[audit.LostCommit], RewoundCommits: count[audit.RewoundCommit],
		Unwritable: count[audit.Unwritable], Unreadable: count[audit.Unreadable], SkippedOutages: count[audit.SkippedOutage],
		Findings: findings, Dropped: dropped,
	}
}
