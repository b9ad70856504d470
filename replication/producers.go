package replication

import (
	"maps"
	"math"
	"slices"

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
//
// Invariant: recent has at most rememberedBatches entries, and starts anew with each epoch.
type producer struct {
	epoch            int16
	recent           []rememberedBatch // of this epoch, oldest first
	coordinatorEpoch int32             // of its last marker
	// lastMillis is its last batch's timestamp, skew what puts that on the cluster's clock, and seenAt
	// when that batch was stored.
	lastMillis, skew int64
	seenAt           clock.Time
}

// producers is derived from the log alone, so it survives a failover exactly when the batches do.
type producers struct {
	producerState
	saved snapshot
}

type producerState struct {
	byID map[int64]*producer
	transactions
}

// Expiry tells whether a broker has forgotten a producer whose last batch has that timestamp and was
// stored at that instant. It is asked when it matters, so that expiry needs no timer.
type Expiry interface {
	ProducerExpired(lastMillis int64, seenAt clock.Time) bool
}

// forgetIfExpired drops the state of a producer that has been silent for too long.
func (ps *producers) forgetIfExpired(id int64, expiry Expiry) bool {
	p := ps.byID[id]
	if p == nil || expiry == nil || ps.isOpen(id) || !expiry.ProducerExpired(p.lastMillis+p.skew, p.seenAt) {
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

// checkOrder refuses a batch that does not continue its producer's sequence. An unknown producer,
// or one without an epoch, may start anywhere.
func (ps *producers) checkOrder(b *batch.Batch) *code.Error {
	p := ps.byID[b.ProducerID()]
	if p == nil {
		p = &producer{epoch: -1}
	}
	if b.ProducerID() >= 0 && b.ProducerEpoch() < p.epoch {
		return p.staleEpoch(b.ProducerID(), b.ProducerEpoch())
	}
	var want int32
	if n := len(p.recent); n > 0 && b.ProducerEpoch() == p.epoch {
		want = (p.recent[n-1].lastSequence + 1) & math.MaxInt32
	}
	if b.FirstSequence() != want && p.epoch != -1 {
		return code.Errorf(code.OutOfOrderSequenceNumber, "producer %d sent sequence %d where %d comes next",
			b.ProducerID(), b.FirstSequence(), want)
	}
	if !b.IsTransactional() && ps.isOpen(b.ProducerID()) {
		return code.Errorf(code.InvalidTxnState,
			"producer %d has a transaction open, and the batch is not transactional", b.ProducerID())
	}
	return nil
}

func (p *producer) staleEpoch(id int64, epoch int16) *code.Error {
	return code.Errorf(code.InvalidProducerEpoch, "producer %d writes in epoch %d, but the partition has seen epoch %d",
		id, epoch, p.epoch)
}

func (ps *producerState) record(b *batch.Batch, now clock.Time) {
	marker, isMarker := b.Marker()
	if b.ProducerID() < 0 || b.IsControl() && !isMarker {
		return
	}
	p := ps.byID[b.ProducerID()]
	if p == nil {
		if ps.byID == nil {
			ps.byID = map[int64]*producer{}
		}
		p = &producer{coordinatorEpoch: -1, recent: make([]rememberedBatch, 0, rememberedBatches)}
		ps.byID[b.ProducerID()] = p
	}
	if p.epoch != b.ProducerEpoch() {
		p.epoch, p.recent = b.ProducerEpoch(), p.recent[:0]
	}
	p.lastMillis, p.skew, p.seenAt = b.MaxTimestamp(), b.Skew.Milliseconds(), now
	if isMarker {
		p.coordinatorEpoch = marker.CoordinatorEpoch
		ps.end(marker, b.Base)
		return
	}
	if len(p.recent) == rememberedBatches {
		p.recent = append(p.recent[:0], p.recent[1:]...)
	}
	p.recent = append(p.recent, rememberedBatch{b.FirstSequence(), b.LastSequence(), b.Base, b.Last, b.MaxTimestamp()})
	if b.IsTransactional() {
		ps.join(b)
	}
}

// ProducerInfo is what a log remembers of a producer. A number that it does not know is -1.
type ProducerInfo struct {
	ID               int64
	Epoch            int16
	LastSequence     int32
	LastTimestamp    int64
	CoordinatorEpoch int32
	// TransactionStart is the first offset of its open transaction.
	TransactionStart int64
}

// Producers lists by id those that have not expired.
func (l *Log) Producers() (infos []ProducerInfo) {
	ps := &l.producers
	for _, id := range slices.Sorted(maps.Keys(ps.byID)) {
		if ps.forgetIfExpired(id, l.Expiry) {
			continue
		}
		p := ps.byID[id]
		info := ProducerInfo{
			ID: id, Epoch: p.epoch, LastSequence: -1, LastTimestamp: p.lastMillis, CoordinatorEpoch: p.coordinatorEpoch,
			TransactionStart: -1,
		}
		if n := len(p.recent); n > 0 {
			info.LastSequence = p.recent[n-1].lastSequence
		}
		if i := ps.indexOfOpen(id); i >= 0 {
			info.TransactionStart = ps.open[i].First
		}
		infos = append(infos, info)
	}
	return infos
}

func (ps *producers) keepLatestOnly() {
	for _, p := range ps.byID {
		p.recent = append(p.recent[:0], p.recent[max(0, len(p.recent)-1):]...)
	}
}
