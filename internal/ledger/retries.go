package ledger

import (
	"fmt"
	"hash/fnv"
	"math"
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
)

// patience is how many batches without a retry a producer may send before it is taken to have given up.
const patience = 100

// retries recognises a producer's second attempts. Only a write that failed makes it look at records.
type retries struct {
	doubts    map[uint64][]*record // by digest, oldest first
	doubted   int
	unmatched int // batches since the last doubt or retry
	// latest is the stored record that was first sent last.
	latest struct {
		order, producerID int64
		place             place
	}
}

// record is one record that its client may send again.
type record struct {
	client   string
	digest   uint64
	order    int64
	sequence sequence
	copies   []storedCopy
	listed   bool
}

// storedCopy is a record's place, and that of a record before it which was first sent later, if any.
type storedCopy struct {
	place, behind place
	transaction   *Transaction // nil if it is in none
}

type sequence struct {
	producerID int64
	epoch      int16
	number     int32
}

func sequenceOf(b *batch.Batch, i int) sequence {
	return sequence{b.ProducerID(), b.ProducerEpoch(), (b.FirstSequence() + int32(i)) & math.MaxInt32}
}

// distinct reports whether an idempotent producer has itself numbered the two as different records.
func (s sequence) distinct(other sequence) bool {
	return s.producerID >= 0 && s.sameEpoch(other) && s.number != other.number
}

func (s sequence) sameEpoch(other sequence) bool {
	return s.producerID == other.producerID && s.epoch == other.epoch
}

// digest leaves out the timestamp, which some clients set anew on each attempt.
func digest(r batch.Record) uint64 {
	hash := fnv.New64a()
	field := func(data []byte) {
		n := len(data)
		if data == nil {
			n = -1
		}
		hash.Write([]byte{byte(n), byte(n >> 8), byte(n >> 16), byte(n >> 24)})
		hash.Write(data)
	}
	field(r.Key)
	field(r.Value)
	for _, h := range r.Headers {
		field([]byte(h.Key))
		field(h.Value)
	}
	return hash.Sum64()
}

// recognise takes each record of the write that equals one in doubt for the retry of that one.
func (w *Write) recognise() {
	pr := w.producer
	if pr.doubted == 0 || w.batch == nil {
		return
	}
	for i, r := range w.batch.StoredRecords() {
		sum, numbered := digest(r), sequenceOf(w.batch, i)
		equal := pr.doubts[sum]
		j := slices.IndexFunc(equal, func(d *record) bool { return !d.sequence.distinct(numbered) })
		if j < 0 {
			continue
		}
		if w.records == nil {
			w.records = make([]*record, w.count)
		}
		w.records[i], equal[j] = equal[j], equal[0]
		if w.batch.IsTransactional() && !numbered.sameEpoch(w.records[i].sequence) {
			w.records[i].order = w.order + int64(i) // a new transaction has an order of its own
		}
		w.records[i].sequence = numbered
		if pr.doubts[sum] = equal[1:]; len(equal) == 1 {
			delete(pr.doubts, sum)
		}
		pr.countDoubts(-1)
	}
	if pr.unmatched++; pr.unmatched > patience {
		pr.doubts = nil
		pr.countDoubts(-pr.doubted)
	}
}

func (pr *producer) countDoubts(change int) {
	pr.doubted, pr.unmatched = pr.doubted+change, 0
	pr.ledger.doubts += change
}

// doubt prepares for a retry of the write's records.
func (w *Write) doubt() {
	pr := w.producer
	if w.batch == nil || pr.Sender == (Sender{}) || pr.ledger.full(pr.ledger.doubts, "some failed writes, whose retries it would now miss") {
		return
	}
	if w.records == nil {
		w.records = make([]*record, w.count)
	}
	for i, r := range w.batch.StoredRecords() {
		if w.records[i] == nil {
			w.records[i] = &record{client: pr.Client, digest: digest(r), order: w.order + int64(i), sequence: sequenceOf(w.batch, i)}
			if w.place.Partition != nil {
				w.records[i].copies = []storedCopy{{place: w.placeOf(i), transaction: w.transaction}}
			}
		}
		d := w.records[i]
		put(&pr.doubts, d.digest, append(pr.doubts[d.digest], d))
	}
	pr.countDoubts(w.count)
}

func (w *Write) placeOf(i int) place {
	offset := w.place.first + int64(i)
	return place{w.place.Partition, w.place.within(offset, offset+1)}
}

// noteCopies follows the records of a batch that was just stored.
func (w *Write) noteCopies() {
	l, latest, p := w.producer.ledger, &w.producer.latest, w.place.Partition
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
		if r.order < latest.order {
			stored.behind = latest.place
		}
		advance(r.order, i)
		r.copies = append(r.copies, stored)
		if !r.listed && (len(r.copies) > 1 || stored.behind.Partition != nil) && !l.full(len(l.retried), "later duplicated and reordered records") {
			r.listed, l.retried = true, append(l.retried, r)
		}
	}
}

// judge finds the copies of the record that are too many or out of order. While one copy is kept,
// the loss of another is no loss.
func (r *record) judge(found []audit.Finding, views map[*Partition]*view) []audit.Finding {
	var first place
	for _, c := range r.copies {
		p := c.place.Partition
		switch {
		case !views[p].keeps(c.place.stretch) || views[p].isAborted(c):
		case first.Partition == p:
			f := p.finding(audit.Duplicated, c.place.stretch)
			f.Client, f.Cause = r.client, fmt.Sprintf("a write that was stored but not acknowledged was sent again; the first copy's offset is lower by %d", c.place.first-first.first)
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
	for _, c := range r.copies {
		if p := c.place.Partition; p == first.Partition && !views[p].keeps(c.place.stretch) {
			views[p].replaced.add(c.place.stretch, struct{}{})
		}
	}
	return found
}
