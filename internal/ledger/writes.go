package ledger

import (
	"fmt"
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/retries"
	"github.com/ksim/ksim/internal/trace"
)

// producer is the account of one Sender.
type producer struct {
	*retries.Producer
	ledger   *Ledger
	failures []failure
	// unheard counts the records sent with acks=0 that no broker has stored or refused.
	unheard int
	// unasked is the terms of its first write with acks=0, and the partition that it was for, if any.
	unasked struct {
		promise
		*Partition
	}
}

// failure counts the records that met one error, or with code.None no answer.
type failure struct {
	mishap
	records int
}

type mishap struct {
	acks, code int16
	// stored says that a leader has put them in its log, before or after that.
	stored bool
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
	attempt  retries.Write
	promise  promise

	// place is where it is stored. With repeat, an earlier batch was stored there instead.
	place       place
	mismatched  spans[struct{}]
	transaction *Transaction // nil if it is in none

	repeat, settled bool
	// failed says that its client has had the error refusal, or no answer.
	failed  bool
	refusal int16
}

// place is a stretch of a partition.
type place struct {
	*Partition
	stretch
}

// Attempt is a batch on its way.
type Attempt struct {
	retries.Sender
	retries.Attempt
	// Key is zero if there is no such partition.
	Key Key
}

// Send opens w, the account of a write that has left its client. w must not be moved afterwards.
func (l *Ledger) Send(w *Write, a Attempt) {
	pr := l.producer(a.Sender)
	*w = Write{producer: pr, promise: promise{client: a.Client, acks: a.Acks, failuresBefore: l.Failures.Count()}}
	pr.Send(&w.attempt, a.Attempt)
	if a.Acks == 0 {
		l.acknowledged += w.attempt.Count()
		pr.unheard += w.attempt.Count()
		if pr.unasked.Partition == nil && a.Key != (Key{}) {
			pr.unasked.promise, pr.unasked.Partition = w.promise, l.Partition(a.Key, a.Topic)
		}
	}
}

func (l *Ledger) producer(from retries.Sender) *producer {
	pr := l.bySender[from]
	if pr == nil && l.full(len(l.producers), "the names of later producers, and their retries", audit.Duplicated,
		audit.Reordered) {
		from = retries.Sender{}
		pr = l.bySender[from]
	}
	if pr == nil {
		pr = &producer{Producer: l.NewProducer(from, retryAccount{l}), ledger: l}
		l.producers = append(l.producers, pr)
		put(&l.bySender, from, pr)
	}
	return pr
}

// Stored notes that the batch is now the last in a leader's log.
func (w *Write) Stored(p *Partition) {
	b := w.attempt.Batch()
	w.putAt(place{p, stretch{b.LeaderEpoch(), b.Base, b.Last + 1}})
	w.joinTransaction()
	if suspect := w.attempt.Stored(w.place.forRetries(), w.transaction.outcome()); suspect {
		f := p.written(audit.Duplicated, w.place.stretch, w.promise)
		f.Cause = "a batch equals one that had succeeded next to a failure, and may be that one again or new records"
		p.ledger.settle(doubt(f))
	}
	if w.transaction.noteStored(share{place: w.place, promise: w.promise}); w.settled {
		w.noteUnacknowledged()
	}
}

// putAt also follows a write that is stored after its client has given it up.
func (w *Write) putAt(at place) {
	if w.failed {
		w.countFailure(-1)
		defer w.countFailure(1)
	}
	w.place = at
}

func (w *Write) countFailure(times int) {
	pr, met := w.producer, mishap{w.promise.acks, w.refusal, w.place.Partition != nil}
	i := slices.IndexFunc(pr.failures, func(f failure) bool { return f.mishap == met })
	if i < 0 {
		i, pr.failures = len(pr.failures), append(pr.failures, failure{mishap: met})
	}
	pr.failures[i].records += times * w.attempt.Count()
}

// Repeats notes that a leader took the batch for a retry of the one at these offsets of its log.
func (w *Write) Repeats(p *Partition, log Log, first, end int64) {
	w.repeat = true
	w.putAt(place{p, stretch{p.tipOf(log).epochAt(first), first, end}})
	if log.Outcome(w.attempt.Batch().ProducerID(), first) == batch.Open {
		w.joinTransaction()
	}
	w.attempt.Repeats(w.place.forRetries(), w.transaction.outcome())
	stored := log.From(first)
	if len(stored) == 0 || stored[0].Base >= end {
		if w.doubtRepeat(w.attempt.Count()); w.attempt.IsRetry() == retries.No {
			w.mismatched.add(w.place.stretch, struct{}{})
		}
		return
	}
	if stored[0].CRC() == w.attempt.Batch().CRC() {
		return
	}
	var sent []uint64
	for _, r := range w.attempt.Batch().StoredRecords() {
		sent = append(sent, batch.Digest(r))
	}
	// The offsets within an uncompressed batch are the client's word. They are needed only after compaction.
	kept := stored[0].StoredRecords()
	w.doubtRepeat(len(sent) - len(kept))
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

// doubtRepeat follows a repeat of which some records can no longer be compared with the first batch's.
func (w *Write) doubtRepeat(deleted int) {
	if deleted <= 0 || w.attempt.IsRetry() != retries.Perhaps {
		return
	}
	f := w.place.written(audit.Lost, w.place.stretch, w.promise)
	f.Count, f.Cause = deleted, "a batch was taken for a repeat of one that had succeeded and is deleted by now, "+
		"so its records may be others"
	w.producer.ledger.settle(doubt(f))
}

func (w *Write) joinTransaction() {
	if b := w.attempt.Batch(); b.IsTransactional() {
		w.transaction = w.producer.ledger.TransactionOf(max(-1, b.ProducerID()), b.ProducerEpoch(), w.attempt.Order())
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
	w.settled = true
	w.attempt.Acknowledge()
	if w.promise.acks == 0 {
		l.acknowledged -= w.attempt.Count()
		w.producer.unheard -= w.attempt.Count()
	}
	w.transaction.add(share{place: w.place, promise: w.promise})
	if len(w.mismatched) == 0 {
		p.acknowledge(w.place.stretch, w.promise)
		return
	}
	for _, s := range w.mismatched.missing(w.place.stretch) {
		p.acknowledge(s, w.promise)
	}
	b := w.attempt.Batch()
	for _, s := range w.mismatched {
		f := p.written(audit.Mismatched, s.stretch, w.promise)
		f.Cause = fmt.Sprintf("producer %d used sequence %d of its epoch %d again for other records, so the leader acknowledged them without storing them",
			b.ProducerID(), b.FirstSequence(), b.ProducerEpoch())
		l.acknowledged += f.Count
		l.settle(f)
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
	w.settled, w.failed, w.refusal = true, true, refusal
	w.countFailure(1)
	if w.promise.acks == 0 {
		w.producer.unheard -= w.attempt.Count()
		return
	}
	w.noteUnacknowledged()
	w.attempt.Fail(refusal != code.None)
}

// Abandon notes that the client will get no answer. The write may still be stored afterwards.
func (w *Write) Abandon() { w.Fail(code.None) }

// Feign notes that the client takes the write for stored, on the word of someone who has stored nothing.
func (w *Write) Feign() {
	if pr := w.producer; !w.settled {
		f := audit.Finding{Kind: audit.Lost, Topic: pr.Topic, Partition: pr.Partition, Count: w.attempt.Count(), Offset: -1,
			LastOffset: -1, Client: pr.Client, Acks: trace.Acks(w.promise.acks)}
		f.Cause = "a hook answered in the broker's place"
		w.Withdraw()
		pr.ledger.acknowledged += w.attempt.Count()
		pr.ledger.settle(f)
	}
}

// Withdraw closes the account of a write whose place another has taken on the way.
func (w *Write) Withdraw() {
	if !w.settled && w.promise.acks == 0 {
		w.producer.ledger.acknowledged -= w.attempt.Count()
		w.producer.unheard -= w.attempt.Count()
	}
	w.settled = true
	w.attempt.Withdraw()
}

// IsClosed reports whether nothing refers to the write any more, so that its memory can be another's.
func (w *Write) IsClosed() bool { return w.attempt.IsForgotten() }

// Fits reports whether a batch can go on in the write's place. A nil one is malformed.
func (w *Write) Fits(b *batch.Batch) bool { return w.attempt.Fits(b) }

// Carry gives the write the batch that goes on in its place.
func (w *Write) Carry(b *batch.Batch) { w.attempt.Carry(b) }

// ExpectWholeRetry notes that another partition of the write's request has failed.
func (w *Write) ExpectWholeRetry() { w.attempt.ExpectWholeRetry() }

func (w *Write) noteUnacknowledged() {
	if p := w.place.Partition; p != nil && !w.repeat {
		p.unacknowledged.keep(p, w.place.stretch, promise{client: w.promise.client, acks: w.promise.acks},
			"the oldest unacknowledged writes", audit.Truncated)
	}
}

// underway counts each producer's unheard records that may still be stored.
func (l *Ledger) underway() (records map[*producer]int) {
	if !slices.ContainsFunc(l.producers, func(pr *producer) bool { return pr.unheard > 0 }) {
		return nil
	}
	records = map[*producer]int{}
	for _, w := range l.Cluster.Underway() {
		if w.promise.acks == 0 && !w.settled {
			records[w.producer] += w.attempt.Count()
		}
	}
	return records
}

func (pr *producer) judge(found []audit.Finding, underway int) []audit.Finding {
	add := func(acks int16, records int, cause string) {
		f := audit.Finding{Kind: audit.Refused, Topic: pr.Topic, Partition: pr.Partition, Count: records, Offset: -1,
			LastOffset: -1, Client: pr.Client, Acks: trace.Acks(acks), Cause: cause}
		if acks == 0 {
			f.Kind, f.SavedBy = audit.Lost, []string{"acks=all"}
			if p := pr.unasked.Partition; p != nil {
				f.SavedBy = p.remedies(pr.unasked.promise)
			}
		}
		found = append(found, f)
	}
	if pr.unheard > underway {
		add(0, pr.unheard-underway, "the request was sent, but no broker has handled it")
	}
	if underway > 0 {
		f := audit.Finding{Kind: audit.Lost, Topic: pr.Topic, Partition: pr.Partition, Count: underway, Offset: -1}
		f.Cause = "records that were sent with acks=0 are still on their way to the log; " +
			"end what holds them up, and settle"
		found = append(found, doubt(f))
	}
	for _, f := range pr.failures {
		if f.records > 0 {
			add(f.acks, f.records, f.cause())
		}
	}
	return found
}

// cause ends with the error's name, where the timeline looks for it.
func (m mishap) cause() string {
	switch {
	case m.code == code.None && m.stored:
		return "the write was stored, but no answer reached the client"
	case m.code == code.None:
		return "the write was not stored, and no answer reached the client"
	case m.stored:
		return "the write was stored, but the answer was " + code.Name(m.code)
	}
	return "the write was not stored, and the broker's verdict was " + code.Name(m.code)
}
