package retries

import (
	"cmp"
	"slices"

	"github.com/ksim/ksim/audit"
)

// A client that has timed out closes its connection, and sends again what it had no answer for. If the
// client or the cluster stood still, those answers may all have been given.

// maxAnswers is how many of its latest answers a connection remembers.
const maxAnswers = 512

const crossedRetries = "a client left answers unread, and equal records had come on its next connection before that was known"

// answer is a successful write without its batch, which retention may want to free.
type answer struct {
	producer *Producer
	Place
	order    int64
	checksum uint32
	retried  []*Record
}

// answers is a ring of the latest.
type answers struct {
	ring  []answer
	given int
}

func (w *Write) noteAnswer() {
	if !w.mayBeResent() {
		return
	}
	a, latest := &w.connection.answers, answer{w.producer, w.place, w.order, w.checksum, w.retried}
	if a.given == 0 {
		put(&w.producer.recogniser.answering, w.connection, true)
	}
	if len(a.ring) < maxAnswers {
		a.ring = append(a.ring, latest)
	} else {
		a.ring[a.given%maxAnswers] = latest
	}
	a.given++
}

// write returns the answer's write. It is nil if that is forgotten, and no replica has its whole batch.
func (a answer) write(on *Connection) *Write {
	for _, w := range a.producer.answered {
		if w != nil && w.order == a.order {
			return w
		}
	}
	b := a.Partition.Logs.Batch(a.Place)
	if b == nil {
		return nil
	}
	return &Write{
		producer: a.producer, batch: b, count: a.size(), order: a.order, checksum: a.checksum,
		author: author{nil, -1, on}, place: a.Place, retried: a.retried, acknowledged: true,
	}
}

func byOrder(a, b *Write) int { return cmp.Compare(a.order, b.order) }

// Ended closes the account of a connection's answers. With unread, its client has left some, and any may come again.
func (rg *Recogniser) Ended(c *Connection, unread bool) {
	given := c.answers
	c.answers = answers{}
	if delete(rg.answering, c); !unread {
		return
	}
	var writes []*Write
	for _, a := range given.ring {
		if w := a.write(c); w != nil {
			writes = append(writes, w)
		}
	}
	slices.SortFunc(writes, byOrder)
	var producers []*Producer
	of := map[*Producer][]*Write{}
	for _, w := range writes {
		if of[w.producer] = append(of[w.producer], w); len(of[w.producer]) == 1 {
			producers = append(producers, w.producer)
		}
	}
	for _, pr := range producers {
		pr.awaitUnread(of[pr])
		pr.findEarlyRetries(of[pr])
	}
	if len(writes) > 0 && given.given > maxAnswers {
		if r := cmp.Or(at(writes[0].own, 0), at(writes[0].retried, 0)); r != nil {
			r.oldestUnread = true
		}
	}
}

// awaitUnread prepares for a retry of a connection's last writes.
func (pr *Producer) awaitUnread(writes []*Write) {
	// A write that has come again is awaited as that later one.
	again := map[Place]bool{}
	for _, w := range writes {
		if r := at(w.retried, 0); r != nil {
			for _, c := range r.Copies {
				again[c.Place] = again[c.Place] || c.Place != w.placeOf(0) && c.Place.First < w.place.First
			}
		}
	}
	for i, w := range writes {
		// The clients that stamp a retry anew have few requests in flight.
		weakest := sameTimestamp
		if i >= len(writes)-unreadBatches {
			weakest = sameContent
		}
		w.noteTrouble()
		if delete(pr.trouble.byChecksum, w.checksum); !again[w.placeOf(0)] {
			w.doubtEquals(func(r *Record) bool { return r.failedOn.opened > w.connection.opened })
			w.awaitRecords(weakest)
		}
	}
	pr.trouble.lostConnection, pr.trouble.reset = true, true
}

// findEarlyRetries looks among what the cluster has read from later connections, before the end of that of unread.
func (pr *Producer) findEarlyRetries(unread []*Write) {
	ended := unread[0].connection
	later := slices.DeleteFunc(slices.Clone(pr.waiting), func(w *Write) bool {
		return !w.mayBeResent() || w.connection.opened <= ended.opened
	})
	kept := map[*Write]*answer{}
	for c := range pr.recogniser.answering {
		for i, a := range c.answers.ring {
			if a.producer == pr && c.opened > ended.opened {
				if w := a.write(c); w != nil {
					later, kept[w] = append(later, w), &c.answers.ring[i]
				}
			}
		}
	}
	slices.SortFunc(later, byOrder)
	var first *Write
	for _, w := range later {
		recognised := w.recogniseLate()
		if w.doubtEquals(func(r *Record) bool { return r.failedOn == ended }) || recognised {
			first = cmp.Or(first, w)
		}
		if a := kept[w]; a != nil {
			a.retried = w.retried
		}
	}
	// What was read from the two connections in turn is stored in no order of its producer's.
	for _, w := range unread {
		if first != nil && w.order > first.order {
			f := pr.finding(audit.Reordered, w.place.size(), crossedRetries)
			f.Offset, f.LastOffset, f.LeaderEpoch = w.place.First, w.place.End-1, w.place.Epoch
			pr.account.Doubt(f)
		}
	}
}

// doubtEquals doubts the write's records that are no known retry, and equal an awaited one that it suspects.
// A retry that was read before its first attempt is one of those.
func (w *Write) doubtEquals(suspects func(*Record) bool) (found bool) {
	pr, count := w.producer, 0
	for i, stored := range w.batch.StoredRecords() {
		for _, print := range w.fingerprints(i, stored) {
			if k := pr.kin[print]; k != nil && !w.isAttemptAt(i, k.first) && suspects(k.first) {
				w.mayRepeat(i, k.nextSuspect())
				count++
				break
			}
		}
	}
	if count > 0 {
		pr.account.Doubt(pr.finding(audit.Duplicated, count, crossedRetries))
	}
	return count > 0
}

// finding names no offsets.
func (pr *Producer) finding(kind audit.Kind, count int, cause string) audit.Finding {
	return audit.Finding{
		Kind: kind, Topic: pr.Topic, Partition: pr.Partition, Count: count, Offset: -1, LastOffset: -1,
		Client: pr.Client, Cause: cause,
	}
}
