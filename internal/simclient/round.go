package simclient

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

// round is the records of one poll, on their way from the input to the output.
type round struct {
	*life
	// member is who polled. Had the group moved on, a later generation would let a zombie commit.
	member   Membership
	from, to []Position
	header   kmsg.Header

	records, answered int
	failure           int16
}

func (l *life) poll() {
	c := l.consumer
	from := c.Positions()
	records := c.Poll(l.settings.Records)
	if len(records) == 0 {
		return
	}
	r := &round{life: l, member: Membership{c.settings.Group, c.group.memberID, c.group.generation}, from: from,
		to: c.Positions(), records: len(records)}
	l.round = r
	l.Fetched += len(records)
	var own []kmsg.Header
	if l.transactional() {
		r.header = l.intents.Begin()
		own = append(own, r.header)
	}
	for _, in := range records {
		l.producer.Send(Message{Topic: l.settings.Output, Partition: AnyPartition, Key: in.Key, Value: in.Value,
			Headers: slices.Concat(in.Headers, own), Done: r.delivered})
	}
}

func (r *round) delivered(d Delivery) {
	r.failure = cmp.Or(r.failure, d.Error)
	switch r.answered++; {
	case r.answered < r.records:
	case r.failure != code.None:
		r.then(r.abandon)(r.failure)
	default:
		r.after(r.settings.Interval, r.written)
	}
}

func (r *round) written() {
	if r.transactional() {
		r.producer.SendOffsets(r.member, r.to, r.then(r.decide))
	} else {
		r.decide(code.None)
	}
}

// decide comes when all is done but the commit, which is the worst moment for a crash.
func (r *round) decide(refusal int16) {
	if refusal != code.None {
		r.abandon(refusal)
		return
	}
	r.ready++
	due := func(every int) bool { return every > 0 && r.ready%every == 0 }
	switch {
	case due(r.settings.CrashEvery):
		r.note(0, "crashes, as it was told to")
		r.restart(true)
	case due(r.settings.AbortEvery):
		r.note(0, "aborts, as it was told to")
		r.abort()
	case r.transactional():
		r.intents.Commit(r.header)
		r.producer.EndTransaction(true, r.then(r.committed))
	default:
		r.consumer.Commit(r.to, r.then(r.committed))
	}
}

func (r *round) committed(refusal int16) {
	if refusal != code.None {
		r.startOver(refusal)
		return
	}
	r.Commits++
	r.Handled += r.records
	r.note(r.records, "has committed %d more of its input", r.records)
	r.progressed()
	r.round, r.rest = nil, backoff{}
	r.consumer.wake()
}

// abandon does not try to abort once it is fenced. The coordinator could take that for a repeat of
// the successor's abort, and answer with the successor's epoch.
func (r *round) abandon(refusal int16) {
	if refusal == code.InvalidProducerEpoch || refusal == code.ProducerFenced {
		r.startOver(refusal)
		return
	}
	r.obstacle = refusal
	r.note(0, "must read its input again after %s", code.Name(refusal))
	r.rest.fail(r.cluster.Now(), retryBackoff)
	if r.transactional() {
		r.abort()
	} else {
		r.rewind()
	}
}

func (r *round) abort() {
	r.producer.EndTransaction(false, r.then(func(refusal int16) {
		if refusal != code.None {
			r.startOver(refusal)
			return
		}
		r.Aborts++
		r.rewind()
	}))
}

func (r *round) rewind() {
	r.consumer.seek(r.from)
	r.round = nil
	r.consumer.wake()
}
