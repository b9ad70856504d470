package retries

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/clock"
)

const (
	// A producer has given a record up once it has sent patience batches and giveUpAfter has passed.
	// No client's default delivery timeout is longer.
	patience    = 100
	giveUpAfter = 5 * time.Minute
	// secondGuess is how long a closer likeness can still take the place of a retry.
	secondGuess = 10 * time.Second
	// maxKin bounds the fingerprints of all producers. A record has three.
	maxKin = 750_000
)

// Sender is the producers of a partition that go by one name. Only among their writes are retries sought.
type Sender struct {
	Topic        string
	Partition    int32
	Client, Host string
}

// Producer holds what a Sender may send again. Only a failure makes it look at records.
type Producer struct {
	Sender
	recogniser *Recogniser
	account    Account
	kin        map[fingerprint]*kin
	batches    int
	// latest is the connection of its last write. crowded says that several producers go by its name.
	latest  *Connection
	crowded bool
	// trouble is the run of failures that it is in, if any.
	trouble *trouble
	// answered holds the latest successful writes, newest first.
	answered [unreadBatches]*Write
	// recalledIn is the partition that has it among its recallers.
	recalledIn *Partition
	// waiting holds the writes that have no answer yet.
	waiting   []*Write
	runs      []run
	runsLeft  int // by the last trimming
	lastGuess guess
}

// trouble lasts from a failure until no retry is expected any more.
type trouble struct {
	since, latest int64 // in the order of sending: the oldest failed write, and the last failure
	batch         int   // the producer's count at that failure
	until, swept  clock.Time
	lanes         map[*Connection]*lane
	// parcels holds the first record of each failed one.
	parcels []*Record
	resends
}

// lane is what one connection has carried since its last failure or retry.
type lane struct {
	retriedAt int64 // in the order of sending
	fresh     int   // batches without a retry
	// goingBack says that its last batches were retries, but for those in unread.
	goingBack bool
	unread    []*Write
}

func (t *trouble) lane(c *Connection) *lane {
	if t.lanes[c] == nil {
		put(&t.lanes, c, new(lane))
	}
	return t.lanes[c]
}

func (w *Write) isTraceable() bool { return w.batch != nil && w.producer.Sender != (Sender{}) }

// noteSent looks for the earlier attempts of a new write.
func (w *Write) noteSent() {
	pr := w.producer
	if !w.isTraceable() {
		return
	}
	for _, earlier := range pr.waiting {
		if w.parcel == nil && earlier.parcel == nil && earlier.connection != w.connection &&
			len(earlier.overtakers) < patience {
			earlier.overtakers, w.overtook = append(earlier.overtakers, w), true
		}
	}
	if w.acks != 0 && len(pr.waiting) < patience {
		pr.waiting = append(pr.waiting, w)
	}
	if pr.latest != w.connection {
		pr.latest, pr.crowded = w.connection, pr.crowded || pr.latest != nil && pr.latest.Beside(w.connection)
	}
	pr.batches++
	pr.giveUp()
	switch {
	case w.parcel != nil:
		for i, r := range w.parcel.records {
			r.awaitedUntil = 0
			w.retries(i, r)
		}
	case pr.trouble == nil:
	case w.recogniseResend() || w.recognise():
		*pr.trouble.lane(w.connection) = lane{retriedAt: w.order, goingBack: true}
	default:
		w.movesOn()
	}
}

// giveUp forgets what will not come again.
func (pr *Producer) giveUp() {
	t := pr.trouble
	if t == nil || pr.batches%patience != 0 {
		return
	}
	now := pr.account.Lived()
	if now < t.swept+time.Second {
		return
	}
	t.swept, t.since = now, pr.recogniser.order
	over := func(r *Record) bool {
		if r.awaitedUntil <= now {
			r.guess = attempt{}
			return true
		}
		t.since = min(t.since, r.order)
		return false
	}
	t.parcels = slices.DeleteFunc(t.parcels, over)
	pr.recogniser.kin -= len(pr.kin)
	maps.DeleteFunc(pr.kin, func(_ fingerprint, k *kin) bool {
		if pr.batches-k.touched > patience {
			k.awaiting = slices.DeleteFunc(k.awaiting, over)
			return len(k.awaiting) == 0
		}
		t.since = min(t.since, k.first.order)
		return false
	})
	pr.recogniser.kin += len(pr.kin)
	maps.DeleteFunc(t.lanes, func(c *Connection, _ *lane) bool { return c.closed != 0 })
	t.forgetResends(now)
	if len(pr.kin) == 0 && now >= t.until && pr.batches-t.batch > patience {
		pr.trouble, pr.kin, pr.lastGuess = nil, nil, guess{}
	}
}

// recognise takes records of the write for retries of the failed ones that they are most like.
func (w *Write) recognise() (found bool) {
	pr := w.producer
	if len(pr.kin) == 0 {
		return false
	}
	for i, stored := range w.batch.StoredRecords() {
		if at(w.retried, i) != nil {
			continue
		}
		prints := w.fingerprints(i, stored)
		for _, print := range prints {
			k := pr.kin[print]
			if k == nil || w.isAttemptAt(i, k.first) {
				continue
			}
			if r := w.pick(k, i, print.likeness); r != nil {
				k.touched = pr.batches
				// It may be another producer, whose clock shows the same time.
				if pr.crowded || w.connection.Beside(r.failedOn) {
					k = cmp.Or(pr.kin[prints[len(prints)-1]], k)
				}
				w.takeFor(i, r, k, print.likeness)
				found = true
				break
			}
			k.shared = true
		}
	}
	return found
}

// pick returns the oldest of the kin that has had no retry of this likeness, and that this can be one of.
func (w *Write) pick(k *kin, i int, how likeness) *Record {
	const lookAhead = 8 // equal records of idempotent producers could make each search long
	for len(k.awaiting) > 0 && k.awaiting[0].matched >= how {
		k.awaiting = k.awaiting[1:]
	}
	for _, r := range k.awaiting[:min(len(k.awaiting), lookAhead)] {
		if r.matched < how && r.order < w.order && w.mayRetry(i, r) {
			return r
		}
	}
	return nil
}

// Issued notes that a client was given a producer id. Beyond the limit, retries are just harder to rule out.
func (rg *Recogniser) Issued(producerID int64) {
	if _, known := rg.issued[producerID]; !known && len(rg.issued) < maxEntries {
		put(&rg.issued, producerID, rg.Order(nil, 1))
	}
}

// mayRetry goes by producer ids. A producer may get a new one, but cannot have two at once.
func (w *Write) mayRetry(i int, r *Record) bool {
	now, was := sequenceOf(w.batch, i), r.sequence
	switch {
	case now.producerID < 0 || was.producerID < 0:
		return now.producerID < 0 && was.producerID < 0
	case now.producerID == was.producerID:
		return now.epoch != was.epoch || now.number == was.number
	}
	issued, known := w.producer.recogniser.issued[now.producerID]
	return (!known || issued > r.failedAt) && !w.connection.Beside(r.failedOn)
}

// takeFor makes a record of the write the retry of r, in place of one that was less like it.
func (w *Write) takeFor(i int, r *Record, k *kin, how likeness) {
	pr := w.producer
	if r.guess.Write != nil {
		r.dropGuess()
	}
	r.matched, r.awaitedUntil, k.touched = how, 0, pr.batches
	if how < sameBatch {
		r.guess, r.awaitedUntil = attempt{w, i}, pr.account.Lived()+secondGuess
	}
	if r.oldestUnread {
		pr.account.Blind("the oldest answers that a client left unread, whose retries it would now miss", audit.Duplicated)
	}
	if how != sameSequence {
		r.proofs = append(r.proofs, k)
	}
	// The clients that stamp a retry anew hold back later records for it.
	k.shared = k.shared || how == sameContent && pr.trouble.lane(w.connection).fresh > patience
	// Other acks are another producer's, to which an application may or may not have handed the record.
	k.shared = k.shared || r.acks != 0 && w.acks != r.acks // a recalled answer has none
	r.inSequence, w.suspect = how == sameSequence, w.suspect || r.Alike != nil
	if w.batch.IsTransactional() && !r.inSequence {
		r.order = w.order + int64(i) // a new transaction has an order of its own
	}
	w.retries(i, r)
}

// retries notes that a record of the write is another attempt at r.
func (w *Write) retries(i int, r *Record) {
	if w.retried == nil {
		w.retried = make([]*Record, w.count)
	}
	w.retried[i] = r
	if r.authors[len(r.authors)-1] != w.author {
		r.authors = append(slices.Clip(r.authors), w.author)
	}
	if w.acknowledged && !w.repeat {
		r.countAcknowledgement(w.producer.recogniser, 1)
	}
}

// dropGuess gives the attempt that was taken for the record's retry its own place back.
func (r *Record) dropGuess() {
	w, i := r.guess.Write, r.guess.index
	last := len(r.proofs) - 1
	r.proofs[last].shared = true
	r.proofs, r.guess, w.retried[i] = r.proofs[:last], attempt{}, nil
	if n := len(r.authors); n > 1 && r.authors[n-1] == w.author {
		r.authors = r.authors[:n-1]
	}
	if w.acknowledged && !w.repeat {
		r.countAcknowledgement(w.producer.recogniser, -1)
	}
	if w.place.Partition != nil && !w.repeat {
		r.Copies = slices.DeleteFunc(r.Copies, func(c Copy) bool { return c.Place == w.placeOf(i) })
		w.producer.dropRuns(w.placeOf(i), min(r.order, w.order))
		w.producer.addRun(w, w.placeOf(i), w.order+int64(i), w.author)
	}
}

// at reads a list that is nil while it has no entry.
func at(records []*Record, i int) *Record {
	if records == nil {
		return nil
	}
	return records[i]
}

// expectRetry prepares for a retry of a failed write's records, which may have come already.
func (w *Write) expectRetry() {
	pr := w.producer
	if !w.isTraceable() {
		return
	}
	w.noteTrouble()
	if w.parcel != nil {
		for i := len(w.parcel.records); i < w.count; i++ {
			w.parcel.records = append(w.parcel.records, w.open(i))
		}
		first := w.parcel.records[0]
		if first.awaitedUntil = pr.trouble.until; w.retried == nil || !slices.Contains(pr.trouble.parcels, first) {
			pr.trouble.parcels = append(pr.trouble.parcels, first)
		}
		return
	}
	if !w.awaitRecords(sameContent) {
		return
	}
	for _, later := range w.overtakers {
		later.recogniseLate()
	}
	for _, earlier := range pr.answered {
		if earlier != nil && earlier.parcel == nil && !slices.Contains(w.overtakers, earlier) {
			earlier.findTwins()
		}
	}
}

// awaitRecords looks out for later records with at least that likeness. It reports false if there is no room.
func (w *Write) awaitRecords(weakest likeness) bool {
	pr, rg := w.producer, w.producer.recogniser
	if rg.kin+3*w.count > maxKin {
		if w.producerID < 0 {
			pr.account.Blind("some failed writes, whose retries it would now miss", audit.Duplicated, audit.Reordered)
		}
		return false
	}
	for i, stored := range w.batch.StoredRecords() {
		r, suspected := at(w.retried, i), at(w.own, i)
		if r == nil || r.guess.Write != nil && r.guess.order == w.order && !r.IsCertain() {
			r = w.open(i)
		}
		if suspected != nil { // its retry may be the same repeat
			r.Alike = append(r.Alike, suspected.Alike...)
		}
		r.matched, r.guess, r.awaitedUntil = unlike, attempt{}, pr.trouble.until
		r.sequence, r.failedAt, r.failedOn = sequenceOf(w.batch, i), w.order, w.connection
		for _, print := range w.fingerprints(i, stored) {
			if print.likeness >= weakest {
				pr.await(print, r)
			}
		}
	}
	return true
}

// recogniseLate is recognise for a write that came before the end of its first attempt was known.
func (w *Write) recogniseLate() bool {
	found := w.recognise()
	if found && w.place.Partition != nil && !w.repeat {
		w.noteCopies()
	}
	if found && w.acknowledged {
		w.letGo()
	}
	return found
}

// isAttemptAt reports whether a record of the write is known to be r.
func (w *Write) isAttemptAt(i int, r *Record) bool {
	return r == at(w.own, i) || r == at(w.retried, i) ||
		w.place.Partition != nil && slices.ContainsFunc(r.Copies, func(c Copy) bool { return c.Place == w.placeOf(i) })
}

// firstSent is the order of the write or, if it begins with a retry, of that one's first attempt.
func (w *Write) firstSent() int64 {
	if r := at(w.retried, 0); r != nil {
		return r.order
	}
	return w.order
}

func (w *Write) noteTrouble() {
	pr, rg := w.producer, w.producer.recogniser
	if pr.trouble == nil {
		pr.trouble = &trouble{since: w.order}
	}
	t := pr.trouble
	t.since, t.latest, t.batch, t.until = min(t.since, w.firstSent()), rg.order, pr.batches, pr.account.Lived()+giveUpAfter
	if w.parcel == nil {
		t.lane(w.connection).fresh = 0
	}
}

func (pr *Producer) await(print fingerprint, r *Record) {
	k := pr.kin[print]
	if k == nil {
		k = &kin{first: r}
		put(&pr.kin, print, k)
		pr.recogniser.kin++
	}
	k.awaiting, k.touched, k.shared = append(k.awaiting, r), pr.batches, k.shared || k.first != r
}

// findTwins notes that the producer sends records like the failed ones on purpose, if this write shows it.
func (w *Write) findTwins() {
	for i, stored := range w.batch.StoredRecords() {
		for _, print := range w.fingerprints(i, stored) {
			if k := w.producer.kin[print]; k != nil && !w.isAttemptAt(i, k.first) {
				k.shared = true
			}
		}
	}
}

// recall keeps a successful write, in case its answer is swallowed and it comes again.
func (w *Write) recall() {
	pr, p := w.producer, w.place.Partition
	recalled := w
	if w.parcel == nil && pr.trouble == nil && !w.overtook { // nothing else holds it, or the copy that it pushes out
		if recalled = pr.answered[unreadBatches-1]; recalled == nil || !recalled.standsIn {
			recalled = new(Write)
		}
		*recalled = *w
		recalled.standsIn, w.forgotten = true, true
	}
	copy(pr.answered[1:], pr.answered[:])
	if pr.answered[0] = recalled; pr.recalledIn != p {
		pr.recalledIn, p.recallers = p, append(p.recallers, pr)
	}
}

// ForgetBelow lets go of the recalled writes whose batches were deleted, so that their memory is freed.
func (p *Partition) ForgetBelow(offset int64) {
	for _, pr := range p.recallers {
		for i, w := range pr.answered {
			if w != nil && w.place.Partition == p && w.place.End <= offset {
				pr.answered[i] = nil
			}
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
