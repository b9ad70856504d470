package ledger

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/clock"
)

const equalRecords = "the producer sends equal records, so a retry cannot be told from a new one; give each record an id"

// record is one record that its client may send again.
type record struct {
	client string
	order  int64
	// sequence, failedAt and failedOn are the number, order and connection of its latest attempt that failed.
	sequence sequence
	failedAt int64
	failedOn *Connection
	authors  []author     // of its attempts
	copies   []storedCopy // in the order of the log
	// proofs are the likenesses by which attempts were taken for its retries. A number needs none.
	proofs []*kin
	// alike are records that were not taken for this one, but may be it.
	alike  []*record
	listed bool
	// oldestUnread says that its connection had forgotten the answers before its own.
	oldestUnread bool
	// inSequence says that its retry kept its number, so that the leader sees to its order.
	inSequence       bool
	acknowledgements int

	// matched is the likeness of its latest retry, and guess that retry while a closer one may still come.
	matched      likeness
	guess        attempt
	awaitedUntil clock.Time
}

// attempt is a record of a write.
type attempt struct {
	*Write
	index int
}

// storedCopy is a record's place, and that of a record before it which was first sent later, if any.
type storedCopy struct {
	place, behind place
	overtaken     certainty
	transaction   *Transaction // nil if it is in none
}

func (w *Write) placeOf(i int) place {
	offset := w.place.first + int64(i)
	return place{w.place.Partition, w.place.within(offset, offset+1)}
}

// open gives a record of the write an account of its own.
func (w *Write) open(i int) *record {
	r := &record{client: w.producer.Client, order: w.order + int64(i), authors: []author{w.author}}
	if w.acknowledged {
		r.acknowledgements = 1
	}
	if w.place.Partition != nil {
		r.copies = []storedCopy{{place: w.placeOf(i), transaction: w.transaction}}
	}
	if w.own == nil {
		w.own = make([]*record, w.count)
	}
	w.own[i] = r
	return r
}

// isCertain reports whether all that were taken for its retries can be nothing else.
func (r *record) isCertain() bool {
	return !slices.ContainsFunc(r.proofs, func(k *kin) bool { return k.shared })
}

func (r *record) addCopy(c storedCopy) {
	r.copies = append(slices.DeleteFunc(r.copies, func(known storedCopy) bool { return known.place == c.place }), c)
	slices.SortStableFunc(r.copies, func(a, b storedCopy) int { return cmp.Compare(a.place.first, b.place.first) })
	switch l := c.place.ledger; {
	case r.listed || len(r.copies) == 1 && c.overtaken == no && r.alike == nil:
	case len(l.retried) >= maxEntries:
		l.blind("later duplicated and reordered records", audit.Duplicated, audit.Reordered)
	default:
		r.listed, l.retried = true, append(l.retried, r)
	}
}

// mayRepeat notes that a record of the write, which counts as new, may be another one come again.
func (w *Write) mayRepeat(i int, other *record) {
	r := at(w.own, i)
	if r == nil {
		r = w.open(i)
	}
	if r.alike = append(r.alike, other); len(r.copies) > 0 {
		r.addCopy(r.copies[0])
	}
}

// countAcknowledgement follows one that the ledger has counted, or takes it back, so that r counts once.
func (r *record) countAcknowledgement(l *Ledger, change int) {
	before := r.acknowledgements
	r.acknowledgements += change
	l.acknowledged -= max(1, r.acknowledgements) - max(1, before)
}

// judge finds the copies of the record that are too many or out of order.
func (r *record) judge(found []audit.Finding, views views) []audit.Finding {
	var first place
	for _, c := range r.copies {
		p := c.place.Partition
		switch v := views.of(p); {
		case !v.counts(c):
		case first.Partition == p:
			found = append(found, r.duplicated(c.place, first))
			if !r.isCertain() { // if it is no copy, it may be the late first attempt
				found = append(found, r.reordered(c))
			}
		default:
			if first = c.place; c.overtaken != no {
				found = append(found, r.reordered(c))
			}
		}
	}
	return found
}

func (r *record) duplicated(further, first place) audit.Finding {
	f := further.finding(audit.Duplicated, further.stretch)
	if f.Client, f.Cause = r.client, equalRecords; !r.isCertain() {
		return doubt(f)
	}
	f.Cause = fmt.Sprintf("a write that was stored was sent again after a failure; the first copy's offset is lower by %d", further.first-first.first)
	if r.authors[0].producerID < 0 {
		f.SavedBy = []string{"enable.idempotence=true"}
	}
	return f
}
