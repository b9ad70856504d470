package assignor

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/metadata"
)

// Set is a set of partitions.
type Set = SetOf[Partition]

// Partition names a partition by its topic's id, which a namesake does not have.
type Partition struct {
	Topic metadata.TopicID
	Index int32
}

func byPlace(a, b Partition) int {
	return cmp.Or(bytes.Compare(a.Topic[:], b.Topic[:]), cmp.Compare(a.Index, b.Index))
}

// ByTopic lists the partitions in order, without their topics' names.
func ByTopic(s Set) (topics []kmsg.AssignmentTopicPartition) {
	for _, p := range slices.SortedFunc(maps.Keys(s), byPlace) {
		if len(topics) == 0 || topics[len(topics)-1].TopicID != p.Topic {
			topics = append(topics, kmsg.AssignmentTopicPartition{TopicID: p.Topic})
		}
		last := &topics[len(topics)-1]
		last.Partitions = append(last.Partitions, p.Index)
	}
	return topics
}

// WithNames is ByTopic with names, and without the topics that are gone.
func WithNames(s Set, image *metadata.Image) (topics []kmsg.AssignmentTopicPartition) {
	for _, t := range ByTopic(s) {
		if topic := image.TopicByID(t.TopicID); topic != nil {
			t.Topic = topic.Name
			topics = append(topics, t)
		}
	}
	return topics
}

// Add adds partitions of one topic.
func Add(s Set, topic metadata.TopicID, indexes []int32) {
	for _, index := range indexes {
		s[Partition{topic, index}] = 0
	}
}

// AddNamed is Add by name. It passes over a topic that does not exist.
func AddNamed(s Set, image *metadata.Image, name string, indexes []int32) {
	if topic := image.Topic(name); topic != nil {
		Add(s, topic.ID, indexes)
	}
}
