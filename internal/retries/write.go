package retries

import (
	"cmp"
	"slices"

	"github.com/ksim/ksim/internal/batch"
)

// Write is one attempt to write a batch to a partition.
type Write struct {
	producer *Producer
	batch    *batch.Batch // nil if it is malformed
	count    int
	order    int64
	acks     int16
	// checksum is the batch's as it was sent, before a leader rewrote anything.
	checksum uint32
	author
	parcel *Parcel // nil unless its producer is simulated
	// overtakers were sent on other connections while it had no answer. If it fails, they may be its retry.
	overtakers []*Write

	// place is where it is stored. With repeat, an earlier batch was stored there instead.
	place  Place
	repeat bool
	// By position in the batch, retried holds the earlier records that it is another attempt at, and
	// own the accounts that were opened for its own.
	retried, own []*Record
	decision     *batch.Outcome // its transaction's, or nil

	// suspect says that it may be a successful batch come again.
	suspect, acknowledged bool
	// overtook says that it is among another's overtakers.
	overtook bool
	// forgotten says that its producer recalls a copy in its place, and standsIn that this is such a copy.
	forgotten, standsIn bool
}

// Attempt is a batch on its way.
type Attempt struct {
	Connection *Connection
	Acks       int16
	// Origin and Parcel are nil unless the producer is simulated.
	Origin *Origin
	Parcel *Parcel
	// Batch is nil if it is malformed. It then counts as one record.
	Batch *batch.Batch
}

// Send begins to follow w, a write that has left its client. w must not be moved afterwards.
func (pr *Producer) Send(w *Write, a Attempt) {
	*w = Write{
		producer: pr, batch: a.Batch, count: 1, acks: a.Acks, author: author{a.Origin, -1, a.Connection}, parcel: a.Parcel,
	}
	if a.Batch != nil {
		w.count, w.checksum, w.producerID = int(a.Batch.Count()), a.Batch.CRC(), max(-1, a.Batch.ProducerID())
	}
	w.order = pr.recogniser.Order(a.Connection, w.count)
	w.noteSent()
}

// Batch is nil if it is malformed.
func (w *Write) Batch() *batch.Batch { return w.batch }

// Count is the number of its records.
func (w *Write) Count() int { return w.count }

// Order is the first of its places in the order in which clients sent things.
func (w *Write) Order() int64 { return w.order }

// IsRetry tells whether all its records have been sent before. Only of a simulated producer's is the opposite sure.
func (w *Write) IsRetry() Certainty {
	switch {
	case w.retried != nil && !slices.Contains(w.retried, nil):
		return Surely
	case w.parcel != nil:
		return No
	}
	return Perhaps
}

// Fits reports whether a batch can go on in the write's place. A nil one is malformed.
func (w *Write) Fits(b *batch.Batch) bool {
	return b == nil || w.batch != nil && int(b.Count()) == w.count && max(-1, b.ProducerID()) == w.producerID
}

// Carry gives the write the batch that goes on in its place.
func (w *Write) Carry(b *batch.Batch) { w.batch = cmp.Or(b, w.batch) }

// Stored notes where a leader has put the batch, and reports whether that may be a successful one come again.
// decision is its transaction's, or nil.
func (w *Write) Stored(at Place, decision *batch.Outcome) (suspect bool) {
	w.place, w.decision = at, decision
	if w.acks == 0 && w.connection.closed != 0 {
		w.openIfOvertaken()
	}
	w.noteCopies()
	return w.suspect
}

// Repeats notes that a leader took the batch for a retry of the one at a place.
func (w *Write) Repeats(at Place, decision *batch.Outcome) {
	w.place, w.decision, w.repeat = at, decision, true
}

// Acknowledge notes that the client takes the write for stored.
func (w *Write) Acknowledge() {
	w.acknowledged = true
	w.stopWaiting()
	if !w.repeat {
		for _, r := range w.retried {
			if r != nil {
				r.countAcknowledgement(w.producer.recogniser, 1)
			}
		}
	}
	w.expectResend()
	w.recall()
	w.noteAnswer()
	w.letGo()
}

// IsForgotten reports whether the recogniser holds the write nowhere.
func (w *Write) IsForgotten() bool { return w.forgotten }

// Fail notes that the client has had an error, or no answer at all.
func (w *Write) Fail(answered bool) {
	if w.expectRetry(); !answered {
		w.expectUnread()
	}
	w.stopWaiting()
}

// Withdraw notes that another write has taken its place on the way.
func (w *Write) Withdraw() { w.stopWaiting() }

// bare returns a copy without the batch, which retention may want to free.
func (w *Write) bare() Write {
	kept := *w
	kept.batch, kept.overtakers = nil, nil
	return kept
}

// letGo puts a bare copy of an acknowledged write wherever it may be remembered for longer than it is stored.
func (w *Write) letGo() {
	var kept *Write
	replace := func(held **Write) {
		if *held == w && kept == nil {
			kept = new(w.bare())
		}
		if *held == w {
			*held = kept
		}
	}
	for _, r := range w.retried {
		if r != nil {
			replace(&r.guess.Write)
		}
	}
	if t := w.producer.trouble; t != nil && t.lanes[w.connection] != nil {
		for i := range t.lanes[w.connection].unread {
			replace(&t.lanes[w.connection].unread[i])
		}
	}
}
