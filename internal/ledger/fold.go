package ledger

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/retries"
)

// What a long run keeps of its past, besides the counts.
const (
	foldEvery      = time.Minute
	foldedFindings = 100 // of each kind
	foldedHistory  = 32  // elections and removals of a partition
)

// Age keeps the ledger of a long run small. Clients have lived through so much time.
func (l *Ledger) Age(lived time.Duration) {
	if lived >= l.nextFold {
		l.nextFold = lived + foldEvery
		l.fold()
	}
}

// fold passes the last verdict on the records that were there at the previous fold, and that have
// since been deleted on purpose or are gone from every disk. No count changes by that.
func (l *Ledger) fold() {
	f := folding{views: views{}, pinned: map[*Partition]*spans[struct{}]{}}
	f.pinUnfinished(l)
	f.concludeRetried(l)
	f.concludeTransactions(l)
	for _, p := range l.partitions {
		f.concludeRecords(f.of(p))
	}
	for _, p := range l.partitions {
		p.elections, p.removals = p.oldElections.trim(p, p.elections), p.oldRemovals.trim(p, p.removals)
		for _, b := range p.branches {
			b.ripe = b.end
		}
	}
	l.keepLatestFindings(foldedFindings)
}

type folding struct {
	views
	// pinned holds the records whose verdict a retry or the end of a transaction can still change.
	pinned map[*Partition]*spans[struct{}]
}

func (f folding) pins(p *Partition) *spans[struct{}] {
	if f.pinned[p] == nil {
		f.pinned[p] = new(spans[struct{}])
	}
	return f.pinned[p]
}

func (f folding) pin(at place) {
	if at.Partition != nil {
		f.pins(at.Partition).add(at.stretch, struct{}{})
	}
}

func (f folding) pinAll(places []retries.Place) {
	for _, at := range places {
		f.pin(placeOf(at))
	}
}

func (f folding) pinUnfinished(l *Ledger) {
	for _, pr := range l.producers {
		f.pinAll(pr.Unfinished())
	}
	for _, t := range l.transactors {
		if t.open != nil {
			for _, s := range t.open.shares {
				f.pin(s.place)
			}
		}
	}
}

// closed returns the parts of an epoch whose verdict is final.
func (f folding) closed(p *Partition, epoch int32) []stretch {
	b := p.branches[epoch]
	if b == nil {
		return nil
	}
	r := f.of(p).reach(epoch)
	held := max(r.kept, r.shared)
	if p.gone { // a stale leader's next write would excuse what is missing
		held = math.MaxInt64
	}
	if held == r.deleted {
		return f.pins(p).missing(stretch{epoch, 0, b.ripe})
	}
	return slices.Concat(f.pins(p).missing(stretch{epoch, 0, min(r.deleted, b.ripe)}),
		f.pins(p).missing(stretch{epoch, held, b.ripe}))
}

// isClosed is stricter, for verdicts that read the log: not even a crash may bring the records back.
func (f folding) isClosed(at place) bool {
	b := at.branches[at.epoch]
	onDisk := func(h holder) bool { return at.within(h.log.SavedStart(), h.reach(at.epoch)).size() > 0 }
	return b != nil && at.end <= b.ripe && (!at.gone || at.end <= b.deleted) &&
		!slices.ContainsFunc(f.of(at.Partition).holders, onDisk) &&
		slices.Equal(f.pins(at.Partition).missing(at.stretch), []stretch{at.stretch})
}

// concludeRetried closes all copies of a record at once, since each can excuse another.
func (f folding) concludeRetried(l *Ledger) {
	l.concludeFamilies(f.views, func(of family) bool {
		return !slices.ContainsFunc(of.Copies, func(c retries.Copy) bool {
			return !f.isClosed(placeOf(c.Place)) || c.Decision != nil && *c.Decision == batch.Open
		})
	})
	f.pinAll(l.Copies())
}

func (f folding) concludeTransactions(l *Ledger) {
	l.shares = 0
	l.decided = slices.DeleteFunc(l.decided, func(t *Transaction) bool {
		over := t.ripe && !slices.ContainsFunc(t.shares, func(s share) bool { return !f.isClosed(s.place) })
		if t.ripe = true; over {
			l.settle(t.judge(nil, f.views)...)
		} else {
			l.shares += max(1, len(t.shares))
		}
		return over
	})
}

// concludeRecords moves the closed records to a copy of the partition's account, and judges that.
func (f folding) concludeRecords(v *view) {
	p := v.Partition
	var closed spans[struct{}]
	for _, epoch := range slices.Sorted(maps.Keys(p.branches)) {
		for _, s := range f.closed(p, epoch) {
			closed.add(s, struct{}{})
		}
	}
	if len(closed) == 0 {
		return
	}
	past := *p
	past.acknowledged, past.unacknowledged, past.aborted = p.acknowledged.take(closed), p.unacknowledged.take(closed),
		p.aborted.take(closed)
	past.restored = p.restored.take(closed)
	past.readBy = map[string]*reader{}
	for client, r := range p.readBy {
		past.readBy[client] = &reader{read: r.read.take(closed)}
		for _, own := range r.passes {
			own.claimed.take(closed)
		}
	}
	last := *v
	last.Partition = &past
	p.ledger.settle(merge(last.judge(nil))...)
}

// oldCount is how many entries a history had after the previous fold.
type oldCount[T any] int

func (old *oldCount[T]) trim(p *Partition, history []T) []T {
	if excess := min(int(*old), len(history)-foldedHistory); excess > 0 {
		p.ledger.drop(oldHistory)
		history = slices.Clone(history[excess:])
	}
	*old = oldCount[T](len(history))
	return history
}

// keepLatestFindings leaves of each kind's older settled findings only their count.
func (l *Ledger) keepLatestFindings(most int) {
	var kept []audit.Finding
	listed := map[audit.Kind]int{}
	for _, f := range slices.Backward(l.settled) {
		if listed[f.Kind]++; listed[f.Kind] <= most {
			kept = append(kept, f)
		} else {
			put(&l.unlisted, f.Kind, l.unlisted[f.Kind]+f.Count)
		}
	}
	slices.Reverse(kept)
	l.settled = kept
}
