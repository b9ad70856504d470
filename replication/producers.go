package replication

import (
	"math"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
)

// rememberedBatches is how far back a retry is recognised.
const rememberedBatches = 5

// Written is where a batch was stored.
type Written struct {
	Base, Last int64
	Timestamp  int64
	// Duplicate says that an earlier batch with the same sequence numbers is there, and this one was dropped.
	Duplicate bool
}

type rememberedBatch struct {
	firstSequence, lastSequence int32
	base, last, timestamp       int64
}

// producer is a log's memory of one producer id.
type producer struct {
	epoch  int16
	recent []rememberedBatch // of this epoch, oldest first
	// lastMillis is its last batch's timestamp on the cluster's clock, and seenAt when that batch was stored.
	lastMillis int64
	seenAt     clock.Time
}

// producers is derived from the log alone, so it survives a failover exactly when the batches do.
type producers struct {
	byID map[int64]*producer
}

// Expiry tells whether a broker has forgotten a producer whose last batch has that timestamp and was
// stored at that instant. It is asked when it matters, so that expiry needs no timer.
type Expiry interface {
	ProducerExpired(lastMillis int64, seenAt clock.Time) bool
}

// forgetIfExpired drops the state of a producer that has been silent for too long.
func (ps *producers) forgetIfExpired(id int64, expiry Expiry) bool {
	p := ps.byID[id]
	if expiry == nil || !expiry.ProducerExpired(p.lastMillis, p.seenAt) {
		return false
	}
	delete(ps.byID, id)
	return true
}

// duplicateOf finds the earlier copy of a retried batch. Like Kafka, it compares no payload.
func (ps *producers) duplicateOf(b *batch.Batch) (Written, bool) {
	if p := ps.byID[b.ProducerID()]; p != nil && p.epoch == b.ProducerEpoch() {
		for _, r := range p.recent {
			if r.firstSequence == b.FirstSequence() && r.lastSequence == b.LastSequence() {
				return Written{Base: r.base, Last: r.last, Timestamp: r.timestamp, Duplicate: true}, true
			}
		}
	}
	return Written{}, false
}

// checkOrder refuses a batch that does not continue its producer's sequence. An unknown producer
// may start anywhere.
func (ps *producers) checkOrder(b *batch.Batch) *code.Error {
	p := ps.byID[b.ProducerID()]
	if p == nil {
		return nil
	}
	if b.ProducerEpoch() < p.epoch {
		return code.Errorf(code.InvalidProducerEpoch, "producer %d writes in epoch %d, but the partition has seen epoch %d", b.ProducerID(), b.ProducerEpoch(), p.epoch)
	}
	var want int32
	if n := len(p.recent); n > 0 && b.ProducerEpoch() == p.epoch {
		want = (p.recent[n-1].lastSequence + 1) & math.MaxInt32
	}
	if b.FirstSequence() != want {
		return code.Errorf(code.OutOfOrderSequenceNumber, "producer %d sent sequence %d where %d comes next", b.ProducerID(), b.FirstSequence(), want)
	}
	return nil
}

func (ps *producers) record(b *batch.Batch, now clock.Time) {
	if b.ProducerID() < 0 {
		return
	}
	p := ps.byID[b.ProducerID()]
	if p == nil {
		if ps.byID == nil {
			ps.byID = map[int64]*producer{}
		}
		p = &producer{recent: make([]rememberedBatch, 0, rememberedBatches)}
		ps.byID[b.ProducerID()] = p
	}
	if p.epoch != b.ProducerEpoch() {
		p.epoch, p.recent = b.ProducerEpoch(), p.recent[:0]
	}
	if len(p.recent) == rememberedBatches {
		p.recent = append(p.recent[:0], p.recent[1:]...)
	}
	p.recent = append(p.recent, rememberedBatch{b.FirstSequence(), b.LastSequence(), b.Base, b.Last, b.MaxTimestamp()})
	p.lastMillis, p.seenAt = b.MaxTimestamp()+b.Skew.Milliseconds(), now
}

func (ps *producers) rebuild(batches []*batch.Batch) {
	clear(ps.byID)
	for _, b := range batches {
		ps.record(b, clock.LongAgo)
	}
}

func (ps *producers) keepLatestOnly() {
	for _, p := range ps.byID {
		p.recent = append(p.recent[:0], p.recent[max(0, len(p.recent)-1):]...)
	}
}
