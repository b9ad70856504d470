package groups

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
)

// The key versions of a KIP-848 group's records.
const (
	groupVersionKey  = 3
	profileKey       = 5
	targetVersionKey = 6
	targetKey        = 7
	holdingKey       = 8
	matchesKey       = 16
)

// consumerRecord is a record of a KIP-848 group.
type consumerRecord struct {
	kind  int16
	group string
	name  string // of a member or regular expression, for the kinds that have one
	value consumerValue
}

type consumerValue interface{ layout(*wire) }

var newConsumerValue = map[int16]func() consumerValue{
	groupVersionKey:  func() consumerValue { return new(groupVersion) },
	profileKey:       func() consumerValue { return new(profile) },
	targetVersionKey: func() consumerValue { return new(targetVersion) },
	targetKey:        func() consumerValue { return new(target) },
	holdingKey:       func() consumerValue { return new(holding) },
	matchesKey:       func() consumerValue { return new(matches) },
}

func (r *consumerRecord) keyLayout(w *wire) {
	w.int16(&r.kind)
	if w.keyString(&r.group); r.kind != groupVersionKey && r.kind != targetVersionKey {
		w.keyString(&r.name)
	}
}

func (r *consumerRecord) valueLayout(w *wire) {
	var version int16
	w.int16(&version)
	r.value.layout(w)
}

func (r consumerRecord) encode() (key, value []byte, ok bool) {
	var k, v wire
	if r.keyLayout(&k); r.value != nil {
		r.valueLayout(&v)
	}
	return k.out, v.out, !k.tooLong
}

func decodeConsumerRecord(stored batch.Record) (record, bool) {
	var r consumerRecord
	key, value := &kbin.Reader{Src: stored.Key}, &kbin.Reader{Src: stored.Value}
	if r.keyLayout(&wire{in: key}); newConsumerValue[r.kind] == nil {
		return nil, false
	}
	if stored.Value != nil {
		r.value = newConsumerValue[r.kind]()
		r.valueLayout(&wire{in: value})
	}
	return r, key.Ok() && value.Ok()
}

// apply expects no order among a group's records, since compaction leaves only the last of each key.
func (r consumerRecord) apply(l *logState) {
	s := l.consumers[r.group]
	switch {
	case r.value == nil && s == nil:
		return
	case r.value == nil && r.kind == groupVersionKey:
		delete(l.consumers, r.group)
		delete(l.groups, r.group)
		return
	case s == nil:
		s = newConsumerState()
		l.consumers[r.group], l.groups[r.group] = s, nil
	}
	s.apply(r)
}

func (s *consumerState) apply(r consumerRecord) {
	switch v := r.value.(type) {
	case *groupVersion:
		s.version = *v
	case *targetVersion:
		s.targetVersion = *v
	case *profile:
		if !s.has(r.name) {
			s.order = append(s.order, r.name)
		}
		s.profiles[r.name] = *v
	case *target:
		s.targets[r.name] = *v
	case *holding:
		s.holdings[r.name] = *v
	case *matches:
		s.matches[r.name] = *v
	default:
		s.forget(r.kind, r.name)
	}
	if r.kind == profileKey || r.kind == holdingKey {
		s.seemedAlike = s.areAlike()
	}
}

func (s *consumerState) forget(kind int16, name string) {
	switch kind {
	case profileKey:
		delete(s.profiles, name)
		s.order = slices.DeleteFunc(s.order, func(id string) bool { return id == name })
	case targetKey:
		delete(s.targets, name)
	case holdingKey:
		delete(s.holdings, name)
	case matchesKey:
		delete(s.matches, name)
	}
}

// tombstones deletes every record of the group.
func (s *consumerState) tombstones(group string) (records []record) {
	add := func(kind int16, names ...string) {
		for _, name := range names {
			records = append(records, consumerRecord{kind: kind, group: group, name: name})
		}
	}
	add(holdingKey, s.order...)
	add(targetKey, s.order...)
	add(targetVersionKey, "")
	add(profileKey, s.order...)
	add(matchesKey, slices.Sorted(maps.Keys(s.matches))...)
	add(groupVersionKey, "")
	return records
}

func (v *groupVersion) layout(w *wire) {
	w.int32(&v.epoch)
	w.endWithTag(v.topicsHash != 0, func(w *wire) { w.int64(&v.topicsHash) })
}

func (v *targetVersion) layout(w *wire) {
	w.int32(&v.epoch)
	w.endWithTag(v.millis != 0, func(w *wire) { w.int64(&v.millis) })
}

func (p *profile) layout(w *wire) {
	w.nullableString(&p.instanceID)
	w.nullableString(&p.rack)
	w.string(&p.clientID)
	w.string(&p.host)
	list(w, &p.topics, w.string)
	w.string(&p.regex)
	w.int32(&p.rebalanceMillis)
	w.nullableString(&p.assignor)
	w.endWithTag(p.classic != nil, func(w *wire) {
		notNull := int8(1)
		if w.int8(&notNull); w.in != nil {
			p.classic = new(classicProfile)
		}
		p.classic.layout(w)
	})
}

func (p *classicProfile) layout(w *wire) {
	w.int32(&p.sessionMillis)
	list(w, &p.protocols, func(protocol *kmsg.JoinGroupRequestProtocol) {
		w.string(&protocol.Name)
		w.bytes(&protocol.Metadata)
		w.end()
	})
	w.end()
}

func (t *target) layout(w *wire) {
	shareLayout(w, &t.share, false)
	w.end()
}

func (h *holding) layout(w *wire) {
	w.int32(&h.epoch)
	w.int32(&h.previousEpoch)
	w.int8(&h.progress)
	shareLayout(w, &h.assigned, true)
	shareLayout(w, &h.revoking, true)
	w.end()
}

func (m *matches) layout(w *wire) {
	list(w, &m.topics, w.string)
	w.int64(&m.offset)
	w.int64(&m.millis)
	w.end()
}

func shareLayout(w *wire, s *share, withEpochs bool) {
	topics, read := s.byTopic(), share{}
	list(w, &topics, func(t *kmsg.AssignmentTopicPartition) {
		w.uuid(&t.TopicID)
		list(w, &t.Partitions, w.int32)
		epochs := make([]int32, len(t.Partitions))
		for i, index := range t.Partitions {
			epochs[i] = (*s)[partitionID{t.TopicID, index}]
		}
		w.endWithTag(withEpochs, func(w *wire) { list(w, &epochs, w.int32) })
		for i := range min(len(epochs), len(t.Partitions)) {
			read[partitionID{t.TopicID, t.Partitions[i]}] = epochs[i]
		}
	})
	if w.in != nil {
		*s = read
	}
}
