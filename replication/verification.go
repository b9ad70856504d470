package replication

import (
	"math"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
)

// Permit lets a producer open a transaction on a partition, once the coordinator has agreed. A
// marker that comes in between voids it, so that a late write cannot open one that nobody will end.
type Permit struct {
	epoch          int16
	lowestSequence int32
	ownEpoch       bool
}

// RequestPermit returns nil if the producer's transaction is already open here. ownEpoch says that
// each of its transactions has its own epoch.
func (l *Leader) RequestPermit(p batch.Producer, ownEpoch bool) (*Permit, *code.Error) {
	if err := l.checkEpoch(p.ID, p.Epoch); err != nil || l.isOpen(p.ID, p.Epoch) {
		return nil, err
	}
	permit := l.permits[p.ID]
	switch {
	case permit == nil:
		permit = &Permit{p.Epoch, p.Sequence, ownEpoch}
		if l.permits == nil {
			l.permits = map[int64]*Permit{}
		}
		l.permits[p.ID] = permit
	case p.Epoch > permit.epoch:
		permit.epoch, permit.lowestSequence = p.Epoch, p.Sequence
	case p.Epoch == permit.epoch:
		permit.lowestSequence = min(permit.lowestSequence, p.Sequence)
	}
	return permit, nil
}

func (l *Leader) isOpen(id int64, epoch int16) bool {
	ps := &l.log.producers
	return ps.isOpen(id) && ps.byID[id].epoch == epoch
}

func (l *Leader) checkEpoch(id int64, epoch int16) *code.Error {
	ps := &l.log.producers
	if p := ps.byID[id]; p != nil && epoch < p.epoch && !ps.forgetIfExpired(id, l.log.Expiry) {
		return p.staleEpoch(id, epoch)
	}
	return nil
}

// CheckPermit refuses a transactional write unless it continues an open transaction or comes with a
// permit that still holds. The permit may be nil.
func (l *Leader) CheckPermit(id int64, epoch int16, permit *Permit) *code.Error {
	if err := l.checkEpoch(id, epoch); err != nil || l.isOpen(id, epoch) {
		return err
	}
	if permit == nil || l.permits[id] != permit {
		return code.Errorf(code.InvalidTxnState,
			"the transaction of producer %d ended while its write was being verified", id)
	}
	return nil
}

// Repeats reports whether a batch is the retry of one that is stored.
func (l *Leader) Repeats(b *batch.Batch) bool {
	_, ok := l.log.producers.duplicateOf(b)
	return ok
}

// checkFirstSequence keeps a later batch from overtaking one that the coordinator turned back.
func (l *Leader) checkFirstSequence(b *batch.Batch) *code.Error {
	permit := l.permits[b.ProducerID()]
	if permit == nil {
		return nil
	}
	first := permit.lowestSequence
	p := l.log.producers.byID[b.ProducerID()]
	if permit.ownEpoch && !l.log.Kafka.AnyFirstSequence && (p == nil || len(p.recent) == 0) {
		first = min(first, 0)
	}
	if b.FirstSequence() > first {
		return code.Errorf(code.OutOfOrderSequenceNumber,
			"producer %d begins a transaction with sequence %d before %d is stored", b.ProducerID(), b.FirstSequence(),
			first)
	}
	return nil
}

// usePermit follows a stored transactional batch. A marker spares the permit of the transaction after it.
func (l *Leader) usePermit(b *batch.Batch) {
	permit := l.permits[b.ProducerID()]
	if permit != nil && (!b.IsControl() || !permit.ownEpoch || permit.epoch != b.ProducerEpoch()) {
		delete(l.permits, b.ProducerID())
	}
}

// CheckMarker refuses the marker of a fenced producer or coordinator. With ownEpoch, a marker has a
// later epoch than the records that it ends, so one that is late cannot end the next transaction.
func (l *Leader) CheckMarker(m batch.Marker, ownEpoch bool) (refusal int16) {
	switch p := l.log.producers.byID[m.ProducerID]; {
	case m.Epoch < -1:
		return code.InvalidProducerEpoch
	case p == nil:
	case m.Epoch < p.epoch || ownEpoch && m.Epoch < math.MaxInt16 && l.isOpen(m.ProducerID, m.Epoch):
		return code.InvalidProducerEpoch
	case m.CoordinatorEpoch < p.coordinatorEpoch:
		return code.TransactionCoordinatorFenced
	}
	return code.None
}
