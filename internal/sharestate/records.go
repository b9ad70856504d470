package sharestate

import (
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/wire"
)

// The types of record. A snapshot replaces all before it, and an update changes that.
const (
	snapshot int16 = iota
	update
)

type record struct {
	kind  int16
	key   Key
	state *State // nil in a tombstone
}

func (r *record) keyLayout(w *wire.Codec) {
	w.Int16(&r.kind)
	w.KeyString(&r.key.Group)
	w.UUID(&r.key.Topic)
	w.Int32(&r.key.Index)
}

func (s *State) layout(w *wire.Codec) {
	w.Int16(new(int16)) // the version
	w.Int32(&s.StateEpoch)
	w.Int32(&s.LeaderEpoch)
	w.Int64(&s.Start)
	w.Int32(&s.Complete)
	wire.List(w, &s.Spans, func(span *Span) {
		w.Int64(&span.First)
		w.Int64(&span.Last)
		w.Int8((*int8)(&span.Delivery))
		w.Int16(&span.Count)
		w.End()
	})
	w.End()
}

func (r record) encode() (encoded batch.Record, ok bool) {
	if r.state != nil {
		encoded.Value, _ = wire.Encode(r.state.layout)
	}
	encoded.Key, ok = wire.Encode(r.keyLayout)
	return encoded, ok
}

func decode(stored batch.Record) (r record, ok bool) {
	ok = wire.Decode(stored.Key, r.keyLayout) && (r.kind == snapshot || r.kind == update)
	if ok && stored.Value != nil {
		r.state = new(State)
		ok = wire.Decode(stored.Value, r.state.layout)
	}
	return r, ok
}

// States holds the share partitions of one coordinator.
type States map[Key]State

// Replay reads a log to its end. It passes over records that no coordinator wrote.
func Replay(log []*batch.Batch) States {
	states := States{}
	for _, b := range log {
		for _, stored := range b.StoredRecords() {
			if r, ok := decode(stored); ok {
				states.apply(r)
			}
		}
	}
	return states
}

func (states States) apply(r record) {
	switch before, known := states[r.key]; {
	case r.state == nil:
		delete(states, r.key)
	case r.kind == snapshot:
		states[r.key] = *r.state
	case known:
		states[r.key] = before.after(*r.state)
	}
}
