package ledger

import (
	"fmt"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/trace"
)

// Transaction is what a producer was told is stored between two decisions of its coordinator.
type Transaction struct {
	id         string // the transactional id, once it is decided
	producerID int64
	decision   batch.Outcome
	marked     bool // every partition has confirmed its marker
	ripe       bool // it was decided before the last fold
	shares     []share
	commits    []commit // until it is decided
}

// share is acknowledged records of a transaction, or offsets that it commits.
type share struct {
	place
	promise promise
	group   string // set for offsets
}

// OpenTransaction returns the one that a producer's next write belongs to.
func (l *Ledger) OpenTransaction(producerID int64) *Transaction {
	t := l.undecided[producerID]
	if t == nil {
		t = &Transaction{producerID: producerID, decision: batch.Open}
		if !l.full(len(l.undecided), "later transactions") {
			put(&l.undecided, producerID, t)
		}
	}
	return t
}

// add does nothing on a nil transaction.
func (t *Transaction) add(s share) {
	if t == nil {
		return
	}
	if t.decision == batch.Aborted {
		s.abort()
	}
	if n := len(t.shares); n > 0 {
		if last := &t.shares[n-1]; last.Partition == s.Partition && last.epoch == s.epoch && last.end == s.first && last.group == s.group {
			last.end = s.end
			return
		}
	}
	t.shares = append(t.shares, s)
}

func (s share) abort() {
	if s.group == "" {
		s.aborted.keep(s.Partition, s.stretch, s.promise, "the oldest aborted records")
	}
}

// PendingCommit notes that the producer was told that a group's offsets are part of its transaction.
// They are stored in a batch of home. Its decision makes them commits.
func (t *Transaction) PendingCommit(group, client string, home *Partition, b *batch.Batch, offsets []Offset) {
	at := place{home, stretch{b.LeaderEpoch(), b.Base, b.Last + 1}}
	t.add(share{at, promise{client: client}, group})
	for _, o := range offsets {
		t.commits = append(t.commits, commit{o.Partition, group, client, o.Offset, Receipt{at}})
	}
}

// Offset is a position in a partition.
type Offset struct {
	Partition *Partition
	Offset    int64
}

// Decided notes that a coordinator begins to send a producer's markers. A new coordinator does so again.
func (l *Ledger) Decided(id string, producerID int64, commit bool) {
	t := l.undecided[producerID]
	if t == nil {
		return
	}
	delete(l.undecided, producerID)
	put(&l.ending, producerID, t)
	if t.id, t.decision = id, batch.Committed; !commit {
		t.decision = batch.Aborted
		for _, s := range t.shares {
			s.abort()
		}
	} else {
		for _, c := range t.commits {
			c.partition.Committed(c.group, c.client, c.offset, c.receipt)
		}
	}
	t.commits = nil
	l.decided, l.shares = append(l.decided, t), l.shares+max(1, len(t.shares))
	for l.shares > maxEntries {
		l.drop("the oldest transactions, whose partial application it would now miss")
		l.decided, l.shares = l.decided[1:], l.shares-max(1, len(l.decided[0].shares))
	}
}

// Marked notes that a coordinator has had all of a producer's markers confirmed, and will send no more.
func (l *Ledger) Marked(producerID int64) {
	if t := l.ending[producerID]; t != nil {
		t.marked = true
		delete(l.ending, producerID)
	}
}

// effect tells whether read_committed consumers get a share, and if not, why. It is Open for one whose
// marker is still to come.
func (t *Transaction) effect(v *view, s share) (outcome batch.Outcome, why string) {
	if gone := v.compacted.missing(v.missing(s.stretch)); len(gone) > 0 {
		return batch.Aborted, "is gone: " + v.fateOf(v.split(gone[0])[0]).cause()
	}
	// A log that was cut back has other records, or none, at the offsets of deleted ones.
	if v.log != nil && s.end > v.log.Start() && s.first < v.tipOf(v.log).reach(s.epoch) {
		outcome = v.log.Outcome(t.producerID, s.first)
	}
	if outcome == batch.Open && t.marked {
		return batch.Aborted, "has lost its marker, and hangs"
	}
	if outcome == batch.Unknown { // deleted on purpose
		outcome = t.decision
	}
	return outcome, "ends with an abort marker"
}

// judge finds a transaction of which one share has taken effect while another has failed.
func (t *Transaction) judge(found []audit.Finding, views views) []audit.Finding {
	var applied, failed *share
	var cause string
	for i, s := range t.shares {
		switch outcome, why := t.effect(views.of(s.Partition), s); {
		case outcome == batch.Committed && applied == nil:
			applied = &t.shares[i]
		case outcome == batch.Aborted && failed == nil:
			failed, cause = &t.shares[i], why
		}
	}
	if applied == nil || failed == nil {
		return found
	}
	f := failed.finding(audit.PartialTransaction, failed.stretch)
	f.Count, f.Client, f.Group = 1, failed.promise.client, failed.group
	f.Cause = fmt.Sprintf("the transaction of %q took effect on %s/%d at %s, but this part %s", t.id, applied.topic, applied.key.Index, trace.Offsets(applied.first, applied.end), cause)
	return append(found, f)
}

func (v *view) judgeAborted(found []audit.Finding) []audit.Finding {
	for _, s := range v.aborted {
		f := v.written(audit.Aborted, s.stretch, s.about)
		f.Cause = "their transaction was aborted"
		found = append(found, f)
	}
	return found
}

// live returns the parts of the stretches that matter to a read_committed consumer: those that were
// neither aborted nor compacted away.
func (p *Partition) live(stretches ...stretch) []stretch {
	return p.compacted.without(p.aborted.without(stretches))
}

// isAborted asks the log about a copy, which need not have been acknowledged. Once compaction or
// retention has removed it, only the decision is left to go by.
func (v *view) isAborted(c storedCopy) bool {
	if v.log != nil {
		if stored := v.log.From(c.place.first); len(stored) > 0 && stored[0].Base <= c.place.first && stored[0].Count() > 0 {
			return v.log.Aborted(stored[0])
		}
	}
	return c.transaction != nil && c.transaction.decision == batch.Aborted
}
