// Package sharepartition is what the leader of a partition keeps for one share group: which records are in flight, who
// holds their locks, and how often they were delivered.
package sharepartition

import (
	"slices"
	"sort"
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/sharestate"
)

// Span is consecutive offsets in one state.
type Span = sharestate.Span

// Rules are the settings of a group.
type Rules struct {
	DeliveryLimit int16
	// LockLimit bounds the distance from the start offset to the end of what is in flight.
	LockLimit     int64
	LockDuration  time.Duration
	MayRenew      bool
	ReadCommitted bool
	DeadLetters   bool
}

// Fate is how a record came to its end.
type Fate int8

// A client calls an offset a gap if it has no record, or a transaction's marker.
const (
	Accepted Fate = iota + 1
	Rejected
	Gap
	Exhausted    // it has reached the delivery limit
	DeadLettered // it was rejected or exhausted, and its dead letter is stored
)

// Host is the broker that a share partition lives on.
type Host interface {
	Rules() Rules
	// Write has the share coordinator store a change. It fills in the epochs.
	Write(change sharestate.State, done func(refusal int16))
	// WriteDeadLetters calls done when it has succeeded or given up. Neither it nor Write calls done before it returns.
	WriteDeadLetters(s Span, why Fate, done func(stored bool))
	// Wake has parked fetches look again.
	Wake()
}

// Witness is told what happens to the records.
type Witness interface {
	// Advanced tells the new start offset.
	Advanced(start int64)
	// Deciding tells of a fate before it is stored, and Ended once it is.
	Deciding(Span, Fate)
	Ended(Span, Fate)
	// Expired tells of records whose lock has run out.
	Expired(member string, s Span)
}

// Holder is a member that takes locks.
type Holder struct {
	ID string
	// Timers is the queue on which its silence is measured.
	Timers *clock.Queue
}

// Partition is one share partition, for one term of its leader.
//
// Invariants, between calls:
//   - runs covers the offsets from start up to end, without gaps, and the first of them is not final.
//   - A run has a lock exactly if it is acquired, and a lock's timer runs only while some run has it.
//   - A run with a change is in the state that it had before, and nobody can acquire or acknowledge it.
type Partition struct {
	host       Host
	witness    Witness
	scope      *clock.Scope
	start, end int64
	runs       []run
	// next is the lowest offset that can be acquired, which may be end.
	next int64
}

// run is consecutive offsets that are alike.
type run struct {
	Span
	// flight is the range in which they were first acquired, which is redelivered as one. It is zero for offsets
	// between stored ones, of which this leader knows nothing yet.
	flight flight
	lock   *lock
	change *change
	// fate is what the change makes of them, or 0 if it makes them available.
	fate Fate
}

type flight struct{ first, size int64 }

type lock struct {
	member  string
	timer   *clock.Timer
	offsets int64 // how many it holds
	expired bool
}

// highestOffset keeps the arithmetic in range, whatever a tool has written to the share coordinator.
const highestOffset = 1 << 62

// New goes on from a stored state, whose start must be set.
func New(host Host, witness Witness, scope *clock.Scope, stored sharestate.State) *Partition {
	p := &Partition{host: host, witness: witness, scope: scope, start: stored.Start, end: stored.Start}
	for _, s := range stored.Spans {
		if s.First, s.Last = max(s.First, p.end), min(s.Last, highestOffset); s.First > s.Last {
			continue
		}
		if s.First > p.end {
			p.runs = append(p.runs, run{Span: Span{First: p.end, Last: s.First - 1}})
		}
		if !s.Delivery.IsFinal() && s.Delivery != sharestate.Archiving {
			s.Delivery = sharestate.Available
		}
		p.runs, p.end = append(p.runs, run{Span: s, flight: flight{s.First, s.Size()}}), s.Last+1
	}
	p.tidy()
	for _, r := range slices.Clone(p.runs) {
		if r.Delivery == sharestate.Archiving && r.Count >= host.Rules().DeliveryLimit {
			p.archive(r.Span, Exhausted)
		} else if r.Delivery == sharestate.Archiving {
			p.archive(r.Span, Rejected)
		}
	}
	return p
}

// Start is the lowest offset that the group is not done with.
func (p *Partition) Start() int64 { return p.start }

// Spans returns the states of the offsets in flight, which begin at Start.
func (p *Partition) Spans() (spans []Span) {
	for i := range p.runs {
		spans = sharestate.Extend(spans, p.runs[i].Span)
	}
	return spans
}

// Close stops its timers.
func (p *Partition) Close() {
	for i := range p.runs {
		if l := p.runs[i].lock; l != nil {
			l.timer.Stop()
		}
	}
}

// FollowLogStart drops the offsets that the log no longer has.
func (p *Partition) FollowLogStart(offset int64) {
	if offset <= p.start {
		return
	}
	n := p.cut(offset)
	for i := range n {
		p.runs[i].unlock()
	}
	p.runs, p.start, p.end = p.runs[n:], offset, max(p.end, offset)
	p.witness.Advanced(p.start)
	p.tidy()
}

// find returns the position of the run that has an offset, or of the first above it.
func (p *Partition) find(offset int64) int {
	return sort.Search(len(p.runs), func(i int) bool { return p.runs[i].Last >= offset })
}

// cut is find that first makes a run begin at the offset.
func (p *Partition) cut(offset int64) int {
	i := p.find(offset)
	if i == len(p.runs) || p.runs[i].First >= offset {
		return i
	}
	p.runs = slices.Insert(p.runs, i, p.runs[i])
	p.runs[i].Last, p.runs[i+1].First = offset-1, offset
	return i + 1
}

// between returns the runs of exactly those offsets in flight that lie in a range. They are valid until the next cut.
func (p *Partition) between(first, last int64) []run {
	i := p.cut(first)
	j := p.cut(last + 1)
	return p.runs[i:max(i, j)]
}

func (r *run) isFree() bool { return r.Delivery == sharestate.Available && r.change == nil }

func (r *run) unlock() {
	if l := r.lock; l != nil {
		if r.lock, l.offsets = nil, l.offsets-r.Size(); l.offsets == 0 {
			l.timer.Stop()
		}
	}
}

func (r *run) relock(l *lock) {
	r.unlock()
	r.lock, l.offsets = l, l.offsets+r.Size()
}

// tidy restores the invariants, and reports whether the start has moved.
func (p *Partition) tidy() (moved bool) {
	for len(p.runs) > 0 && p.runs[0].Delivery.IsFinal() {
		p.runs, p.start, moved = p.runs[1:], p.runs[0].Last+1, true
	}
	if moved {
		p.witness.Advanced(p.start)
	}
	kept := p.runs[:0]
	p.next = p.end
	for _, r := range p.runs {
		if r.isFree() {
			p.next = min(p.next, r.First)
		}
		if n := len(kept); n > 0 {
			joined := r
			if joined.First, joined.Last = kept[n-1].First, kept[n-1].Last; joined == kept[n-1] {
				kept[n-1].Last = r.Last
				continue
			}
		}
		kept = append(kept, r)
	}
	p.runs = kept
	return moved
}
