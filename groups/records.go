package groups

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/consumergroup"
)

// Partition names a partition of a topic.
type Partition struct {
	Topic string
	Index int32
}

// Offset is a committed offset, as it is stored.
type Offset = *kmsg.OffsetCommitValue

// record is one entry of the log. One without a value deletes its key.
type record interface {
	// encode fails if a string is too long for the format.
	encode() (key, value []byte, ok bool)
	apply(*logState)
}

// A key's version tells what kind of record it is.
const (
	oldOffsetKey = 0
	offsetKey    = 1
	classicKey   = 2
)

// The versions of values.
const (
	expiringOffsetValue = 1 // the only one with an expiry time
	offsetValue         = 4
	classicValue        = 3
)

// decodeBatch passes over records that no coordinator wrote.
func decodeBatch(b *batch.Batch, guests []*GuestType) (records []record) {
	if m, ok := b.Marker(); ok {
		return []record{markerRecord(m)}
	}
	for _, stored := range b.StoredRecords() {
		r, ok := decode(stored)
		if !ok {
			r, ok = decodeGuest(guests, stored)
		}
		if offset, isOffset := r.(offsetRecord); isOffset && b.IsTransactional() {
			r = pendingRecord{offset, b.ProducerID()}
		}
		if ok {
			records = append(records, r)
		}
	}
	return records
}

func decode(stored batch.Record) (record, bool) {
	if len(stored.Key) < 2 {
		return nil, false
	}
	switch binary.BigEndian.Uint16(stored.Key) {
	case oldOffsetKey, offsetKey:
		var key kmsg.OffsetCommitKey
		value, ok := decodePair[kmsg.OffsetCommitValue](stored, &key)
		return offsetRecord{key.Group, Partition{key.Topic, key.Partition}, value}, ok
	case classicKey:
		var key kmsg.GroupMetadataKey
		value, ok := decodePair[kmsg.GroupMetadataValue](stored, &key)
		return classicRecord{key.Group, value}, ok
	}
	r, ok := consumergroup.Decode(stored)
	return consumerRecord{r}, ok
}

type message interface {
	AppendTo([]byte) []byte
	ReadFrom([]byte) error
}

type messageOf[V any] interface {
	*V
	message
}

func decodePair[V any, P messageOf[V]](stored batch.Record, key message) (value P, ok bool) {
	if stored.Value != nil {
		if value = new(V); value.ReadFrom(stored.Value) != nil {
			return nil, false
		}
	}
	return value, key.ReadFrom(stored.Key) == nil
}

func encodePair[V any, P messageOf[V]](key message, value P) (k, v []byte, ok bool) {
	if value != nil {
		if v = value.AppendTo(nil); v == nil {
			return nil, nil, false
		}
	}
	k = key.AppendTo(nil)
	return k, v, k != nil
}

type offsetRecord struct {
	group     string
	partition Partition
	value     Offset
}

func (r offsetRecord) encode() (key, value []byte, ok bool) {
	return encodePair(&kmsg.OffsetCommitKey{
		Version: offsetKey, Group: r.group, Topic: r.partition.Topic, Partition: r.partition.Index,
	}, r.value)
}

func (r offsetRecord) apply(l *logState) {
	if r.value == nil {
		if delete(l.offsets[r.group], r.partition); len(l.offsets[r.group]) == 0 {
			delete(l.offsets, r.group)
		}
		l.dropPending(r.group, r.partition)
		l.changed(r.group, r.partition, nil)
		return
	}
	l.setOffset(r.group, r.partition, r.value)
	supersede(l.pending[r.group][r.partition])
}

type classicRecord struct {
	group string
	value *kmsg.GroupMetadataValue
}

func (r classicRecord) encode() (key, value []byte, ok bool) {
	return encodePair(&kmsg.GroupMetadataKey{Version: classicKey, Group: r.group}, r.value)
}

func (r classicRecord) apply(l *logState) {
	if r.value == nil {
		delete(l.groups, r.group)
	} else {
		l.groups[r.group] = r.value
	}
}

// consumerRecord is a record of a KIP-848 group.
type consumerRecord struct{ consumergroup.Record }

func (r consumerRecord) encode() (key, value []byte, ok bool) { return r.Encode() }

// apply expects no order among a group's records, since compaction leaves only the last of each key.
func (r consumerRecord) apply(l *logState) {
	s := l.consumers[r.Group]
	switch {
	case r.Value == nil && s == nil:
		return
	case r.Value == nil && r.Kind == consumergroup.GroupVersionKey:
		delete(l.consumers, r.Group)
		delete(l.groups, r.Group)
		return
	case s == nil:
		s = consumergroup.NewState()
		l.consumers[r.Group], l.groups[r.Group] = s, nil
	}
	s.Apply(r.Record)
}
