package sharegroup

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ksim/ksim/internal/assignor"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/sharestate"
)

// Start is the offset at which a share partition is to begin.
type Start struct {
	assignor.Partition
	Offset int64
	// Outcome is where the share coordinator's refusal is put.
	Outcome *int16
}

func (g *Group) key(p assignor.Partition) sharestate.Key {
	return sharestate.Key{Group: g.seat.ID, Topic: p.Topic, Index: p.Index}
}

// initializeSubscribed has a state made for each subscribed partition that lacks one. A later heartbeat hands those
// out, or tries again.
func (g *Group) initializeSubscribed() {
	s := g.state()
	var starts []Start
	for _, name := range slices.Sorted(maps.Keys(s.subscribers)) {
		topic := g.seat.Image().Topic(name)
		if topic == nil || len(s.initialized[topic.ID]) >= len(topic.Partitions) {
			continue
		}
		have, offset := s.initialized[topic.ID], int64(sharestate.Unset)
		if len(have) > 0 {
			offset = 0 // what was written to a new partition came after the group began to read the topic
		}
		for index := range int32(len(topic.Partitions)) {
			p := assignor.Partition{Topic: topic.ID, Index: index}
			if _, done := slices.BinarySearch(have, index); !done && !g.initializing.Has(p) {
				starts = append(starts, Start{p, offset, new(int16)})
			}
		}
	}
	if len(starts) > 0 && !g.closed {
		g.initialize(starts, false, func(int16) {})
	}
}

func (g *Group) initialize(starts []Start, chosen bool, done func(refusal int16)) {
	left, host, stateEpoch := len(starts), g.seat.Host().(Host), int32(g.state().epoch)
	finish := func() {
		// Unless they were chosen, a topic's partitions count only together, as the others would then start at 0.
		failed := map[metadata.TopicID]bool{}
		for _, s := range starts {
			delete(g.initializing, s.Partition)
			failed[s.Topic] = failed[s.Topic] || *s.Outcome != code.None
		}
		g.changeInitialized(func(in initialized) {
			for _, s := range starts {
				if i, has := slices.BinarySearch(in[s.Topic], s.Index); !has && *s.Outcome == code.None &&
					(chosen || !failed[s.Topic]) {
					in[s.Topic] = slices.Insert(in[s.Topic], i, s.Index)
				}
			}
		}, done)
	}
	if left == 0 {
		done(code.None)
	}
	for _, s := range starts {
		g.initializing[s.Partition] = 0
		host.InitializeShare(g.key(s.Partition), stateEpoch, s.Offset, chosen, func(refusal int16) {
			if *s.Outcome, left = refusal, left-1; left == 0 {
				finish()
			}
		})
	}
}

// changeInitialized stores a changed copy, which lacks the topics that are gone.
func (g *Group) changeInitialized(change func(initialized), done func(refusal int16)) {
	if g.closed {
		done(code.NotCoordinator)
		return
	}
	in := initialized{}
	for id, indexes := range g.state().initialized {
		if g.seat.Image().TopicByID(id) != nil {
			in[id] = slices.Clone(indexes)
		}
	}
	if change(in); maps.EqualFunc(in, g.state().initialized, slices.Equal) {
		done(code.None)
		return
	}
	g.seat.Await(g.seat.Append(g.record(initializedKey, "", &in)), done)
}

// Initialized returns the partitions of a topic that have a state. They must not be modified.
func (g *Group) Initialized(topic metadata.TopicID) []int32 { return g.state().initialized[topic] }

// Topics lists those that have initialized partitions, and may include deleted ones.
func (g *Group) Topics() []metadata.TopicID { return g.state().initialized.topics() }

// CheckEmpty refuses what can only be done to a group without members.
func (g *Group) CheckEmpty() *code.Error {
	if g.IsEmpty() {
		return nil
	}
	return code.Errorf(code.NonEmptyGroup, "the share group %.255q has members", g.seat.ID)
}

// AlterOffsets begins share partitions anew, and creates the group if need be. The group's epoch, which has risen since
// it last had members, fences the leaders that still have the old ones.
func (g *Group) AlterOffsets(starts []Start, done func(refusal int16)) {
	g.seat.Await(g.seat.Append(g.record(groupKey, "", new(g.state().epochs))), func(refusal int16) {
		if refusal != code.None {
			done(refusal)
			return
		}
		g.note("has its start offsets altered")
		g.initialize(starts, true, done)
	})
}

// DeleteOffsets ends the share partitions of topics, so that the reset policy applies to them again.
func (g *Group) DeleteOffsets(topics []metadata.TopicID, done func(refusal int16)) {
	var keys []sharestate.Key
	for _, id := range topics {
		for _, index := range g.Initialized(id) {
			if g.seat.Image().TopicByID(id) != nil {
				keys = append(keys, g.key(assignor.Partition{Topic: id, Index: index}))
			}
		}
	}
	// The group forgets them first: one that it took for initialized, and that had no state, could never be read.
	g.changeInitialized(func(in initialized) {
		for _, id := range topics {
			delete(in, id)
		}
	}, func(outcome int16) {
		left := len(keys)
		if outcome != code.None || left == 0 {
			done(outcome)
			return
		}
		for _, key := range keys {
			g.seat.Host().(Host).DeleteShare(key, func(refusal int16) {
				if outcome, left = cmp.Or(outcome, refusal), left-1; left == 0 {
					done(outcome)
				}
			})
		}
	})
}
