package streamsgroup

import (
	"bytes"
	"cmp"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/wire"
)

type (
	// topology is what an application reads and keeps, as its first member gave it. Its subtopologies are sorted.
	topology         kmsg.StreamsGroupHeartbeatRequestTopology
	subtopology      = kmsg.StreamsGroupHeartbeatRequestTopologySubtopology
	copartitionGroup = kmsg.StreamsGroupHeartbeatRequestTopologySubtopologyCopartitionGroup
)

func topologyIn(req *heartbeat) *topology {
	return &topology{
		Epoch: req.Topology.Epoch,
		Subtopologies: slices.SortedStableFunc(slices.Values(req.Topology.Subtopologies), func(a, b subtopology) int {
			return cmp.Compare(a.SubtopologyID, b.SubtopologyID)
		}),
	}
}

// TopicsIn lists every topic that a heartbeat's topology names, with repeats.
func TopicsIn(req *kmsg.StreamsGroupHeartbeatRequest) (topics []string) {
	if req.Topology != nil {
		for _, sub := range req.Topology.Subtopologies {
			own := slices.Concat(inputsOf(sub), sub.RepartitionSinkTopics, names(sub.StateChangelogTopics))
			topics = append(topics, own...)
		}
	}
	return topics
}

// CheckTopics refuses a topology that names a topic which no application can use.
func CheckTopics(req *kmsg.StreamsGroupHeartbeatRequest) *code.Error {
	for _, name := range TopicsIn(req) {
		if metadata.IsInternal(name) {
			return code.Errorf(code.StreamsInvalidTopology, "the topology uses Kafka's own topic %s", name)
		}
		if metadata.CheckTopicName(name) != nil {
			return code.Errorf(code.StreamsInvalidTopology, "the topology has the illegal topic name %.255q", name)
		}
	}
	return nil
}

func names(topics []kmsg.TopicInfo) (names []string) {
	for _, t := range topics {
		names = append(names, t.Topic)
	}
	return names
}

// inputsOf lists the topics that a subtopology's tasks consume.
func inputsOf(sub subtopology) []string {
	return sortedSet(slices.Concat(sub.SourceTopics, names(sub.RepartitionSourceTopics)))
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// all is empty for nil, which a group has if its log has lost the topology.
func (t *topology) all() []subtopology {
	if t == nil {
		return nil
	}
	return t.Subtopologies
}

func (t *topology) equal(other *topology) bool {
	a, _ := wire.Encode(t.layout)
	b, _ := wire.Encode(other.layout)
	return bytes.Equal(a, b)
}

// readers gives, for each topic that is consumed, the subtopology that does so.
func (t *topology) readers() map[string]string {
	readers := map[string]string{}
	for _, sub := range t.all() {
		for _, topic := range inputsOf(sub) {
			readers[topic] = sub.SubtopologyID
		}
	}
	return readers
}

// partitionsOf lists what tasks consume, by topic. A narrow topic has no partition for the last tasks.
func (t *topology) partitionsOf(set tasks, image *metadata.Image) map[string][]int32 {
	partitions := map[string][]int32{}
	for _, list := range listsOf(set) {
		i, found := slices.BinarySearchFunc(t.all(), list.SubtopologyID, func(sub subtopology, id string) int {
			return cmp.Compare(sub.SubtopologyID, id)
		})
		if !found {
			continue
		}
		for _, topic := range inputsOf(t.Subtopologies[i]) {
			for _, index := range list.Partitions {
				if image.Topic(topic).Partition(index) != nil {
					partitions[topic] = append(partitions[topic], index)
				}
			}
		}
	}
	for topic, indexes := range partitions {
		partitions[topic] = slices.Compact(slices.Sorted(slices.Values(indexes)))
	}
	return partitions
}

// hashTopics changes when a topic that the topology needs is created, deleted or grown.
func (t *topology) hashTopics(image *metadata.Image) (sum int64) {
	for _, sub := range t.Subtopologies {
		for _, name := range slices.Concat(inputsOf(sub), names(sub.StateChangelogTopics)) {
			if topic := image.Topic(name); topic != nil {
				h := fnv.New64a()
				_, _ = fmt.Fprint(h, topic.ID, len(topic.Partitions))
				sum += int64(h.Sum64())
			}
		}
	}
	return sum
}
