package txn

import (
	"fmt"
	"slices"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
)

// End commits or aborts. It is done once the decision is replicated, before any marker is written,
// and tells the producer as whom to go on.
func (c *Coordinator) End(from Caller, commit bool, done func(Producer, int16)) {
	e := c.entries[from.TransactionalID]
	repeated, refusal := e.admitEnd(from)
	if refusal != code.None {
		done(Nobody, refusal)
		return
	}
	switch {
	case e.Phase == Ongoing || from.Version == Version2 && !repeated && !commit:
		c.decide(e, e.prepared(commit, from.Version), done)
	case !repeated || commit != (e.Phase == CompleteCommit):
		done(Nobody, code.InvalidTxnState)
	default:
		done(e.Producer, code.None)
	}
}

// admitEnd checks the producer, and tells whether it means the transaction that was decided last.
// The entry may be nil.
func (e *entry) admitEnd(from Caller) (repeated bool, refusal int16) {
	if e == nil {
		return false, code.InvalidProducerIDMapping
	}
	claimed, decided := from.Producer, e.Phase == CompleteCommit || e.Phase == CompleteAbort
	current := claimed.Epoch == e.Producer.Epoch
	if from.Version == Version2 {
		rotated := claimed == Producer{e.previousID, lastEpoch} && e.Producer.Epoch == 0
		switch {
		case e.writing:
			return false, code.ConcurrentTransactions
		case rotated && decided:
			return true, code.None
		case claimed.ID != e.Producer.ID && !rotated:
			return false, code.InvalidProducerIDMapping
		case decided && claimed.Epoch == e.Producer.Epoch-1:
			return true, code.None
		case !current:
			return false, code.ProducerFenced
		}
		return false, code.None
	}
	switch {
	case claimed.ID != e.Producer.ID:
		return false, code.InvalidProducerIDMapping
	case !current:
		return false, code.ProducerFenced
	case e.writing:
		return false, code.ConcurrentTransactions
	}
	return decided, code.None
}

// fence aborts the open transaction in a new epoch, so that its producer can add nothing to it.
func (c *Coordinator) fence(e *entry, why string, done func(refusal int16)) {
	old, next := e.Producer, e.prepared(false, c.host.Version())
	if next.version == Version1 {
		next.Producer.Epoch, next.retryEpoch = min(old.Epoch, lastEpoch)+1, -1
	}
	c.decide(e, next, func(_ Producer, refusal int16) {
		if refusal == code.None {
			c.host.Note(e.id, fmt.Sprintf("the transaction of producer %d in epoch %d is aborted: %s",
				old.ID, old.Epoch, why))
		}
		done(refusal)
	})
}

func (s State) prepared(commit bool, v Version) State {
	s.Phase, s.version, s.nextID = PrepareAbort, v, -1
	if commit {
		s.Phase = PrepareCommit
	}
	if v == Version2 {
		s.retryEpoch, s.Producer.Epoch = s.Producer.Epoch, min(s.Producer.Epoch, lastEpoch)+1
	}
	return s
}

func (c *Coordinator) decide(e *entry, next State, done func(Producer, int16)) {
	if e.Phase != Ongoing {
		next.StartedMillis = c.nowMillis()
	}
	if next.version == Version2 && next.Producer.Epoch > lastEpoch {
		var ok bool
		if next.nextID, ok = c.host.NewProducerID(); !ok {
			done(Nobody, code.CoordinatorLoadInProgress)
			return
		}
	}
	c.change(e, &next, func(refusal int16) {
		if refusal != code.None {
			done(Nobody, refusal)
			return
		}
		done(next.completed().Producer, code.None)
		c.complete(e)
	})
}

func (s State) completed() State {
	if s.Partitions = nil; s.Phase == PrepareCommit {
		s.Phase = CompleteCommit
	} else {
		s.Phase = CompleteAbort
	}
	if s.nextID >= 0 {
		s.Producer, s.nextID = Producer{s.nextID, 0}, -1
	}
	return s
}

// complete sends the markers of a decided transaction. Until all are in, the id is busy.
func (c *Coordinator) complete(e *entry) {
	e.writing = true
	marker := batch.Marker{ProducerID: e.Producer.ID, Epoch: e.Producer.Epoch, Commit: e.Phase == PrepareCommit}
	stored := func(p Partition) { // a description lists only those that are still to come
		e.Partitions = slices.DeleteFunc(slices.Clone(e.Partitions), func(other Partition) bool { return other == p })
	}
	c.host.Mark(e.id, marker, e.version, e.Partitions, stored, func() {
		c.host.Retry(func(again func()) {
			next := e.completed()
			c.change(e, &next, func(refusal int16) {
				if refusal != code.None {
					e.writing = true
					again()
				}
			})
		})
	})
}
