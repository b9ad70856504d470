package retries

import (
	"cmp"
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
)

// Record is one record that its client may send again.
type Record struct {
	Client string
	order  int64
	acks   int16
	// sequence, failedAt and failedOn are the number, order and connection of its latest attempt that failed.
	sequence sequence
	failedAt int64
	failedOn *Connection
	authors  []author // of its attempts
	Copies   []Copy   // in the order of the log
	// proofs are the likenesses by which attempts were taken for its retries. A number needs none.
	proofs []*kin
	// Alike are records that were not taken for this one, but may be it.
	Alike  []*Record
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

// Copy is a record's place, and that of a record before it which was first sent later, if any.
type Copy struct {
	Place, Behind Place
	Overtaken     Certainty
	Decision      *batch.Outcome // its transaction's, or nil
	// BehindGuess says that the record before it was taken for a retry, and was sent later only if it is none.
	BehindGuess bool
}

func (w *Write) placeOf(i int) Place {
	offset := w.place.First + int64(i)
	return w.place.within(offset, offset+1)
}

// open gives a record of the write an account of its own.
func (w *Write) open(i int) *Record {
	r := &Record{Client: w.producer.Client, order: w.order + int64(i), acks: w.acks, authors: []author{w.author}}
	if w.acknowledged {
		r.acknowledgements = 1
	}
	if w.place.Partition != nil {
		r.Copies = []Copy{{Place: w.placeOf(i), Decision: w.decision}}
	}
	if w.own == nil {
		w.own = make([]*Record, w.count)
	}
	w.own[i] = r
	return r
}

// IsCertain reports whether all that were taken for its retries can be nothing else.
func (r *Record) IsCertain() bool {
	return !slices.ContainsFunc(r.proofs, func(k *kin) bool { return k.shared })
}

func (pr *Producer) addCopy(r *Record, c Copy) {
	r.Copies = append(slices.DeleteFunc(r.Copies, func(known Copy) bool { return known.Place == c.Place }), c)
	slices.SortStableFunc(r.Copies, func(a, b Copy) int { return cmp.Compare(a.Place.First, b.Place.First) })
	switch rg := pr.recogniser; {
	case r.listed || len(r.Copies) == 1 && c.Overtaken == No && r.Alike == nil:
	case len(rg.retried) >= maxEntries:
		pr.account.Blind("later duplicated and reordered records", audit.Duplicated, audit.Reordered)
	default:
		r.listed, rg.retried = true, append(rg.retried, r)
	}
}

// mayRepeat notes that a record of the write, which counts as new, may be another one come again.
func (w *Write) mayRepeat(i int, other *Record) {
	r := at(w.own, i)
	if r == nil {
		r = w.open(i)
	}
	if r.Alike = append(r.Alike, other); len(r.Copies) > 0 {
		w.producer.addCopy(r, r.Copies[0])
	}
}

// IsInferred reports whether a likeness, rather than a number, ties its copies to it.
func (r *Record) IsInferred() bool { return len(r.proofs)+len(r.Alike) > 0 }

// IsIdempotent reports whether its first attempt had a producer id.
func (r *Record) IsIdempotent() bool { return r.authors[0].producerID >= 0 }

// countAcknowledgement follows one that the ledger has counted, or takes it back, so that r counts once.
func (r *Record) countAcknowledgement(rg *Recogniser, change int) {
	before := r.acknowledgements
	r.acknowledgements += change
	rg.recounted += max(1, r.acknowledgements) - max(1, before)
}
