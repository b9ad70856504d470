package ledger

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/trace"
)

// Sender is the producers of a partition that go by one name. Only among their writes are retries sought.
type Sender struct {
	Topic        string
	Partition    int32
	Client, Host string
}

// producer is the account of one Sender.
type producer struct {
	Sender
	ledger   *Ledger
	failures []failure
	// unheard counts the records sent with acks=0 that no broker has stored or refused.
	unheard int
	// unasked is the terms of its first write with acks=0, and the partition that it was for, if any.
	unasked struct {
		promise
		*Partition
	}
	retries
	runs     []run
	runsLeft int // by the last trimming
}

// failure counts the records that met one error, or with code.None no answer.
type failure struct {
	acks, code int16
	records    int
}

// promise is the terms on which records were written.
type promise struct {
	client         string
	acks, replicas int16
	// failuresBefore is how many failures of brokers were over when they were sent.
	failuresBefore int32
}

// Write is one attempt to write a batch to a partition.
type Write struct {
	producer *producer
	batch    *batch.Batch // nil if it is malformed
	count    int
	order    int64
	promise  promise
	// checksum is the batch's as it was sent, before a leader rewrote anything.
	checksum uint32
	author
	parcel *Parcel // nil unless its producer is simulated
	// overtakers were sent on other connections while it had no answer. If it fails, they may be its retry.
	overtakers []*Write

	// place is where it is stored. With repeat, an earlier batch was stored there instead.
	place      place
	repeat     bool
	mismatched spans[struct{}]
	// By position in the batch, retried holds the earlier records that it is another attempt at, and
	// own the accounts that were opened for its own.
	retried, own []*record
	transaction  *Transaction // nil if it is in none

	// suspect says that it may be a successful batch come again.
	suspect, settled, acknowledged bool
}

// place is a stretch of a partition.
type place struct {
	*Partition
	stretch
}

// Attempt is a batch on its way.
type Attempt struct {
	Sender
	// Key is zero if there is no such partition.
	Key        Key
	Connection *Connection
	Acks       int16
	// Origin and Parcel are nil unless the producer is simulated.
	Origin *Origin
	Parcel *Parcel
	// Batch is nil if it is malformed. It then counts as one record.
	Batch *batch.Batch
}

// Send opens w, the account of a write that has left its client. w must not be moved afterwards.
func (l *Ledger) Send(w *Write, a Attempt) {
	pr := l.producer(a.Sender)
	*w = Write{
		producer: pr, batch: a.Batch, count: 1, author: author{a.Origin, -1, a.Connection}, parcel: a.Parcel,
		promise: promise{client: a.Client, acks: a.Acks, failuresBefore: l.Failures.Count()},
	}
	if a.Batch != nil {
		w.count, w.checksum, w.producerID = int(a.Batch.Count()), a.Batch.CRC(), max(-1, a.Batch.ProducerID())
	}
	w.order = l.Order(a.Connection, w.count)
	if a.Acks == 0 {
		l.acknowledged += w.count
		pr.unheard += w.count
		if pr.unasked.Partition == nil && a.Key != (Key{}) {
			pr.unasked.promise, pr.unasked.Partition = w.promise, l.Partition(a.Key, a.Topic)
		}
	}
	w.noteSent()
}

func (l *Ledger) producer(from Sender) *producer {
	pr := l.bySender[from]
	if pr == nil && l.full(len(l.producers), "the names of later producers, and their retries", audit.Duplicated, audit.Reordered) {
		from = Sender{}
		pr = l.bySender[from]
	}
	if pr == nil {
		pr = &producer{Sender: from, ledger: l}
		l.producers = append(l.producers, pr)
		put(&l.bySender, from, pr)
	}
	return pr
}

// Stored notes that the batch is now the last in a leader's log.
func (w *Write) Stored(p *Partition) {
	w.place = place{p, stretch{w.batch.LeaderEpoch(), w.batch.Base, w.batch.Last + 1}}
	w.joinTransaction()
	w.noteCopies()
	if w.suspect {
		w.doubtSuspect()
	}
	if w.transaction.noteStored(share{place: w.place, promise: w.promise}); w.settled {
		w.noteUnacknowledged()
	}
}

// Repeats notes that a leader took the batch for a retry of the one at these offsets of its log.
func (w *Write) Repeats(p *Partition, log Log, first, end int64) {
	w.place, w.repeat = place{p, stretch{p.tipOf(log).epochAt(first), first, end}}, true
	if log.Outcome(w.batch.ProducerID(), first) == batch.Open {
		w.joinTransaction()
	}
	stored := log.From(first)
	if len(stored) == 0 || stored[0].Base >= end || stored[0].CRC() == w.batch.CRC() {
		return
	}
	var sent []uint64
	for _, r := range w.batch.StoredRecords() {
		sent = append(sent, batch.Digest(r))
	}
	// The offsets within an uncompressed batch are the client's word. They are needed only after compaction.
	kept := stored[0].StoredRecords()
	for i, r := range kept {
		offset, same := first+int64(i), i < len(sent) && batch.Digest(r) == sent[i]
		if len(kept) != len(sent) {
			offset, same = r.Offset, slices.Contains(sent, batch.Digest(r))
		}
		if !same {
			w.mismatched.add(w.place.within(offset, offset+1), struct{}{})
		}
	}
}

func (w *Write) joinTransaction() {
	if w.batch.IsTransactional() {
		w.transaction = w.producer.ledger.TransactionOf(w.producerID, w.batch.ProducerEpoch(), w.order)
	}
}

// Replicated notes the number of replicas that stand behind the write.
func (w *Write) Replicated(replicas int) { w.promise.replicas = int16(replicas) }

// Acknowledge notes that the client takes the write for stored.
func (w *Write) Acknowledge() {
	p, l := w.place.Partition, w.producer.ledger
	if w.settled || p == nil {
		return
	}
	w.settled, w.acknowledged = true, true
	w.stopWaiting()
	if !w.repeat {
		for _, r := range w.retried {
			if r != nil {
				r.countAcknowledgement(l, 1)
			}
		}
	}
	w.expectResend()
	w.recall()
	w.noteAnswer()
	w.letGo()
	if w.promise.acks == 0 {
		l.acknowledged -= w.count
		w.producer.unheard -= w.count
	}
	w.transaction.add(share{place: w.place, promise: w.promise})
	if len(w.mismatched) == 0 {
		p.acknowledge(w.place.stretch, w.promise)
		return
	}
	for _, s := range w.mismatched.missing(w.place.stretch) {
		p.acknowledge(s, w.promise)
	}
	for _, s := range w.mismatched {
		f := p.written(audit.Mismatched, s.stretch, w.promise)
		f.Cause = fmt.Sprintf("producer %d used sequence %d of its epoch %d again for other records, so the leader acknowledged them without storing them",
			w.batch.ProducerID(), w.batch.FirstSequence(), w.batch.ProducerEpoch())
		l.acknowledged += f.Count
		l.settle(f)
	}
}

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

func (p *Partition) acknowledge(s stretch, terms promise) {
	p.ledger.acknowledged += p.acknowledged.add(s, terms)
	if len(p.acknowledged) > maxSpans {
		p.ledger.drop("which client wrote the oldest records")
		p.acknowledged.blur(func(old promise) promise {
			old.client, old.failuresBefore = "", 0
			return old
		})
		p.acknowledged.shrink(p, "the oldest acknowledged records, whose loss it would now miss", audit.Lost)
	}
}

// Fail notes that the write met an error. With acks=0 that is a loss; otherwise the client knows.
func (w *Write) Fail(refusal int16) {
	if w.settled {
		return
	}
	w.settled = true
	pr := w.producer
	i := slices.IndexFunc(pr.failures, func(f failure) bool { return f.acks == w.promise.acks && f.code == refusal })
	if i < 0 {
		i, pr.failures = len(pr.failures), append(pr.failures, failure{acks: w.promise.acks, code: refusal})
	}
	pr.failures[i].records += w.count
	if w.promise.acks == 0 {
		w.producer.unheard -= w.count
		return
	}
	w.noteUnacknowledged()
	w.expectRetry()
	if refusal == code.None {
		w.expectUnread()
	}
	w.stopWaiting()
}

// Abandon notes that the client will get no answer. The write may still be stored afterwards.
func (w *Write) Abandon() { w.Fail(code.None) }

// Feign notes that the client takes the write for stored, on the word of someone who has stored nothing.
func (w *Write) Feign() {
	if pr := w.producer; !w.settled {
		f := audit.Finding{Kind: audit.Lost, Topic: pr.Topic, Partition: pr.Partition, Count: w.count, Offset: -1, LastOffset: -1, Client: pr.Client, Acks: trace.Acks(w.promise.acks)}
		f.Cause = "a hook answered in the broker's place"
		w.Withdraw()
		pr.ledger.acknowledged += w.count
		pr.ledger.settle(f)
	}
}

// Withdraw closes the account of a write whose place another has taken on the way.
func (w *Write) Withdraw() {
	if !w.settled && w.promise.acks == 0 {
		w.producer.ledger.acknowledged -= w.count
		w.producer.unheard -= w.count
	}
	w.settled = true
	w.stopWaiting()
}

// Fits reports whether a batch can go on in the write's place. A nil one is malformed.
func (w *Write) Fits(b *batch.Batch) bool {
	return b == nil || w.batch != nil && int(b.Count()) == w.count && max(-1, b.ProducerID()) == w.producerID
}

// Carry gives the write the batch that goes on in its place.
func (w *Write) Carry(b *batch.Batch) { w.batch = cmp.Or(b, w.batch) }

func (w *Write) noteUnacknowledged() {
	if p := w.place.Partition; p != nil && !w.repeat {
		p.unacknowledged.keep(p, w.place.stretch, promise{client: w.promise.client, acks: w.promise.acks}, "the oldest unacknowledged writes", audit.Truncated)
	}
}

func (pr *producer) judge(found []audit.Finding) []audit.Finding {
	add := func(acks int16, records int, cause string) {
		f := audit.Finding{Kind: audit.Refused, Topic: pr.Topic, Partition: pr.Partition, Count: records, Offset: -1, LastOffset: -1, Client: pr.Client, Acks: trace.Acks(acks), Cause: cause}
		if acks == 0 {
			f.Kind, f.SavedBy = audit.Lost, []string{"acks=all"}
			if p := pr.unasked.Partition; p != nil {
				f.SavedBy = p.remedies(pr.unasked.promise)
			}
		}
		found = append(found, f)
	}
	if pr.unheard > 0 {
		add(0, pr.unheard, "the request was sent, but no broker has handled it")
	}
	for _, f := range pr.failures {
		if f.code == code.None {
			add(f.acks, f.records, "no answer reached the client")
		} else {
			add(f.acks, f.records, "the broker's verdict was "+code.Name(f.code))
		}
	}
	return found
}
