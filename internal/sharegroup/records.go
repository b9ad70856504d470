package sharegroup

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/assignor"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/wire"
)

// The types of record, by the numbers that begin their keys.
const (
	profileKey int16 = 10 + iota
	groupKey
	targetEpochKey
	targetKey
	holdingKey
	initializedKey
)

// state is what the log says of a group.
type state struct {
	epochs
	targetEpoch epoch
	profiles    map[string]*profile
	targets     map[string]*target
	holdings    map[string]*holding
	// initialized holds the partitions that the share coordinator has a state for. Only those are handed out.
	initialized initialized

	// subscribers counts the members of each topic, and joins all that ever came.
	subscribers map[string]int
	joins       int
}

type value interface{ layout(*wire.Codec) }

type epoch int32

func (e *epoch) layout(w *wire.Codec) { w.Int32((*int32)(e)) }

// epochs is the group's own record. Its epoch rises when a subscription changes, or the hash of the subscribed topics.
type epochs struct {
	epoch epoch
	hash  int64
}

func (e *epochs) layout(w *wire.Codec) {
	e.epoch.layout(w)
	w.Int64(&e.hash)
}

type profile struct {
	rack           *string
	clientID, host string   // the host as Java prints it, after a slash
	topics         []string // sorted
	// rank orders members by age. It follows from the order of the records.
	rank int
}

func (p *profile) layout(w *wire.Codec) {
	w.NullableString(&p.rack)
	w.String(&p.clientID)
	w.String(&p.host)
	wire.List(w, &p.topics, w.String)
}

type target struct{ partitions assignor.Set }

func (t *target) layout(w *wire.Codec) {
	topics := assignor.ByTopic(t.partitions)
	wire.List(w, &topics, func(t *kmsg.AssignmentTopicPartition) {
		w.UUID(&t.TopicID)
		wire.List(w, &t.Partitions, w.Int32)
		w.End()
	})
	if w.IsReading() {
		t.partitions = assignor.Set{}
		for _, topic := range topics {
			assignor.Add(t.partitions, topic.TopicID, topic.Partitions)
		}
	}
}

// holding is what a member was last told.
type holding struct {
	epoch, previous epoch
	target
}

func (h *holding) layout(w *wire.Codec) {
	h.epoch.layout(w)
	h.previous.layout(w)
	w.Int8(new(int8)) // its state, which is always stable
	h.target.layout(w)
}

// initialized holds sorted partitions by topic.
type initialized map[metadata.TopicID][]int32

func (in initialized) topics() []metadata.TopicID {
	return slices.SortedFunc(maps.Keys(in), func(a, b metadata.TopicID) int { return bytes.Compare(a[:], b[:]) })
}

func (in *initialized) layout(w *wire.Codec) {
	ids := in.topics()
	if w.IsReading() {
		*in = initialized{}
	}
	wire.List(w, &ids, func(id *metadata.TopicID) {
		w.UUID(id)
		indexes := (*in)[*id]
		if wire.List(w, &indexes, w.Int32); w.IsReading() {
			(*in)[*id] = indexes
		}
		w.End()
	})
}

// record is one of a share group.
type record struct {
	kind          int16
	group, member string
	value         value // nil in a tombstone
}

func (r *record) keyLayout(w *wire.Codec) {
	w.Int16(&r.kind)
	w.KeyString(&r.group)
	if r.kind == profileKey || r.kind == targetKey || r.kind == holdingKey {
		w.KeyString(&r.member)
	}
}

func (r record) valueLayout(w *wire.Codec) {
	w.Int16(new(int16)) // the version
	r.value.layout(w)
	w.End()
}

func (r record) Group() string     { return r.group }
func (r record) IsTombstone() bool { return r.value == nil }
func (r record) EndsGroup() bool   { return r.value == nil && r.kind == groupKey }

func (r record) Encode() (key, value []byte, ok bool) {
	if r.value != nil {
		value, _ = wire.Encode(r.valueLayout)
	}
	key, ok = wire.Encode(r.keyLayout)
	return key, value, ok
}

func decode(stored batch.Record) (groups.GuestRecord, bool) {
	var r record
	if !wire.Decode(stored.Key, r.keyLayout) || r.kind < profileKey || r.kind > initializedKey {
		return nil, false
	}
	if stored.Value == nil {
		return r, true
	}
	r.value = [...]value{
		new(profile), new(epochs), new(epoch), new(target), new(holding), new(initialized),
	}[r.kind-profileKey]
	return r, wire.Decode(stored.Value, r.valueLayout)
}

func newState() *state {
	return &state{
		epochs: epochs{epoch: firstEpoch}, targetEpoch: firstEpoch,
		profiles: map[string]*profile{}, targets: map[string]*target{}, holdings: map[string]*holding{},
		subscribers: map[string]int{},
	}
}

func (r record) Apply(to any) {
	s := to.(*state)
	switch v := r.value.(type) {
	case *epochs:
		s.epochs = *v
	case *epoch:
		s.targetEpoch = *v
	case *initialized:
		s.initialized = *v
	case *profile:
		s.setProfile(r.member, new(*v))
	case *target:
		s.targets[r.member] = v
	case *holding:
		s.holdings[r.member] = v
	case nil:
		switch r.kind {
		case profileKey:
			s.setProfile(r.member, nil)
		case targetKey:
			delete(s.targets, r.member)
		case holdingKey:
			delete(s.holdings, r.member)
		case initializedKey:
			s.initialized = nil
		}
	}
}

func (s *state) setProfile(id string, p *profile) {
	s.joins++
	rank := s.joins
	if old := s.profiles[id]; old != nil {
		rank = old.rank
		countTopics(s.subscribers, old.topics, -1)
		delete(s.profiles, id)
	}
	if p != nil {
		p.rank, s.profiles[id] = rank, p
		countTopics(s.subscribers, p.topics, 1)
	}
}

func countTopics(counts map[string]int, topics []string, by int) {
	for _, topic := range topics {
		if counts[topic] += by; counts[topic] == 0 {
			delete(counts, topic)
		}
	}
}

// members lists the ids, oldest first.
func (s *state) members() []string {
	return slices.SortedFunc(maps.Keys(s.profiles), func(a, b string) int {
		return s.profiles[a].rank - s.profiles[b].rank
	})
}

func (s *state) holding(id string) holding { return *cmp.Or(s.holdings[id], &holding{}) }
