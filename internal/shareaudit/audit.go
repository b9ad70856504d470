// Package shareaudit keeps account of what share groups have done with records. It finds those that were archived
// without a verdict, delivered again after they were accepted, or passed over.
package shareaudit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/sharestate"
)

// The limits that keep a book bounded. A report says when one was reached.
const (
	maxStretches = 1 << 15 // in each set of an account
	maxFindings  = 1000    // of each kind in a report
)

// Book is the account of one cluster's share groups. The zero Book is empty.
type Book struct {
	open     map[sharestate.Key]*account
	accounts []*account
	forgot   bool
	// blindTo holds the kinds whose counts may have suffered from that.
	blindTo []audit.Kind
}

// account is one share partition, from its first load until an administrator sets it anew.
type account struct {
	book       *Book
	key        sharestate.Key
	topic      string
	stateEpoch int32
	// The group began at the offset floor, in the leader epoch floorEpoch. What lay below it then is not its concern.
	floor      int64
	floorEpoch int32
	// latest is the term of the newest leader. Records below swept in its log have been judged.
	latest *Term
	swept  int64
	// judged holds the records that have had a verdict, or are among the findings.
	judged, accepted set
	// acceptedFrom is the offset below which acceptances were dropped.
	acceptedFrom int64
	findings     []*findings
}

// findings are the records of an account to which one thing has happened.
type findings struct {
	kind           audit.Kind
	cause, savedBy string
	records        set
	// unlisted counts those that were dropped.
	unlisted int
}

// Term is one leader's time with a share partition.
type Term struct {
	*account
	Leader
	start int64
	// resetAgain says that the reset policy chose the start, though the group had begun before.
	resetAgain bool
}

// Leader is a broker that has loaded a share partition.
type Leader struct {
	Broker, Epoch int32
	Log           Log
}

// Reset begins a share partition's account anew, since an administrator chooses where it goes on.
func (b *Book) Reset(key sharestate.Key) {
	if a := b.open[key]; a != nil {
		a.sweep()
		a.latest, a.judged, a.accepted = nil, nil, nil
		delete(b.open, key)
		if len(a.findings) == 0 {
			b.accounts = slices.DeleteFunc(b.accounts, func(other *account) bool { return other == a })
		}
	}
}

// Loaded notes that a leader goes on from a start offset, which is the stored one or else the reset policy's.
func (b *Book) Loaded(key sharestate.Key, topic string, by Leader, stored sharestate.State, start int64) *Term {
	if a := b.open[key]; a != nil && stored.StateEpoch > a.stateEpoch {
		b.Reset(key)
	}
	a := b.open[key]
	t := &Term{account: a, Leader: by, start: start, resetAgain: a != nil && stored.Start == sharestate.Unset}
	if a == nil {
		a = &account{book: b, key: key, topic: topic, stateEpoch: stored.StateEpoch, floor: start, floorEpoch: by.Epoch}
		if stored.Start != sharestate.Unset { // it was chosen, and holds for whatever log
			a.floorEpoch = 1<<31 - 1
		}
		if b.open == nil {
			b.open = map[sharestate.Key]*account{}
		}
		b.open[key], b.accounts, t.account, a.latest, a.swept = a, append(b.accounts, a), a, t, start
		for _, span := range stored.Spans { // only a restored cluster has any by now
			if span.Delivery.IsFinal() || span.Delivery == sharestate.Archiving {
				t.Judged(span)
			}
		}
	}
	if by.Epoch > a.latest.Epoch {
		a.swept = 0 // its log may have other records at the same offsets
	}
	if by.Epoch >= a.latest.Epoch {
		a.latest = t
		a.sweep()
	}
	return t
}

// Advanced notes that the start offset has moved.
func (t *Term) Advanced(start int64) {
	t.start = start
	t.sweep()
}

// sweep looks for records below the start offset that have had no verdict.
func (a *account) sweep() {
	t := a.latest
	if t == nil {
		return
	}
	end := min(t.start, t.Log.HighWatermark())
	eachRecords(t.Log, a.swept, end, func(s stretch) {
		if s.epoch <= a.floorEpoch {
			s.first = max(s.first, a.floor)
		}
		_, passed := a.judged.split(s)
		for _, s := range passed {
			t.passedOver().add(a, s)
		}
	})
	eachStretch(t.Log, a.swept, end, a.judged.add)
	if a.swept = max(a.swept, end); len(a.judged) > maxStretches {
		last := a.judged[maxStretches/2]
		a.floor, a.floorEpoch = max(a.floor, last.end), max(a.floorEpoch, last.epoch)
		a.judged, a.book.forgot = slices.Delete(a.judged, 0, maxStretches/2), true
		a.book.blind(audit.Skipped)
	}
}

func (b *Book) blind(kind audit.Kind) {
	if !slices.Contains(b.blindTo, kind) {
		b.blindTo = append(b.blindTo, kind)
	}
}

func (t *Term) passedOver() *findings {
	if t.resetAgain {
		return t.found(audit.Skipped, fmt.Sprintf("no start offset was stored yet, so broker %d applied "+
			"share.auto.offset.reset again, and went on above them", t.Broker), "share.auto.offset.reset=earliest")
	}
	const cause = "the group's start offset went past them, though nobody had accepted or rejected them"
	return t.found(audit.Skipped, cause, "")
}

func (a *account) found(kind audit.Kind, cause, savedBy string) *findings {
	i := slices.IndexFunc(a.findings, func(f *findings) bool { return f.kind == kind && f.cause == cause })
	if i < 0 {
		i, a.findings = len(a.findings), append(a.findings, &findings{kind: kind, cause: cause, savedBy: savedBy})
	}
	return a.findings[i]
}

func (f *findings) add(a *account, s stretch) {
	if f.records.add(s); len(f.records) > maxStretches {
		for _, old := range f.records[:maxStretches/2] {
			f.unlisted += int(old.end - old.first)
		}
		f.records, a.book.forgot = slices.Delete(f.records, 0, maxStretches/2), true
	}
}

// Acquired notes that the leader has handed out records. If they were taken for lost to the group, they are not.
func (t *Term) Acquired(span sharestate.Span) {
	eachRecords(t.Log, span.First, span.Last+1, func(s stretch) {
		for _, f := range t.findings {
			if f.kind != audit.Redelivered {
				back, _ := f.records.split(s)
				for _, s := range back {
					f.records.remove(s)
					t.judged.remove(s)
					t.swept = min(t.swept, s.first)
				}
			}
		}
		if s.first < t.acceptedFrom {
			t.book.blind(audit.Redelivered)
		}
		again, _ := t.accepted.split(s)
		for _, s := range again {
			why := "the share coordinator had lost that"
			if t != t.latest {
				why = "it did not know that it was no longer the leader"
			}
			cause := fmt.Sprintf("broker %d handed them out after they were accepted: %s", t.Broker, why)
			t.found(audit.Redelivered, cause, "").add(t.account, s)
		}
	})
}

// Judged notes that records were accepted, rejected or given up on, whether or not that will be stored.
func (t *Term) Judged(span sharestate.Span) {
	if t.latest != nil {
		eachStretch(t.Log, span.First, span.Last+1, t.judged.add)
	}
}

// Accepted notes that the share coordinator has committed an acceptance.
func (t *Term) Accepted(span sharestate.Span) {
	if t.latest == nil {
		return
	}
	eachStretch(t.Log, span.First, span.Last+1, t.accepted.add)
	if len(t.accepted) > maxStretches {
		t.acceptedFrom = max(t.acceptedFrom, t.accepted[maxStretches/2-1].end)
		t.accepted, t.book.forgot = slices.Delete(t.accepted, 0, maxStretches/2), true
	}
}

// Exhausted notes that records were archived at the delivery limit, and have no dead letter.
func (t *Term) Exhausted(span sharestate.Span) {
	cause := fmt.Sprintf("they were delivered %d times, and each time released or held until the lock ran out",
		span.Count)
	eachRecords(t.Log, span.First, span.Last+1, func(s stretch) {
		_, never := t.accepted.split(s)
		for _, s := range never {
			t.found(audit.Archived, cause, "a dead-letter topic").add(t.account, s)
		}
	})
}

// AddTo adds the book's findings to the ledger's report.
func (b *Book) AddTo(r *audit.Report) {
	if len(b.accounts) == 0 {
		return
	}
	counts := map[audit.Kind]*int{
		audit.Skipped: &r.Skipped, audit.Archived: &r.Archived, audit.Redelivered: &r.Redelivered,
	}
	listed := map[audit.Kind]int{}
	for _, a := range b.accounts {
		a.sweep()
		for _, f := range a.findings {
			*counts[f.kind] += f.unlisted
			for _, s := range f.records {
				*counts[f.kind] += int(s.end - s.first)
				if listed[f.kind]++; listed[f.kind] <= maxFindings {
					r.Findings = append(r.Findings, a.describe(f, s))
				} else if listed[f.kind] == maxFindings+1 {
					r.Dropped = append(r.Dropped, fmt.Sprintf(
						"share groups' findings of the kind %s after the first %d, but not their count",
						f.kind, maxFindings))
				}
			}
		}
	}
	const dropped = "the oldest acknowledgements of share groups"
	if b.forgot {
		r.Dropped = append(r.Dropped, dropped)
	}
	for _, kind := range b.blindTo {
		r.Undecided = append(r.Undecided, audit.Doubt{Kind: kind, Count: -1, Why: "the audit has dropped " + dropped})
	}
	kinds := audit.Kinds()
	slices.SortStableFunc(r.Findings, func(a, b audit.Finding) int {
		return cmp.Or(cmp.Compare(slices.Index(kinds, a.Kind), slices.Index(kinds, b.Kind)),
			cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Group, b.Group),
			cmp.Compare(a.Start, b.Start), cmp.Compare(a.Offset, b.Offset))
	})
}

func (a *account) describe(f *findings, s stretch) audit.Finding {
	found := audit.Finding{
		Kind: f.kind, Topic: a.topic, Partition: a.key.Index, Group: a.key.Group, Cause: f.cause,
		Count: int(s.end - s.first), Offset: s.first, LastOffset: s.end - 1, LeaderEpoch: s.epoch,
	}
	if f.savedBy != "" {
		found.SavedBy = []string{f.savedBy}
	}
	return found
}

// Clear drops the findings so far.
func (b *Book) Clear() {
	b.forgot, b.blindTo = false, nil
	b.accounts = slices.DeleteFunc(b.accounts, func(a *account) bool { return b.open[a.key] != a })
	for _, a := range b.accounts {
		a.sweep()
		a.findings = nil
	}
}
