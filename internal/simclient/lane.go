package simclient

import (
	"cmp"
	"math"
	"slices"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
)

const (
	batchSize = 16384
	// recordOverhead is about what a record takes in a batch beyond its key and value.
	recordOverhead = 10
)

// lane is a producer's unfinished batches for one partition, oldest first.
type lane struct {
	producer  *Producer
	topic     *topic
	partition int32
	parcels   []*parcel
	inFlight  int
	// obstacle is why the lane last could not send.
	obstacle int16

	// next numbers the next batch of an idempotent producer.
	next batch.Producer
	// broken says that the numbers may have a gap, so that new batches need a new epoch.
	broken bool
	// renumber says that the broker has refused the oldest batch's number, and so will all after it.
	renumber bool
}

// parcel is a batch on the producer's side.
type parcel struct {
	account  core.Parcel
	lane     *lane
	records  []batch.Record
	done     []func(Delivery)
	ordinals []int
	size     int
	deadline clock.Time

	number             *batch.Producer
	attempts           int
	inFlight, finished bool
	lastError          int16
	retry              backoff
	// witnessed takes the answer to the attempt that is in flight.
	witnessed func(refusal int16)
	// room saves allocations for a parcel of one record.
	room struct {
		records  [1]batch.Record
		done     [1]func(Delivery)
		ordinals [1]int
	}
}

func (l *lane) add(m accepted) {
	p := l.producer
	size := len(m.Key) + len(m.Value) + recordOverhead
	if n := len(l.parcels); n == 0 || l.parcels[n-1].attempts > 0 || l.parcels[n-1].size+size > batchSize {
		b := &parcel{lane: l, deadline: m.at + p.settings.Timeout}
		b.records, b.done, b.ordinals = b.room.records[:0], b.room.done[:0], b.room.ordinals[:0]
		l.parcels = append(l.parcels, b)
	}
	last := l.parcels[len(l.parcels)-1]
	timestamp := p.cluster.Date().Add(m.at - p.now()).UnixMilli()
	last.records = append(last.records, batch.Record{Timestamp: timestamp, Key: m.Key, Value: m.Value, Headers: m.Headers})
	last.done, last.ordinals, last.size = append(last.done, m.Done), append(last.ordinals, m.ordinal), last.size+size
}

// expire fails the batches whose time is up, even those that a broker may still write.
func (l *lane) expire() {
	for len(l.parcels) > 0 && l.producer.reached(l.parcels[0].deadline) {
		oldest := l.parcels[0]
		if oldest.inFlight {
			oldest.lastError = code.RequestTimedOut
		}
		oldest.finish(cmp.Or(oldest.lastError, l.obstacle, code.RequestTimedOut), -1)
	}
}

// ready returns the batch that can be sent now and where to, or nil.
func (l *lane) ready() (*parcel, *link) {
	p := l.producer
	i := slices.IndexFunc(l.parcels, func(parcel *parcel) bool { return !parcel.inFlight })
	if i < 0 || p.settings.InFlight == 1 && l.inFlight > 0 || !p.reached(l.parcels[i].retry.until) {
		return nil, nil
	}
	var to *link
	if to, l.obstacle = p.leaderLink(l.topic, l.partition); to == nil {
		return nil, nil
	}
	if p.settings.Idempotent && !l.inOrder(l.parcels[i]) || len(to.calls) >= p.settings.InFlight {
		return nil, nil
	}
	return l.parcels[i], to
}

// inOrder reports whether an idempotent producer may send a batch now, and begins a new epoch if
// that is what it takes.
func (l *lane) inOrder(next *parcel) bool {
	p := l.producer
	if l.inFlight > 0 && (l.renumber || next.attempts > 0) {
		return false
	}
	if p.transactor != nil {
		return p.transactor.admits(l)
	}
	if l.renumber {
		for _, parcel := range l.parcels {
			parcel.number = nil
		}
		l.renumber, l.broken = false, true
	}
	if !l.broken || next.number != nil {
		return true
	}
	if l.inFlight > 0 {
		return false
	}
	if l.next.ID == p.identity.ID && l.next.Sequence > 0 {
		if p.identity.Epoch++; p.identity.Epoch == math.MaxInt16 {
			p.identity.ID = -1
		}
	}
	if !p.identified() {
		l.obstacle = p.identityFail
		return false
	}
	l.next, l.broken = p.identity, false
	return true
}

// depart returns the bytes of one more attempt.
func (b *parcel) depart() []byte {
	l := b.lane
	if l.producer.settings.Idempotent && b.number == nil {
		b.number = new(l.next)
		l.next.Sequence += int32(len(b.records))
	}
	b.attempts++
	b.inFlight = true
	l.inFlight++
	wire := batch.Build(batch.Options{Producer: b.number, Transactional: l.producer.transactor != nil}, b.records...).Bytes
	b.witnessed = l.producer.witness.Ships(l.topic.name, l.partition, b.ordinals, wire)
	return wire
}

func (b *parcel) answered(refusal int16, offset int64) {
	l, p := b.lane, b.lane.producer
	b.witnessed(refusal)
	b.inFlight, b.lastError = false, refusal
	l.inFlight--
	misnumbered := b.number != nil && (refusal == code.OutOfOrderSequenceNumber || refusal == code.UnknownProducerID)
	p.stale = p.stale || meansStaleMetadata(refusal)
	switch {
	case b.finished:
	case refusal == code.None:
		b.finish(code.None, offset)
	case refusal == code.DuplicateSequenceNumber:
		b.finish(code.None, -1)
	case b.attempts > p.settings.Retries || !misnumbered && !retriable(refusal):
		b.finish(refusal, -1)
	case misnumbered && b == l.parcels[0] && p.transactor != nil: // a new epoch would end the transaction
		b.finish(refusal, -1)
	default:
		l.renumber = l.renumber || misnumbered && b == l.parcels[0]
		b.retry.fail(p.now(), retryBackoff)
	}
}

func (b *parcel) finish(refusal int16, base int64) {
	l := b.lane
	b.finished = true
	l.broken = l.broken || refusal != code.None && b.number != nil
	if t := l.producer.transactor; t != nil && refusal != code.None {
		t.doom = cmp.Or(t.doom, refusal)
		t.wake()
	}
	l.parcels = slices.DeleteFunc(l.parcels, func(other *parcel) bool { return other == b })
	for i, done := range b.done {
		d := Delivery{Error: refusal, Partition: l.partition, Offset: -1, Retries: max(0, b.attempts-1)}
		if base >= 0 {
			d.Offset = base + int64(i)
		}
		done(d)
	}
}

func meansStaleMetadata(refusal int16) bool {
	switch refusal {
	case code.NotLeaderOrFollower, code.LeaderNotAvailable, code.UnknownTopicOrPartition, code.UnknownTopicID,
		code.FencedLeaderEpoch, code.KafkaStorageError, code.ReplicaNotAvailable:
		return true
	}
	return false
}
