package protocol

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func countedTopic(name string, partitions int32, replicas int16) kmsg.CreateTopicsRequestTopic {
	return kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: partitions, ReplicationFactor: replicas}
}

func deleteTopics(version int16, names ...string) *kmsg.DeleteTopicsRequest {
	request := &kmsg.DeleteTopicsRequest{Version: version, TimeoutMillis: 60_000, TopicNames: names}
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.DeleteTopicsRequestTopic{Topic: &name})
	}
	return request
}

func (t topic) grow(count int32, replicas ...[]int32) *kmsg.CreatePartitionsRequest {
	grown := kmsg.CreatePartitionsRequestTopic{Topic: t.name, Count: count}
	for _, list := range replicas {
		grown.Assignment = append(grown.Assignment, kmsg.CreatePartitionsRequestTopicAssignment{Replicas: list})
	}
	return &kmsg.CreatePartitionsRequest{Version: 3, TimeoutMillis: 60_000, Topics: []kmsg.CreatePartitionsRequestTopic{grown}}
}

// showTopic waits for the controller's decisions to arrive, and asks for a topic's metadata.
func (s *session) showTopic(name string) {
	s.Sync()
	do(s, 1, metadataOf(name))
}

// addCreation adds a case that tries to create each topic. Version 4 is the last whose answers leave out the settings.
func addCreation(name string, topics func(*session) []kmsg.CreateTopicsRequestTopic) {
	add("create-topics/"+name, func(s *session) {
		for _, created := range topics(s) {
			do(s, 1, createTopics(4, created))
		}
	})
}

func init() {
	type topics = []kmsg.CreateTopicsRequestTopic
	add("create-topics/every-version", func(s *session) {
		for _, v := range s.versions(kmsg.CreateTopics) {
			request := createTopics(v, countedTopic(s.Name(fmt.Sprint("t", v)), 2, 1))
			do(s, 1, request)
			do(s, 2, request)
		}
	})
	add("create-topics/defaults-and-settings", func(s *session) {
		do(s, 1, createTopics(7, newTopic(s.Name("t"), nil, "retention.ms=1234567", "cleanup.policy=compact,delete")))
	})
	add("create-topics/with-an-assignment", func(s *session) {
		do(s, 1, createTopics(4, newTopic(s.Name("t"), [][]int32{{3, 1}, {2, 3}})))
		s.showTopic(s.Name("t"))
	})
	add("create-topics/validate-only", func(s *session) {
		do(s, 1, with(createTopics(7, countedTopic(s.Name("t"), 2, 2), countedTopic(s.Name("u"), 2, 4)), func(r *kmsg.CreateTopicsRequest) { r.ValidateOnly = true }))
		s.showTopic(s.Name("t"))
	})
	add("create-topics/name-twice", func(s *session) {
		twice := countedTopic(s.Name("t"), 1, 1)
		do(s, 1, createTopics(4, twice, countedTopic(s.Name("u"), 1, 1), twice))
	})
	addCreation("wrong-names", func(s *session) (all topics) {
		for _, name := range []string{"", ".", "..", s.Name("a b"), s.Name("ü"), s.Name(strings.Repeat("x", 250)), "__cluster_metadata"} {
			all = append(all, countedTopic(name, 1, 1))
		}
		return all
	})
	addCreation("names-collide", func(s *session) topics {
		return topics{countedTopic(s.Name("a.b"), 1, 1), countedTopic(s.Name("a_b"), 1, 1)}
	})
	addCreation("wrong-counts", func(s *session) topics {
		t := s.Name("t")
		return topics{countedTopic(t, 0, 1), countedTopic(t, -2, 1), countedTopic(t, 1, 0), countedTopic(t, 1, -2), countedTopic(t, 1, 4)}
	})
	addCreation("too-many-partitions", func(s *session) topics { return topics{countedTopic(s.Name("t"), 2_000_000, 4)} })
	addCreation("wrong-assignments", func(s *session) (all topics) {
		for _, replicas := range [][][]int32{{{1, 1}}, {{9}}, {{}}, {{1, 2}, {1}}, {{-1}}} {
			all = append(all, newTopic(s.Name("t"), replicas))
		}
		gap, counted := newTopic(s.Name("t"), [][]int32{onlyFirst}), newTopic(s.Name("u"), [][]int32{onlyFirst})
		gap.ReplicaAssignment[0].Partition, counted.NumPartitions = 1, 1
		return append(all, gap, counted)
	})
	addCreation("wrong-settings", func(s *session) (all topics) {
		for i, setting := range []string{"odd=1", "retention.ms=soon", "min.insync.replicas=0", "cleanup.policy=odd", "compression.type=odd", "segment.bytes=100"} {
			all = append(all, newTopic(s.Name(fmt.Sprint("t", i)), [][]int32{onlyFirst}, setting))
		}
		null := newTopic(s.Name("null"), nil, "retention.ms=1")
		null.Configs[0].Value = nil
		return append(all, null)
	})
}

// These run alone, since Kafka 3 drops all empty groups whenever a topic is deleted.
func init() {
	plain.addAlone("delete-topics/every-version", func(s *session) {
		for _, v := range s.versions(kmsg.DeleteTopics) {
			name := s.Name(fmt.Sprint("t", v))
			quietly(s, 1, createTopics(4, countedTopic(name, 1, 1)))
			do(s, 1, deleteTopics(v, name))
			do(s, 1, deleteTopics(v, name))
		}
	})
	plain.addAlone("delete-topics/by-id", func(s *session) {
		t := s.topic()
		for _, named := range []kmsg.DeleteTopicsRequestTopic{{}, {Topic: &t.name, TopicID: t.id}, {TopicID: t.id}, {TopicID: t.id}} {
			do(s, 1, with(deleteTopics(6), func(r *kmsg.DeleteTopicsRequest) { r.Topics = append(r.Topics, named) }))
		}
	})
	plain.addAlone("delete-topics/named-twice", func(s *session) {
		t := s.topic()
		do(s, 1, deleteTopics(5, t.name, t.name))
		do(s, 1, with(deleteTopics(6, t.name), func(r *kmsg.DeleteTopicsRequest) {
			r.Topics = append(r.Topics, kmsg.DeleteTopicsRequestTopic{TopicID: t.id})
		}))
	})
	plain.addAlone("delete-topics/and-create-again", func(s *session) {
		old := s.filledTopic()
		do(s, 1, metadataOf(old.name))
		do(s, 1, deleteTopics(6, old.name))
		s.showTopic(s.topic().name)
		do(s, 1, old.listOffset(latest))
		do(s, 1, at(13, old.fetch(0)))
	})
	plain.addAlone("delete-topics/ends-a-waiting-fetch", func(s *session) {
		t := s.topic()
		parked := send(s, 1, waiting(50_000, 1, t.fetch(0)))
		parked.Within(moment)
		quietly(s, 1, deleteTopics(6, t.name))
		parked.Wait()
	})
}

func init() {
	add("create-partitions/every-version", func(s *session) {
		t := s.topic()
		for _, v := range s.versions(kmsg.CreatePartitions) {
			do(s, 1, at(v, t.grow(2+int32(v), []int32{2})))
			do(s, 1, at(v, s.missingTopic().grow(2)))
		}
		s.showTopic(t.name)
	})
	add("create-partitions/refused", func(s *session) {
		t := s.wideTopic()
		for _, request := range []*kmsg.CreatePartitionsRequest{t.grow(2), t.grow(1), t.grow(4, onlyFirst), t.grow(3, everywhere), t.grow(3, []int32{9})} {
			do(s, 1, request)
		}
		do(s, 1, with(t.grow(3), func(r *kmsg.CreatePartitionsRequest) { r.Topics = append(r.Topics, r.Topics[0]) }))
	})
	add("create-partitions/validate-only", func(s *session) {
		t := s.topic()
		do(s, 1, with(t.grow(3), func(r *kmsg.CreatePartitionsRequest) { r.ValidateOnly = true }))
		s.showTopic(t.name)
	})
}
