package ledger

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ksim/ksim/audit"
)

// record is one record that its client may send again.
type record struct {
	client   string
	digest   uint64
	order    int64
	sequence sequence
	copies   []storedCopy // in the order of the log
	listed   bool
	// inSequence says that its retry kept its number, so that the leader sees to its order.
	inSequence bool
	// acknowledged says that the ledger's count has it.
	acknowledged bool
}

// storedCopy is a record's place, and that of a record before it which was first sent later, if any.
type storedCopy struct {
	place, behind place
	transaction   *Transaction // nil if it is in none
}

// frontier is, of a producer's stored records, the one that was first sent last.
type frontier struct {
	order, producerID int64
	place             place
}

func (w *Write) placeOf(i int) place {
	offset := w.place.first + int64(i)
	return place{w.place.Partition, w.place.within(offset, offset+1)}
}

// noteCopies follows the records of a stored batch. It may run again once more of them are recognised.
func (w *Write) noteCopies() {
	latest, p := &w.producer.latest, w.place.Partition
	w.storedBehind = *latest
	if at := latest.place; at.Partition != p || latest.producerID != w.batch.ProducerID() ||
		at.epoch != w.place.epoch && !(tip{p.branches[w.place.epoch], w.place.end}).holds(at.stretch) {
		latest.order, latest.producerID = -1, w.batch.ProducerID()
	}
	advance := func(order int64, i int) {
		if order >= latest.order {
			latest.order, latest.place = order, w.placeOf(i)
		}
	}
	if w.records == nil {
		advance(w.order+int64(w.count-1), w.count-1)
	}
	for i, r := range w.records {
		if r == nil {
			advance(w.order+int64(i), i)
			continue
		}
		stored := storedCopy{place: w.placeOf(i), transaction: w.transaction}
		if r.order < latest.order && !r.inSequence {
			stored.behind = latest.place
		}
		advance(r.order, i)
		r.addCopy(stored)
	}
}

func (r *record) addCopy(c storedCopy) {
	if slices.ContainsFunc(r.copies, func(known storedCopy) bool { return known.place == c.place }) {
		return
	}
	r.copies = append(r.copies, c)
	slices.SortStableFunc(r.copies, func(a, b storedCopy) int { return cmp.Compare(a.place.first, b.place.first) })
	if l := c.place.ledger; !r.listed && (len(r.copies) > 1 || c.behind.Partition != nil) && !l.full(len(l.retried), "later duplicated and reordered records") {
		r.listed, l.retried = true, append(l.retried, r)
	}
}

// countOnce follows an acknowledgement that the ledger has counted. r may be nil.
func (r *record) countOnce(l *Ledger) {
	switch {
	case r == nil:
	case r.acknowledged:
		l.acknowledged--
	default:
		r.acknowledged = true
	}
}

// judge finds the copies of the record that are too many or out of order.
func (r *record) judge(found []audit.Finding, views views) []audit.Finding {
	var first place
	for _, c := range r.copies {
		p := c.place.Partition
		switch v := views.of(p); {
		case !v.keeps(c.place.stretch) || v.isAborted(c):
		case first.Partition == p:
			f := p.finding(audit.Duplicated, c.place.stretch)
			f.Client, f.Cause = r.client, fmt.Sprintf("a write that was stored was sent again after a failure; the first copy's offset is lower by %d", c.place.first-first.first)
			if r.sequence.producerID < 0 {
				f.SavedBy = []string{"enable.idempotence=true"}
			}
			found = append(found, f)
		default:
			if first = c.place; c.behind.Partition != nil {
				f := p.finding(audit.Reordered, c.place.stretch)
				f.Client, f.Cause = r.client, fmt.Sprintf("the first attempt failed, and offset %d, which was sent later, was stored before the retry", c.behind.first)
				found = append(found, f)
			}
		}
	}
	r.excuseCopies(first.Partition, views)
	return found
}

// excuseCopies sees to it that a record is not lost while a partition keeps a copy, and else lost once.
func (r *record) excuseCopies(accounted *Partition, views views) {
	for _, c := range r.copies {
		switch v := views.of(c.place.Partition); {
		case v.keeps(c.place.stretch):
		case v.Partition == accounted:
			v.replaced.add(c.place.stretch, struct{}{})
		case accounted == nil && len(v.acknowledged.missing(c.place.stretch)) == 0:
			accounted = v.Partition
		}
	}
}
