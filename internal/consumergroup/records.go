package consumergroup

import (
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/assignor"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/wire"
)

// The key versions of a KIP-848 group's records.
const (
	GroupVersionKey  = 3
	ProfileKey       = 5
	TargetVersionKey = 6
	TargetKey        = 7
	HoldingKey       = 8
	MatchesKey       = 16
)

// Record is a record of a KIP-848 group. One without a value deletes its key.
type Record struct {
	Kind  int16
	Group string
	Name  string // of a member or regular expression, for the kinds that have one
	Value Value
}

// Value is a pointer to the type that goes with a record's kind.
type Value interface{ layout(*wire.Codec) }

var newValue = map[int16]func() Value{
	GroupVersionKey:  func() Value { return new(GroupVersion) },
	ProfileKey:       func() Value { return new(Profile) },
	TargetVersionKey: func() Value { return new(TargetVersion) },
	TargetKey:        func() Value { return new(Target) },
	HoldingKey:       func() Value { return new(Holding) },
	MatchesKey:       func() Value { return new(Matches) },
}

func (r *Record) keyLayout(w *wire.Codec) {
	w.Int16(&r.Kind)
	if w.KeyString(&r.Group); r.Kind != GroupVersionKey && r.Kind != TargetVersionKey {
		w.KeyString(&r.Name)
	}
}

func (r *Record) valueLayout(w *wire.Codec) {
	var version int16
	w.Int16(&version)
	r.Value.layout(w)
}

// Encode fails if a string is too long for a key.
func (r Record) Encode() (key, value []byte, ok bool) {
	if key, ok = wire.Encode(r.keyLayout); r.Value != nil {
		value, _ = wire.Encode(r.valueLayout) // its strings have no limit
	}
	return key, value, ok
}

// Decode fails for a record of another kind, and for one that is malformed.
func Decode(stored batch.Record) (r Record, ok bool) {
	if !wire.Decode(stored.Key, r.keyLayout) || newValue[r.Kind] == nil {
		return r, false
	}
	if stored.Value == nil {
		return r, true
	}
	r.Value = newValue[r.Kind]()
	ok = wire.Decode(stored.Value, r.valueLayout)
	return r, ok
}

// Apply takes in one of the group's records.
func (s *State) Apply(r Record) {
	counted := r.Kind == ProfileKey || r.Kind == HoldingKey
	if counted {
		s.count(r.Kind, r.Name, -1)
	}
	switch v := r.Value.(type) {
	case *GroupVersion:
		s.Version = *v
	case *TargetVersion:
		s.TargetVersion = *v
	case *Profile:
		s.Enter(r.Name, v.InstanceID)
		s.Profiles.Set(r.Name, *v)
	case *Target:
		s.Targets.Set(r.Name, *v)
	case *Holding:
		s.Holdings.Set(r.Name, *v)
	case *Matches:
		s.Matches[r.Name] = *v
	default:
		s.forget(r.Kind, r.Name)
	}
	if counted {
		s.count(r.Kind, r.Name, 1)
		s.SeemedAlike = s.AreAlike()
	}
}

func (s *State) forget(kind int16, name string) {
	switch kind {
	case ProfileKey:
		s.Profiles.Delete(name)
		s.Leave(name)
	case TargetKey:
		s.Targets.Delete(name)
	case HoldingKey:
		s.Holdings.Delete(name)
	case MatchesKey:
		delete(s.Matches, name)
	}
}

// Tombstones deletes every record of the group.
func (s *State) Tombstones(group string) (records []Record) {
	add := func(kind int16, names ...string) {
		for _, name := range names {
			records = append(records, Record{Kind: kind, Group: group, Name: name})
		}
	}
	members := s.Members()
	add(HoldingKey, members...)
	add(TargetKey, members...)
	add(TargetVersionKey, "")
	add(ProfileKey, members...)
	add(MatchesKey, slices.Sorted(maps.Keys(s.Matches))...)
	add(GroupVersionKey, "")
	return records
}

func (v *GroupVersion) layout(w *wire.Codec) {
	w.Int32(&v.Epoch)
	w.EndWithTag(v.TopicsHash != 0, func(w *wire.Codec) { w.Int64(&v.TopicsHash) })
}

func (v *TargetVersion) layout(w *wire.Codec) {
	w.Int32(&v.Epoch)
	w.EndWithTag(v.Millis != 0, func(w *wire.Codec) { w.Int64(&v.Millis) })
}

func (p *Profile) layout(w *wire.Codec) {
	w.NullableString(&p.InstanceID)
	w.NullableString(&p.Rack)
	w.String(&p.ClientID)
	w.String(&p.Host)
	wire.List(w, &p.Topics, w.String)
	w.String(&p.Regex)
	w.Int32(&p.RebalanceMillis)
	w.NullableString(&p.Assignor)
	w.EndWithTag(p.Classic != nil, func(w *wire.Codec) {
		notNull := int8(1)
		if w.Int8(&notNull); w.IsReading() {
			p.Classic = new(ClassicProfile)
		}
		p.Classic.layout(w)
	})
}

func (p *ClassicProfile) layout(w *wire.Codec) {
	w.Int32(&p.SessionMillis)
	wire.List(w, &p.Protocols, func(protocol *kmsg.JoinGroupRequestProtocol) {
		w.String(&protocol.Name)
		w.Bytes(&protocol.Metadata)
		w.End()
	})
	w.End()
}

func (t *Target) layout(w *wire.Codec) {
	setLayout(w, &t.Set, false)
	w.End()
}

func (h *Holding) layout(w *wire.Codec) {
	w.Int32(&h.Epoch)
	w.Int32(&h.PreviousEpoch)
	w.Int8(&h.Progress)
	setLayout(w, &h.Assigned, true)
	setLayout(w, &h.Revoking, true)
	w.End()
}

func (m *Matches) layout(w *wire.Codec) {
	wire.List(w, &m.Topics, w.String)
	w.Int64(&m.Offset)
	w.Int64(&m.Millis)
	w.End()
}

func setLayout(w *wire.Codec, s *assignor.Set, withEpochs bool) {
	topics, read := assignor.ByTopic(*s), assignor.Set{}
	wire.List(w, &topics, func(t *kmsg.AssignmentTopicPartition) {
		w.UUID(&t.TopicID)
		wire.List(w, &t.Partitions, w.Int32)
		epochs := make([]int32, len(t.Partitions))
		for i, index := range t.Partitions {
			epochs[i] = (*s)[assignor.Partition{Topic: t.TopicID, Index: index}]
		}
		w.EndWithTag(withEpochs, func(w *wire.Codec) { wire.List(w, &epochs, w.Int32) })
		for i := range min(len(epochs), len(t.Partitions)) {
			read[assignor.Partition{Topic: t.TopicID, Index: t.Partitions[i]}] = epochs[i]
		}
	})
	if w.IsReading() {
		*s = read
	}
}
