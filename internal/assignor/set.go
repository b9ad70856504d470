package assignor

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/metadata"
)

// Set is a set of partitions. Where a member holds them, each has the epoch since which it does; otherwise 0.
type Set map[Partition]int32

// Partition names a partition by its topic's id, which a namesake does not have.
type Partition struct {
	Topic metadata.TopicID
	Index int32
}

// Has reports whether a partition is in the set.
func (s Set) Has(p Partition) bool {
	_, ok := s[p]
	return ok
}

func (s Set) sorted() []Partition {
	return slices.SortedFunc(maps.Keys(s), func(a, b Partition) int {
		return cmp.Or(bytes.Compare(a.Topic[:], b.Topic[:]), cmp.Compare(a.Index, b.Index))
	})
}

// Split returns the partitions that pass a test, and the others.
func (s Set) Split(test func(Partition) bool) (passed, others Set) {
	passed, others = Set{}, Set{}
	for p, since := range s {
		if test(p) {
			passed[p] = since
		} else {
			others[p] = since
		}
	}
	return passed, others
}

// Overlaps reports whether the sets have a partition in common.
func (s Set) Overlaps(other Set) bool {
	common, _ := s.Split(other.Has)
	return len(common) > 0
}

// Within reports whether the other set has all of these partitions.
func (s Set) Within(other Set) bool {
	_, outside := s.Split(other.Has)
	return len(outside) == 0
}

// HeldSince returns the same partitions, all with one epoch.
func (s Set) HeldSince(epoch int32) Set {
	relabelled := Set{}
	for p := range s {
		relabelled[p] = epoch
	}
	return relabelled
}

// ByTopic lists the partitions in order, without their topics' names.
func (s Set) ByTopic() (topics []kmsg.AssignmentTopicPartition) {
	for _, p := range s.sorted() {
		if len(topics) == 0 || topics[len(topics)-1].TopicID != p.Topic {
			topics = append(topics, kmsg.AssignmentTopicPartition{TopicID: p.Topic})
		}
		last := &topics[len(topics)-1]
		last.Partitions = append(last.Partitions, p.Index)
	}
	return topics
}

// Named is ByTopic with names, and without the topics that are gone.
func (s Set) Named(image *metadata.Image) (topics []kmsg.AssignmentTopicPartition) {
	for _, t := range s.ByTopic() {
		if topic := image.TopicByID(t.TopicID); topic != nil {
			t.Topic = topic.Name
			topics = append(topics, t)
		}
	}
	return topics
}

// Add adds partitions of one topic.
func (s Set) Add(topic metadata.TopicID, indexes []int32) {
	for _, index := range indexes {
		s[Partition{topic, index}] = 0
	}
}

// AddNamed is Add by name. It passes over a topic that does not exist.
func (s Set) AddNamed(image *metadata.Image, name string, indexes []int32) {
	if topic := image.Topic(name); topic != nil {
		s.Add(topic.ID, indexes)
	}
}
