package ledger

import (
	"cmp"
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
)

// Transaction is what a producer was told is stored between two decisions of its coordinator.
type Transaction struct {
	id         string // the transactional id, once it is decided
	producerID int64
	epoch      int16
	began      int64 // in the ledger's order
	decision   batch.Outcome
	// unasked says that a request which was meant for an earlier transaction made the decision.
	unasked bool
	marked  bool // no more markers will be sent
	ripe    bool // it was decided before the last fold
	// first is its first stored write, acknowledged or not.
	first   share
	shares  []share
	commits []commit // until it is committed
	drops   []Drop
	// torn is the one before it, if its producer takes the two for one.
	torn *Transaction
}

// share is acknowledged records of a transaction, or offsets that it commits.
type share struct {
	place
	promise promise
	group   string // set for offsets
}

// transactor is the account of a producer id that has transactions. Its instants are in the ledger's order.
type transactor struct {
	open, last *Transaction
	// decidedAt and markerEpoch are those of the last.
	decidedAt   int64
	markerEpoch int16
	// commitAsked and abortAsked are when its latest requests were sent.
	commitAsked, abortAsked int64
}

func outcomeOf(commit bool) batch.Outcome {
	if commit {
		return batch.Committed
	}
	return batch.Aborted
}

func (l *Ledger) transactor(producerID int64) *transactor {
	tr := l.transactors[producerID]
	if tr == nil {
		tr = new(transactor)
		if !l.full(len(l.transactors), "later transactions", audit.PartialTransaction, audit.HangingTransaction,
			audit.MisappliedTransaction) {
			put(&l.transactors, producerID, tr)
		}
	}
	return tr
}

// TransactionOf returns the one that a stored write belongs to, by its epoch and when it was sent.
func (l *Ledger) TransactionOf(producerID int64, epoch int16, sent int64) *Transaction {
	tr := l.transactor(producerID)
	if tr.last != nil && epoch <= tr.last.epoch && (sent < tr.decidedAt || epoch < tr.markerEpoch) {
		return l.decidedIn(epoch, tr.last)
	}
	if tr.open != nil && tr.open.epoch < epoch { // its coordinator has forgotten it
		tr.open.marked = true
		l.decide(tr, batch.Aborted, epoch)
	}
	if tr.open == nil {
		tr.open = &Transaction{producerID: producerID, epoch: epoch, began: sent, decision: batch.Open}
		if t := tr.last; t != nil && t.unasked && t.epoch == epoch && max(tr.commitAsked, tr.abortAsked) < t.began {
			tr.open.torn = t
		}
	}
	tr.open.began = min(tr.open.began, sent)
	return tr.open
}

// decidedIn returns the latest transaction of an epoch, or else last. A fenced producer can write on where the
// marker is lost, long after its successor has ended others.
func (l *Ledger) decidedIn(epoch int16, last *Transaction) *Transaction {
	if epoch < last.epoch {
		for _, t := range slices.Backward(l.decided) {
			if t.producerID == last.producerID && t.epoch == epoch {
				return t
			}
		}
	}
	return last
}

// outcome is where its decision is kept. It is nil for a nil transaction.
func (t *Transaction) outcome() *batch.Outcome {
	if t == nil {
		return nil
	}
	return &t.decision
}

// noteStored does nothing on a nil transaction.
func (t *Transaction) noteStored(s share) {
	if t != nil && s.begun[t.producerID].Transaction != t {
		put(&s.begun, t.producerID, beginning{t, s})
		t.first = cmp.Or(t.first, s)
	}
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
		last := &t.shares[n-1]
		if last.Partition == s.Partition && last.epoch == s.epoch && last.group == s.group && last.first <= s.first &&
			s.first <= last.end {
			last.end = max(last.end, s.end)
			return
		}
	}
	t.shares = append(t.shares, s)
}

func (s share) abort() {
	if s.group == "" {
		s.aborted.keep(s.Partition, s.stretch, s.promise, "the oldest aborted records", audit.Aborted)
	}
}

// IsDecided reports whether its coordinator has chosen to commit or to abort it.
func (t *Transaction) IsDecided() bool { return t.decision != batch.Open }

// PendingCommit notes that the producer was told that a group's offsets are part of its transaction.
// They are stored in a batch of home. Its decision makes them commits.
func (t *Transaction) PendingCommit(group, client string, home *Partition, b *batch.Batch, offsets []Offset) {
	at := place{home, stretch{b.LeaderEpoch(), b.Base, b.Last + 1}}
	s := share{at, promise{client: client}, group}
	t.noteStored(s)
	t.add(s)
	for _, o := range offsets {
		t.commits = append(t.commits, commit{partition: o.Partition, group: group, client: client, offset: o.Offset,
			receipt: Receipt{at}})
	}
}

// Offset is a position in a partition.
type Offset struct {
	Partition *Partition
	Offset    int64
}

// Initialised notes the answer to a request for a producer id, and when that was sent. A coordinator that has lost its
// latest state gives an epoch out again, and what is then written in it belongs to no earlier transaction.
func (l *Ledger) Initialised(producerID int64, epoch int16, sent int64) {
	tr := l.transactors[producerID]
	switch {
	case tr == nil:
	case tr.open != nil && tr.open.began < sent && epoch <= tr.open.epoch:
		tr.open.marked = true
		l.decide(tr, batch.Aborted, epoch)
	case tr.decidedAt < sent:
		tr.markerEpoch = min(tr.markerEpoch, epoch)
	}
}

// EndAsked notes that a producer has sent a request to end its transaction.
func (l *Ledger) EndAsked(producerID int64, commit bool, sent int64) {
	if tr := l.transactor(producerID); commit {
		tr.commitAsked = max(tr.commitAsked, sent)
	} else {
		tr.abortAsked = max(tr.abortAsked, sent)
	}
}

// Decided notes that a coordinator begins to send a producer's markers. A new coordinator does so
// again. With ownEpoch, each transaction has an epoch of its own, and its marker has the next.
func (l *Ledger) Decided(id string, m batch.Marker, ownEpoch bool) {
	tr := l.transactor(m.ProducerID)
	if tr.open == nil && !m.Commit && m.Epoch > tr.markerEpoch { // its first write can still come before the marker
		tr.open = &Transaction{producerID: m.ProducerID, epoch: m.Epoch - 1, decision: batch.Open}
	}
	if tr.open == nil || m.Epoch < tr.open.epoch || ownEpoch && m.Epoch == tr.open.epoch {
		return
	}
	t := tr.open
	// A coordinator that aborts by itself does so in a new epoch.
	t.id, t.unasked = id, m.Commit && tr.commitAsked < t.began ||
		!m.Commit && m.Epoch == t.epoch && tr.abortAsked < t.began
	l.decide(tr, outcomeOf(m.Commit), m.Epoch)
	if t.unasked && t.first.Partition != nil {
		l.settle(t.finding(audit.MisappliedTransaction, t.first,
			"was "+spell(t.decision)+
				" before its producer had asked for that, by a late request that was meant for an earlier one; version 2 of the protocol refuses those"))
	}
}

func (l *Ledger) decide(tr *transactor, decision batch.Outcome, markerEpoch int16) {
	t := tr.open
	tr.open, tr.last, tr.decidedAt, tr.markerEpoch = nil, t, l.Order(nil, 1), markerEpoch
	for part := t; part != nil; part = part.torn {
		part.become(decision)
	}
	if !t.unasked {
		t.torn = nil
	}
	l.decided, l.shares = append(l.decided, t), l.shares+max(1, len(t.shares))
	for l.shares > maxEntries {
		l.blindAfterLoss("the oldest transactions, whose partial application it would now miss", audit.PartialTransaction)
		oldest := l.decided[0]
		l.settle(oldest.judge(nil, views{})...)
		l.decided, l.shares = l.decided[1:], l.shares-max(1, len(oldest.shares))
	}
}

// become gives the transaction its decision or, if it was torn, the one that its producer meant.
func (t *Transaction) become(decision batch.Outcome) {
	for _, s := range t.shares {
		if decision == batch.Aborted {
			s.abort()
		} else if t.decision == batch.Aborted {
			s.aborted.remove(s.stretch)
		}
	}
	if t.decision = decision; decision == batch.Committed {
		for _, c := range t.commits {
			c.partition.Committed(c.group, c.client, c.offset, c.receipt, false)
		}
	}
	t.commits = nil
}

// Drop is a marker that a coordinator has given up.
type Drop struct {
	Topic       string
	Partition   int32
	Why, Remedy string
}

// MarkerDropped notes why a partition will not hear of a producer's last decision.
func (l *Ledger) MarkerDropped(producerID int64, d Drop) {
	if tr := l.transactors[producerID]; tr != nil && tr.last != nil && !slices.Contains(tr.last.drops, d) {
		tr.last.drops = append(tr.last.drops, d)
	}
}

// Marked notes that a coordinator has had all of a producer's markers confirmed, and will send no more.
func (l *Ledger) Marked(producerID int64) {
	if tr := l.transactors[producerID]; tr != nil && tr.last != nil {
		tr.last.marked = true
	}
}
