package ledger

import (
	"hash/fnv"
	"math"
	"slices"

	"github.com/ksim/ksim/internal/batch"
)

// patience is how many batches without a retry a producer may send before it is taken to have given up.
const patience = 100

// unreadBatches is how many batches can have been on their way, unread, when a connection ended.
const unreadBatches = 4

// retries recognises a producer's second attempts. Only a write that failed makes it look at records.
type retries struct {
	doubts    map[uint64][]*record // by digest, oldest first
	doubted   int
	unmatched int // batches since the last doubt or retry
	// behind holds the batches that succeeded behind a failed one, by checksum. Some clients go back
	// to the failed batch, and send all from there again.
	behind  map[uint32]resendable
	retried int // batches that held a retry
	unread  int // how many more batches that look new may be retries of unread ones
	// answered holds the latest successful writes, newest first.
	answered [unreadBatches]*Write
	// recalledIn is the partition that has it among its recallers.
	recalledIn *Partition
	// waiting holds the writes that have no answer yet.
	waiting []*Write
	latest  frontier
}

// resendable is a batch that may come again, once its producer has retried more than it had then.
type resendable struct {
	records []*record // nil if the producer sent two such batches on purpose
	retried int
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

// noteSent looks for the earlier attempts of a new write.
func (w *Write) noteSent() {
	pr := w.producer
	if w.batch == nil || pr.Sender == (Sender{}) {
		return
	}
	for _, earlier := range pr.waiting {
		if earlier.connection != w.connection && len(earlier.overtakers) < patience {
			earlier.overtakers = append(earlier.overtakers, w)
		}
	}
	if w.promise.acks != 0 && len(pr.waiting) < patience {
		pr.waiting = append(pr.waiting, w)
	}
	if pr.doubted == 0 && len(pr.behind) == 0 {
		return
	}
	if resent, ok := pr.behind[w.checksum]; ok && len(resent.records) == w.count && resent.retried < pr.retried {
		w.records, pr.unmatched = resent.records, 0
		pr.dropBehind(w.checksum)
	} else if !w.recognise() {
		pr.movedOn()
	}
}

// movedOn follows a batch that holds no retry.
func (pr *producer) movedOn() {
	if pr.unmatched++; pr.unmatched > patience {
		pr.doubts = nil
		pr.countDoubts(-pr.doubted)
	}
	if pr.unread > 0 {
		pr.unread--
	} else if pr.doubted == 0 {
		for checksum := range pr.behind {
			pr.dropBehind(checksum)
		}
	}
}

func (pr *producer) dropBehind(checksum uint32) {
	pr.ledger.doubts -= len(pr.behind[checksum].records)
	delete(pr.behind, checksum)
}

// recognise takes each record of the write that equals one in doubt for the retry of that one.
func (w *Write) recognise() (found bool) {
	pr := w.producer
	if pr.doubted == 0 {
		return false
	}
	for i, r := range w.batch.StoredRecords() {
		sum, numbered := digest(r), sequenceOf(w.batch, i)
		equal := pr.doubts[sum]
		j := slices.IndexFunc(equal, func(d *record) bool { return d.order < w.order && !d.sequence.distinct(numbered) })
		if j < 0 || w.records != nil && w.records[i] != nil {
			continue
		}
		if w.records == nil {
			w.records = make([]*record, w.count)
		}
		w.records[i], equal[j] = equal[j], equal[0]
		w.records[i].inSequence = numbered.producerID >= 0 && numbered.sameEpoch(w.records[i].sequence)
		if w.batch.IsTransactional() && !w.records[i].inSequence {
			w.records[i].order = w.order + int64(i) // a new transaction has an order of its own
		}
		w.records[i].sequence, found = numbered, true
		if pr.doubts[sum] = equal[1:]; len(equal) == 1 {
			delete(pr.doubts, sum)
		}
		pr.countDoubts(-1)
		if w.acknowledged && !w.repeat {
			w.records[i].countOnce(pr.ledger)
		}
	}
	if found {
		pr.retried++
	}
	return found
}

func (pr *producer) countDoubts(change int) {
	pr.doubted, pr.unmatched = pr.doubted+change, 0
	pr.ledger.doubts += change
}

// follow gives each record of the write an account, if there is room.
func (w *Write) follow() bool {
	pr := w.producer
	if w.batch == nil || pr.Sender == (Sender{}) || pr.ledger.full(pr.ledger.doubts, "some failed writes, whose retries it would now miss") {
		return false
	}
	if w.records == nil {
		w.records = make([]*record, w.count)
	}
	for i, r := range w.batch.StoredRecords() {
		if w.records[i] == nil {
			w.records[i] = &record{client: pr.Client, digest: digest(r), order: w.order + int64(i), sequence: sequenceOf(w.batch, i), acknowledged: w.acknowledged}
			if w.place.Partition != nil {
				w.records[i].copies = []storedCopy{{place: w.placeOf(i), transaction: w.transaction}}
			}
		}
	}
	return true
}

// doubt prepares for a retry of a failed write's records, which may have come already.
func (w *Write) doubt() {
	pr := w.producer
	if !w.follow() {
		return
	}
	for _, d := range w.records {
		put(&pr.doubts, d.digest, append(pr.doubts[d.digest], d))
	}
	pr.countDoubts(w.count)
	rewound := false
	for _, later := range w.overtakers {
		later.recognise()
		if later.place.Partition != nil && !later.repeat {
			if !rewound {
				pr.latest, rewound = later.storedBehind, true
			}
			later.noteCopies()
		}
	}
	for _, later := range w.overtakers {
		if later.acknowledged && later.records == nil {
			later.expectResend(pr.retried)
		}
	}
}

// expectResend keeps a successful write in mind while records are in doubt. An idempotent producer's
// is for the leader to recognise.
func (w *Write) expectResend(afterRetry int) {
	pr := w.producer
	if pr.doubted == 0 || w.batch.ProducerID() >= 0 || w.promise.acks == 0 || !w.follow() {
		return
	}
	kept := resendable{w.records, afterRetry}
	// A producer that is seen to repeat itself on purpose may do so again.
	if _, again := pr.behind[w.checksum]; again || slices.ContainsFunc(w.records, func(r *record) bool { return len(pr.doubts[r.digest]) > 0 }) {
		pr.dropBehind(w.checksum)
		kept.records = nil
	}
	put(&pr.behind, w.checksum, kept)
	pr.ledger.doubts += len(kept.records)
}

// recall keeps a successful write, in case its answer is swallowed and it comes again.
func (w *Write) recall() {
	pr, p := w.producer, w.place.Partition
	copy(pr.answered[1:], pr.answered[:])
	if pr.answered[0] = w; pr.recalledIn != p {
		pr.recalledIn, p.recallers = p, append(p.recallers, pr)
	}
}

// forgetBelow lets go of the recalled writes whose batches were deleted, so that their memory is freed.
func (p *Partition) forgetBelow(offset int64) {
	for _, pr := range p.recallers {
		for i, w := range pr.answered {
			if w != nil && w.place.Partition == p && w.place.end <= offset {
				pr.answered[i] = nil
			}
		}
	}
}

// expectUnread follows the end of the write's connection, which can swallow the last requests and the
// last answers. The batches of those answers come again even before the retry.
func (w *Write) expectUnread() {
	pr := w.producer
	pr.unread = unreadBatches
	for i, earlier := range pr.answered {
		if earlier != nil && earlier.connection == w.connection {
			if _, kept := pr.behind[earlier.checksum]; !kept {
				earlier.expectResend(-1)
			}
			pr.answered[i] = nil
		}
	}
}

// stopWaiting follows the write's answer, or the end of its connection.
func (w *Write) stopWaiting() {
	w.overtakers = nil
	if i := slices.Index(w.producer.waiting, w); i >= 0 {
		w.producer.waiting = slices.Delete(w.producer.waiting, i, i+1)
	}
}
