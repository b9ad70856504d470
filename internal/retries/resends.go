package retries

import (
	"maps"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
)

// Clients also send batches again that did succeed. Some go back to a failed batch, and send all from
// there. Some repeat a whole request of which another partition failed. Any can miss the last answers
// on a connection that ends.

// unreadBatches is how many batches or answers can have been on their way, unread, when a connection ended.
const unreadBatches = 4

// resends holds a producer's successful batches that may come again.
type resends struct {
	byChecksum map[uint32]*resendable
	// byDigest holds those that were in a request which failed in part.
	byDigest map[uint64]*resendable
	// lostConnection says that one has ended with a write unanswered.
	lostConnection bool
	// reset says that a client has reset one. What it had sent on that may have gone unread.
	reset bool
}

type resendable struct {
	write Write // bare
	until clock.Time
	batch int // its producer's count
	// answerUnread says that it can come again before any retry. twin says that its producer has
	// sent two such batches on purpose.
	answerUnread, twin bool
}

func (w *Write) asResendable() *resendable {
	return &resendable{write: w.bare(), until: w.producer.account.Lived() + secondGuess, batch: w.producer.batches}
}

// mayBeResent leaves out an idempotent producer's batch, which is for the leader to recognise.
func (w *Write) mayBeResent() bool {
	return w.isTraceable() && w.parcel == nil && w.producerID < 0 && w.acks != 0
}

// expectResend keeps a successful write in mind if it is close to a failure. It returns nil otherwise.
func (w *Write) expectResend() *resendable {
	pr, t := w.producer, w.producer.trouble
	if t == nil || !w.mayBeResent() || w.order > t.latest && pr.batches-t.batch > patience {
		return nil
	}
	kept, known := w.asResendable(), t.byChecksum[w.checksum]
	if known != nil && known.write.order == w.order {
		return known
	}
	kept.twin = known != nil
	put(&t.byChecksum, w.checksum, kept)
	return kept
}

// expectUnread follows the end of the write's connection, which can swallow the last answers.
func (w *Write) expectUnread() {
	pr := w.producer
	if pr.trouble == nil {
		return
	}
	pr.trouble.lostConnection = true
	for i, earlier := range pr.answered {
		if earlier != nil && earlier.connection == w.connection {
			if kept := earlier.expectResend(); kept != nil {
				kept.answerUnread, kept.until = true, pr.trouble.until
			}
			pr.answered[i] = nil
		}
	}
}

// ExpectWholeRetry notes that another partition of the write's request has failed.
func (w *Write) ExpectWholeRetry() {
	if !w.acknowledged || !w.mayBeResent() {
		return
	}
	w.noteTrouble()
	sum, t := batch.Digest(w.batch.StoredRecords()...), w.producer.trouble
	for _, earlier := range w.producer.answered {
		if earlier != nil && earlier.order != w.order && batch.Digest(earlier.batch.StoredRecords()...) == sum {
			return // its producer repeats itself on purpose
		}
	}
	put(&t.byDigest, sum, w.asResendable())
}

// recogniseResend reports whether the write is a successful one come again. If that is only possible,
// it makes the write a suspect.
func (w *Write) recogniseResend() bool {
	t := w.producer.trouble
	if !w.mayBeResent() {
		return false
	}
	if len(t.byDigest) > 0 {
		sum := batch.Digest(w.batch.StoredRecords()...)
		if kept := t.byDigest[sum]; kept != nil {
			w.suspectOf(&kept.write)
		}
		maps.DeleteFunc(t.byDigest, func(other uint64, kept *resendable) bool {
			return other == sum || w.producer.batches-kept.batch > patience
		})
	}
	kept := t.byChecksum[w.checksum]
	if kept == nil || kept.write.count != w.count {
		return false
	}
	first, carried := &kept.write, t.lane(w.connection)
	switch expected := kept.answerUnread && first.connection != w.connection ||
		carried.goingBack && first.order < carried.retriedAt; {
	case t.reset && !expected && !w.connection.Beside(first.connection) && w.failedAlike() == nil:
		w.doubtWayBack(first)
		return false
	case w.connection.Beside(first.connection),
		!expected && first.order >= carried.retriedAt && !w.connection.succeeds(first.connection):
		kept.twin = true
		return false
	case !expected || kept.twin || w.mayBeAnothers():
		if w.failedAlike() == nil { // or else that decides the verdict
			w.suspectOf(first)
		}
		return false
	case w.isAwaited(): // it is as much the retry of a failed twin
		w.suspectOf(first)
		return false
	}
	delete(t.byChecksum, w.checksum)
	proof := new(kin)
	for i := range w.count {
		r := at(first.retried, i)
		if r == nil || !r.IsCertain() {
			r = first.open(i)
		}
		r.proofs = append(r.proofs, proof)
		w.retries(i, r)
	}
	w.suspect, w.own = false, nil
	for _, missed := range carried.unread {
		missed.wasDueBefore(w.retried[0])
	}
	return true
}

// mayBeAnothers reports whether several producers under its name are known to send such records, so that two can have
// made the same batch.
func (w *Write) mayBeAnothers() bool {
	prints := w.fingerprints(0, w.batch.StoredRecords()[0])
	k := w.producer.kin[prints[len(prints)-1]]
	return w.producer.crowded && k != nil && k.shared
}

// suspectOf notes that the write may be an earlier one come again.
func (w *Write) suspectOf(first *Write) {
	w.suspect = true
	for i := range min(w.count, first.count) {
		w.mayRepeat(i, first.open(i))
	}
}

// doubtWayBack follows a batch that is identical to an earlier one. Its producer may have gone back to batches
// that no broker had read, which were then stored between the two.
func (w *Write) doubtWayBack(first *Write) {
	pr := w.producer
	w.suspectOf(first)
	between := 0
	for _, r := range pr.runs[pr.firstRunAfter(first.order+int64(first.count)-1):] {
		between += r.size()
	}
	if between > 0 {
		pr.account.Doubt(pr.finding(audit.Reordered, between,
			"a client reset its connection and then repeated a batch, so it may have gone back to records that no broker had read"))
	}
}

// failedAlike returns the first records of the failed batches that are identical to this one, or nil.
func (w *Write) failedAlike() *kin {
	return w.producer.kin[w.fingerprints(0, w.batch.StoredRecords()[0])[0]]
}

// isAwaited reports whether an identical batch has failed, and has not come again yet.
func (w *Write) isAwaited() bool {
	k := w.failedAlike()
	return k != nil && w.pick(k, 0, sameBatch) != nil
}

// movesOn follows a batch that holds no retry. After a lost connection it may be one that no broker had read.
func (w *Write) movesOn() {
	t := w.producer.trouble
	carried := t.lane(w.connection)
	if carried.fresh++; carried.goingBack && t.lostConnection && carried.fresh <= unreadBatches {
		carried.unread = append(carried.unread, w)
	} else {
		carried.goingBack, carried.unread = false, nil
	}
}

// wasDueBefore follows the news that the write's first attempt went unread, while a later record was stored.
func (w *Write) wasDueBefore(later *Record) {
	if w.place.Partition == nil || len(later.Copies) == 0 || !w.isBehind(later.Copies[0].Place) {
		return
	}
	for i := range w.count {
		r := at(w.own, i)
		if r == nil {
			r = w.open(i)
		}
		w.producer.addCopy(r, Copy{Place: w.placeOf(i), Behind: later.Copies[0].Place, Overtaken: Surely})
	}
}

// forgetResends keeps those behind a record that is still awaited.
func (t *trouble) forgetResends(now clock.Time) {
	maps.DeleteFunc(t.byChecksum, func(_ uint32, kept *resendable) bool {
		return kept.until <= now && kept.write.order < t.since
	})
}
