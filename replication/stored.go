package replication

import (
	"errors"
	"maps"
	"slices"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/release"
)

// Stored returns a copy of the log as a clean stop would leave it, except that it still recognises each producer's
// latest retries. The two share their batches, and change independently.
func (l *Log) Stored() *Log {
	own := *l
	own.Config, own.Expiry = nil, nil
	own.batches, own.epochs, own.segments = slices.Clip(l.batches), slices.Clone(l.epochs), slices.Clone(l.segments)
	for i := range own.segments {
		own.segments[i].index = slices.Clip(own.segments[i].index)
	}
	own.producers = producers{l.producers.clone(), snapshot{l.producers.saved.clone(), l.producers.saved.end}}
	own.Flush()
	own.SaveHighWatermark()
	own.SaveStart()
	return &own
}

// Reopen returns a copy of a stored log for a cluster whose time begins at the date origin.
func (l *Log) Reopen(origin int64, kafka release.Behaviour) *Log {
	own := l.Stored()
	own.Origin, own.Kafka, own.disk.dirtySince = origin, kafka, 0
	for _, p := range own.producers.byID {
		p.seenAt = 0
	}
	return own
}

// Layout is what a log keeps beside its batches, as of the moment when it ended at End. It is a part of the format
// of saved state, so its names in JSON and their meanings are promised. Dates are in milliseconds.
type Layout struct {
	Start            int64           `json:"start"`
	End              int64           `json:"end"`
	EpochBeforeStart int32           `json:"epoch_before_start"`
	CleanedUpTo      int64           `json:"cleaned_up_to"`
	Epochs           []EpochStart    `json:"epochs"`
	Segments         []SegmentLayout `json:"segments"`
	// The rest stands for the batches below ProducersUpTo, which may be deleted or compacted.
	ProducersUpTo int64               `json:"producers_up_to"`
	Producers     []ProducerLayout    `json:"producers,omitempty"`
	Transactions  []TransactionLayout `json:"transactions,omitempty"`
}

// EpochStart is a leader epoch and its first offset.
type EpochStart struct {
	Epoch int32 `json:"epoch"`
	Start int64 `json:"start"`
}

// SegmentLayout describes a segment.
type SegmentLayout struct {
	Base            int64 `json:"base"`
	Bytes           int64 `json:"bytes"`
	FirstTimestamp  int64 `json:"first_timestamp"`
	LatestTimestamp int64 `json:"latest_timestamp"`
	Created         int64 `json:"created"`
	Modified        int64 `json:"modified"`
}

// ProducerLayout describes a producer.
type ProducerLayout struct {
	ID               int64         `json:"id"`
	Epoch            int16         `json:"epoch"`
	CoordinatorEpoch int32         `json:"coordinator_epoch"`
	LastTimestamp    int64         `json:"last_timestamp"`
	SkewMillis       int64         `json:"skew_ms"`
	Recent           []BatchLayout `json:"recent"`
}

// BatchLayout describes one of a producer's latest batches.
type BatchLayout struct {
	FirstSequence int32 `json:"first_sequence"`
	LastSequence  int32 `json:"last_sequence"`
	FirstOffset   int64 `json:"first_offset"`
	LastOffset    int64 `json:"last_offset"`
	Timestamp     int64 `json:"timestamp"`
}

// TransactionLayout describes a transaction. One that is open has the marker -1.
type TransactionLayout struct {
	ProducerID  int64 `json:"producer_id"`
	FirstOffset int64 `json:"first_offset"`
	Marker      int64 `json:"marker"`
	Aborted     bool  `json:"aborted,omitempty"`
	OldestOpen  int64 `json:"oldest_open,omitempty"`
}

// Epochs returns where each leader epoch starts.
func (l *Log) Epochs() []EpochStart {
	epochs := make([]EpochStart, len(l.epochs))
	for i, e := range l.epochs {
		epochs[i] = EpochStart{e.epoch, e.start}
	}
	return epochs
}

// Layout describes the stored form of the log.
func (l *Log) Layout() Layout {
	l = l.Stored()
	saved := &l.producers.saved
	layout := Layout{
		Start: l.start, End: l.end, EpochBeforeStart: l.epochBeforeStart, CleanedUpTo: l.cleaned, Epochs: l.Epochs(),
		ProducersUpTo: saved.end,
	}
	for _, s := range l.segments {
		layout.Segments = append(layout.Segments, SegmentLayout{s.base, s.size, s.first, s.latest, s.created, s.modified})
	}
	for _, id := range slices.Sorted(maps.Keys(saved.byID)) {
		p := saved.byID[id]
		own := ProducerLayout{id, p.epoch, p.coordinatorEpoch, p.lastMillis, p.skew, nil}
		for _, r := range p.recent {
			own.Recent = append(own.Recent, BatchLayout{r.firstSequence, r.lastSequence, r.base, r.last, r.timestamp})
		}
		layout.Producers = append(layout.Producers, own)
	}
	for _, t := range saved.ended {
		layout.Transactions = append(layout.Transactions,
			TransactionLayout{t.ProducerID, t.First, t.marker, t.aborted, t.oldestOpen})
	}
	for _, t := range saved.open {
		layout.Transactions = append(layout.Transactions,
			TransactionLayout{ProducerID: t.ProducerID, FirstOffset: t.First, Marker: -1})
	}
	return layout
}

// Outline tells cheaply whether a layout is out of date. It is not, as long as the outline stays the same and batches
// are only appended.
type Outline struct {
	start, cleaned, producersUpTo, activeBase int64
	segments, epochs                          int
	latestEpoch                               epochStart
}

// Outline returns the log's.
func (l *Log) Outline() Outline {
	o := Outline{
		start: l.start, cleaned: l.cleaned, producersUpTo: l.producers.saved.end,
		segments: len(l.segments), epochs: len(l.epochs),
	}
	if o.segments > 0 {
		o.activeBase = l.active().base
	}
	if o.epochs > 0 {
		o.latestEpoch = l.epochs[o.epochs-1]
	}
	return o
}

// Marks are what appends and commits change of a log, beside its batches.
type Marks struct {
	End, HighWatermark int64
	// Modified is the date of the active segment's latest append.
	Modified int64
}

// Marks returns the log's.
func (l *Log) Marks() Marks {
	m := Marks{End: l.end, HighWatermark: l.highWatermark}
	if len(l.segments) > 0 {
		m.Modified = l.active().modified
	}
	return m
}

// Assemble makes a stored log from a layout, and from the marks and batches of that moment or a later one.
func Assemble(layout Layout, marks Marks, batches []*batch.Batch) (*Log, error) {
	l := &Log{
		batches: batches, start: layout.Start, highWatermark: marks.HighWatermark, end: marks.End,
		epochBeforeStart: layout.EpochBeforeStart, cleaned: layout.CleanedUpTo,
	}
	if err := l.checkAssembled(layout); err != nil {
		return nil, err
	}
	for _, e := range layout.Epochs {
		l.epochs = append(l.epochs, epochStart{e.Epoch, e.Start})
	}
	for i, s := range layout.Segments {
		own, end := segment{base: s.Base, created: s.Created, modified: s.Modified}, layout.End
		if i+1 < len(layout.Segments) {
			end = layout.Segments[i+1].Base
		}
		own.refill(batches[l.search(s.Base):l.search(end)])
		own.size, own.first, own.latest = s.Bytes, s.FirstTimestamp, s.LatestTimestamp // with its deleted batches
		l.segments = append(l.segments, own)
	}
	for _, b := range batches[l.search(layout.End):] {
		l.active().add(b)
	}
	if len(l.segments) > 0 {
		l.active().modified = marks.Modified
	}
	l.producers.saved = layout.snapshot()
	l.producers.rebuild(batches)
	return l.Stored(), nil
}

func (l *Log) checkAssembled(layout Layout) error {
	if l.start < 0 || l.start > l.highWatermark || l.highWatermark > l.end || layout.End > l.end {
		return errors.New("its start, high watermark and end are out of order")
	}
	last := int64(-1)
	for _, b := range l.batches {
		if b.Last <= last || b.Last >= l.end {
			return errors.New("its batches are out of order")
		}
		last = b.Last
	}
	base := int64(-1)
	for _, s := range layout.Segments {
		if s.Base < base || s.Base > layout.End {
			return errors.New("its segments are out of order")
		}
		base = s.Base
	}
	if len(l.batches) > 0 && len(layout.Segments) == 0 {
		return errors.New("it has batches and no segment")
	}
	return nil
}

func (layout *Layout) snapshot() snapshot {
	s := snapshot{producerState{byID: map[int64]*producer{}}, layout.ProducersUpTo}
	for _, p := range layout.Producers {
		own := &producer{
			epoch: p.Epoch, coordinatorEpoch: p.CoordinatorEpoch, lastMillis: p.LastTimestamp, skew: p.SkewMillis,
		}
		for _, r := range p.Recent {
			own.recent = append(own.recent,
				rememberedBatch{r.FirstSequence, r.LastSequence, r.FirstOffset, r.LastOffset, r.Timestamp})
		}
		s.byID[p.ID] = own
	}
	for _, t := range layout.Transactions {
		if own := (Transaction{t.ProducerID, t.FirstOffset}); t.Marker < 0 {
			s.open = append(s.open, own)
		} else {
			s.ended = append(s.ended, endedTransaction{own, t.Marker, t.Aborted, t.OldestOpen})
		}
	}
	return s
}
