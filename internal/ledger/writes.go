package ledger

import (
	"fmt"
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/trace"
)

// Sender is as near as a broker gets to telling one producer of a partition from another.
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
	retries
}

// failure counts the records that met one error, or with code.None no answer.
type failure struct {
	acks, code int16
	records    int
}

// promise is the terms on which records were written.
type promise struct {
	client           string
	acks             int16
	inSync, replicas int16
}

// Write is one attempt to write a batch to a partition.
type Write struct {
	producer *producer
	batch    *batch.Batch // nil if it is malformed
	count    int
	order    int64
	promise  promise

	// place is where it is stored. With repeat, an earlier batch was stored there instead.
	place      place
	repeat     bool
	mismatched spans[struct{}]
	// records follows those of its records that are or were in doubt, by position in the batch.
	records     []*record
	transaction *Transaction // nil if it is in none
	settled     bool
}

// place is a stretch of a partition.
type place struct {
	*Partition
	stretch
}

// Send notes a write that has left its client. b is nil for a malformed batch, which counts as one record.
func (l *Ledger) Send(from Sender, acks int16, b *batch.Batch) Write {
	w := Write{producer: l.producer(from), batch: b, count: 1, order: l.sent, promise: promise{client: from.Client, acks: acks}}
	if b != nil {
		w.count = int(b.Count())
	}
	l.sent += int64(w.count)
	if acks == 0 {
		l.acknowledged += w.count
		w.producer.unheard += w.count
	}
	w.recognise()
	return w
}

func (l *Ledger) producer(from Sender) *producer {
	pr := l.bySender[from]
	if pr == nil && l.full(len(l.producers), "the names of later producers, and their retries") {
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
	if w.settled {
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
	sent := w.batch.StoredRecords()
	for _, r := range stored[0].StoredRecords() {
		if digest(r) != digest(sent[r.Offset-first]) {
			w.mismatched.add(w.place.within(r.Offset, r.Offset+1), struct{}{})
		}
	}
}

func (w *Write) joinTransaction() {
	if w.batch.IsTransactional() {
		w.transaction = w.producer.ledger.OpenTransaction(w.batch.ProducerID())
	}
}

// Replicated notes the size of the ISR and the number of replicas that stand behind the write.
func (w *Write) Replicated(inSync, replicas int) {
	w.promise.inSync, w.promise.replicas = int16(inSync), int16(replicas)
}

// Acknowledge notes that the client takes the write for stored.
func (w *Write) Acknowledge() {
	p, l := w.place.Partition, w.producer.ledger
	if w.settled || p == nil {
		return
	}
	w.settled = true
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

func (p *Partition) acknowledge(s stretch, terms promise) {
	p.ledger.acknowledged += p.acknowledged.add(s, terms)
	if len(p.acknowledged) > maxSpans {
		p.ledger.drop("which client wrote the oldest records")
		p.acknowledged.blur(func(old promise) promise {
			old.client = ""
			return old
		})
		p.acknowledged.shrink(p, "the oldest acknowledged records, whose loss it would now miss")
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
		pr.unheard -= w.count
		return
	}
	w.noteUnacknowledged()
	w.doubt()
}

// Abandon notes that the client will get no answer. The write may still be stored afterwards.
func (w *Write) Abandon() { w.Fail(code.None) }

func (w *Write) noteUnacknowledged() {
	if p := w.place.Partition; p != nil && !w.repeat {
		p.unacknowledged.keep(p, w.place.stretch, promise{client: w.promise.client, acks: w.promise.acks}, "the oldest unacknowledged writes")
	}
}

func (pr *producer) judge(found []audit.Finding) []audit.Finding {
	add := func(acks int16, records int, cause string) {
		f := audit.Finding{Kind: audit.Refused, Topic: pr.Topic, Partition: pr.Partition, Count: records, Offset: -1, LastOffset: -1, Client: pr.Client, Acks: trace.Acks(acks), Cause: cause}
		if acks == 0 {
			f.Kind, f.SavedBy = audit.Lost, []string{"acks=1", "acks=all"}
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
