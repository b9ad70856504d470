package streamsgroup

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/wire"
)

// The kinds of record, by the version of their keys. Keys and values have Kafka's layouts.
const (
	versionKey       int16 = 17
	profileKey       int16 = 19
	targetVersionKey int16 = 20
	targetKey        int16 = 21
	holdingKey       int16 = 22
	topologyKey      int16 = 23
)

// record sets one part of a group's state, or without a value deletes it.
type record struct {
	kind          int16
	group, member string
	value         value
}

type value interface{ layout(*wire.Codec) }

// newValue returns nil for the records of others.
func newValue(kind int16) value {
	switch kind {
	case versionKey:
		return &version{validated: notValidated}
	case profileKey:
		return new(profile)
	case targetVersionKey:
		return new(targetVersion)
	case targetKey:
		return new(assignment)
	case holdingKey:
		return new(holding)
	case topologyKey:
		return new(topology)
	}
	return nil
}

func (r *record) keyLayout(w *wire.Codec) {
	w.Int16(&r.kind)
	w.KeyString(&r.group)
	if r.kind == profileKey || r.kind == targetKey || r.kind == holdingKey {
		w.KeyString(&r.member)
	}
}

func (r *record) valueLayout(w *wire.Codec) {
	w.Int16(new(int16)) // its version
	r.value.layout(w)
}

func decode(stored batch.Record) (groups.GuestRecord, bool) {
	var r record
	if !wire.Decode(stored.Key, r.keyLayout) || newValue(r.kind) == nil {
		return nil, false
	}
	if stored.Value == nil {
		return r, true
	}
	r.value = newValue(r.kind)
	ok := wire.Decode(stored.Value, r.valueLayout)
	return r, ok
}

func (r record) Encode() (key, value []byte, ok bool) {
	if r.value != nil {
		value, _ = wire.Encode(r.valueLayout)
	}
	key, ok = wire.Encode(r.keyLayout)
	return key, value, ok
}

func (r record) Group() string     { return r.group }
func (r record) IsTombstone() bool { return r.value == nil }
func (r record) EndsGroup() bool   { return r.IsTombstone() && r.kind == versionKey }

func (r record) Apply(to any) {
	s := to.(*state)
	if r.kind == profileKey || r.kind == holdingKey {
		s.count(r.member, -1)
		defer s.count(r.member, 1)
	}
	switch v := r.value.(type) {
	case *version:
		s.version = *v
	case *topology:
		s.topology = v
	case *targetVersion:
		s.targetVersion = *v
	case *profile:
		s.Enter(r.member, v.instanceID)
		s.profiles.Set(r.member, *v)
	case *assignment:
		s.targets.Set(r.member, *v)
	case *holding:
		s.holdings.Set(r.member, *v)
	default:
		r.delete(s)
	}
}

// delete leaves the parts that go only with the whole group.
func (r record) delete(s *state) {
	switch r.kind {
	case profileKey:
		s.profiles.Delete(r.member)
		s.Leave(r.member)
	case targetKey:
		s.targets.Delete(r.member)
	case holdingKey:
		s.holdings.Delete(r.member)
	}
}

func (v *version) layout(w *wire.Codec) {
	w.Int32(&v.epoch)
	w.Int64(&v.topicsHash)
	w.EndWithTags(func(w *wire.Codec) { w.Int32(&v.validated) }, func(w *wire.Codec) { pairsLayout(w, &v.settings) })
}

func pairsLayout(w *wire.Codec, pairs *[]pair) {
	wire.List(w, pairs, func(p *pair) {
		w.String(&p.key)
		w.String(&p.value)
		w.End()
	})
}

func (v *targetVersion) layout(w *wire.Codec) {
	w.Int32(&v.epoch)
	w.EndWithTag(v.millis != 0, func(w *wire.Codec) { w.Int64(&v.millis) })
}

func (p *profile) layout(w *wire.Codec) {
	w.NullableString(&p.instanceID)
	w.NullableString(&p.rack)
	w.String(&p.clientID)
	w.String(&p.host)
	w.Int32(&p.rebalanceMillis)
	w.Int32(&p.topologyEpoch)
	w.String(&p.process)
	presence, endpoint := int8(-1), kmsg.Endpoint{}
	if p.endpoint != nil {
		presence, endpoint = 1, *p.endpoint
	}
	if w.Int8(&presence); presence >= 0 {
		port := int16(endpoint.Port)
		w.String(&endpoint.Host)
		w.Int16(&port)
		w.End()
		p.endpoint = &kmsg.Endpoint{Host: endpoint.Host, Port: uint16(port)}
	}
	pairsLayout(w, &p.tags)
	w.End()
}

func (a *assignment) layout(w *wire.Codec) {
	a.rolesLayout(w, false)
	w.End()
}

func (h *holding) layout(w *wire.Codec) {
	w.Int32(&h.epoch)
	w.Int32(&h.previousEpoch)
	w.Int8(&h.progress)
	h.assigned.rolesLayout(w, true)
	h.revoking.rolesLayout(w, true)
	w.End()
}

func (a *assignment) rolesLayout(w *wire.Codec, withEpochs bool) {
	layoutTasks(&a.active, w, withEpochs)
	layoutTasks(&a.standby, w, false)
	layoutTasks(new(tasks), w, false) // warm-up
}

func layoutTasks(s *tasks, w *wire.Codec, withEpochs bool) {
	lists := listsOf(*s)
	if w.IsReading() {
		*s = tasks{}
	}
	wire.List(w, &lists, func(list *kmsg.TaskIDs) {
		w.String(&list.SubtopologyID)
		wire.List(w, &list.Partitions, w.Int32)
		epochs := make([]int32, len(list.Partitions))
		for i, partition := range list.Partitions {
			epochs[i] = (*s)[task{list.SubtopologyID, partition}]
		}
		w.EndWithTag(withEpochs, func(w *wire.Codec) { wire.List(w, &epochs, w.Int32) })
		for i := 0; w.IsReading() && i < min(len(list.Partitions), len(epochs)); i++ {
			(*s)[task{list.SubtopologyID, list.Partitions[i]}] = epochs[i]
		}
	})
}

func (t *topology) layout(w *wire.Codec) {
	w.Int32(&t.Epoch)
	wire.List(w, &t.Subtopologies, func(sub *subtopology) {
		w.String(&sub.SubtopologyID)
		wire.List(w, &sub.SourceTopics, w.String)
		wire.List(w, &sub.SourceTopicRegex, w.String)
		topicsLayout(w, &sub.StateChangelogTopics)
		wire.List(w, &sub.RepartitionSinkTopics, w.String)
		topicsLayout(w, &sub.RepartitionSourceTopics)
		wire.List(w, &sub.CopartitionGroups, func(g *copartitionGroup) {
			wire.List(w, &g.SourceTopics, w.Int16)
			wire.List(w, &g.SourceTopicRegex, w.Int16)
			wire.List(w, &g.RepartitionSourceTopics, w.Int16)
			w.End()
		})
		w.End()
	})
	w.End()
}

func topicsLayout(w *wire.Codec, topics *[]kmsg.TopicInfo) {
	wire.List(w, topics, func(t *kmsg.TopicInfo) {
		w.String(&t.Topic)
		w.Int32(&t.NumPartitions)
		w.Int16(&t.ReplicationFactor)
		wire.List(w, &t.Configs, func(c *kmsg.TopicInfoConfig) {
			w.String(&c.Key)
			w.String(&c.Value)
			w.End()
		})
		w.End()
	})
}
