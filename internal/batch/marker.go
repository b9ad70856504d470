package batch

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Marker ends a producer's transaction on one partition.
type Marker struct {
	ProducerID       int64
	Epoch            int16
	Commit           bool
	CoordinatorEpoch int32
}

// Build encodes the marker as a control batch.
func (m Marker) Build(millis int64) *Batch {
	key := kmsg.ControlRecordKey{Type: kmsg.ControlRecordKeyTypeAbort}
	if m.Commit {
		key.Type = kmsg.ControlRecordKeyTypeCommit
	}
	value := kmsg.EndTxnMarker{CoordinatorEpoch: m.CoordinatorEpoch}
	return Build(
		Options{Producer: &Producer{ID: m.ProducerID, Epoch: m.Epoch, Sequence: -1}, Transactional: true, Control: true},
		Record{Timestamp: millis, Key: key.AppendTo(nil), Value: value.AppendTo(nil)},
	)
}

// Marker decodes a stored control batch. It reports false for any other, and for one that
// compaction has emptied.
func (b *Batch) Marker() (Marker, bool) {
	if !b.IsControl() || b.Count() == 0 {
		return Marker{}, false
	}
	var key kmsg.ControlRecordKey
	var value kmsg.EndTxnMarker
	r := b.StoredRecords()[0]
	ok := key.ReadFrom(r.Key) == nil && value.ReadFrom(r.Value) == nil
	return Marker{ProducerID: b.ProducerID(), Epoch: b.ProducerEpoch(),
		Commit: key.Type == kmsg.ControlRecordKeyTypeCommit, CoordinatorEpoch: value.CoordinatorEpoch}, ok
}

// AbortedAmong tells of each batch of a log whether it holds records that a later marker in it aborts.
func AbortedAmong(log []*Batch) []bool {
	aborted := make([]bool, len(log))
	for i, outcome := range OutcomesAmong(log) {
		aborted[i] = outcome == Aborted
	}
	return aborted
}

// OutcomesAmong tells of each batch of a log what the next marker in it has made of its records.
func OutcomesAmong(log []*Batch) []Outcome {
	outcomes, next := make([]Outcome, len(log)), map[int64]Outcome{}
	for i, b := range slices.Backward(log) {
		switch marker, ok := b.Marker(); {
		case ok && marker.Commit:
			next[b.ProducerID()] = Committed
		case ok:
			next[b.ProducerID()] = Aborted
		case b.IsControl():
			next[b.ProducerID()] = Unknown
		case b.IsTransactional():
			if outcomes[i], ok = next[b.ProducerID()]; !ok {
				outcomes[i] = Open
			}
		}
	}
	return outcomes
}

// Outcome is how a transaction stands.
type Outcome int8

// The outcomes. Unknown is that of records which are in no transaction, or of which nothing is left.
const (
	Unknown Outcome = iota
	Open
	Committed
	Aborted
)
