package protocol

import (
	"github.com/twmb/franz-go/pkg/kmsg"
)

func creating(request *kmsg.MetadataRequest) *kmsg.MetadataRequest {
	request.AllowAutoTopicCreation = true
	return request
}

func describePartitions(limit int32, names ...string) *kmsg.DescribeTopicPartitionsRequest {
	request := &kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: limit}
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.DescribeTopicPartitionsRequestTopic{Topic: name})
	}
	return request
}

func init() {
	add("metadata/every-version", func(s *session) {
		t := s.placedTopic("t", [][]int32{{2, 3, 1}})
		for _, v := range s.versions(kmsg.Metadata) {
			do(s, 1, at(v, metadataOf(t.name)))
		}
	})
	add("metadata/no-topics", func(s *session) { do(s, 2, metadataOf()) })
	add("metadata/all-topics", func(s *session) {
		s.topic()
		do(s, 1, &kmsg.MetadataRequest{Version: 12})
	})
	add("metadata/unknown-and-wrong-names", func(s *session) {
		do(s, 1, metadataOf(s.Name("missing"), s.Name("no good"), ""))
		do(s, 1, creating(metadataOf(s.Name("no good"))))
	})
	add("metadata/name-twice", func(s *session) {
		t := s.topic()
		do(s, 1, metadataOf(t.name, t.name))
	})
	add("metadata/by-id", func(s *session) {
		byID := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{TopicID: s.topic().id}, {TopicID: s.missingTopic().id}}}
		do(s, 1, at(12, byID))
		do(s, 1, at(11, byID))
	})
	add("metadata/authorized-operations", func(s *session) {
		request := at(10, metadataOf(s.topic().name, s.Name("missing")))
		request.IncludeClusterAuthorizedOperations, request.IncludeTopicAuthorizedOperations = true, true
		do(s, 1, request)
	})
	add("metadata/creates-a-topic", func(s *session) {
		do(s, 1, creating(metadataOf(s.Name("t"))))
		await(s, 1, metadataOf(s.Name("t")), func(r *kmsg.MetadataResponse) bool { return r.Topics[0].ErrorCode == 0 })
		do(s, 1, topic{name: s.Name("t")}.grow(1))
	})
	secured.add("metadata/racks-and-no-auto-creation", func(s *session) {
		do(s, 1, creating(metadataOf(s.Name("t"))))
		s.showTopic(s.Name("t"))
	})
	add("metadata/describe-partitions", func(s *session) {
		t := s.placedTopic("t", [][]int32{{1, 2}, {3, 1}})
		do(s, 1, describePartitions(100, t.name, s.Name("missing"), s.Name("no good")))
	})
	add("metadata/describe-partitions-in-pages", func(s *session) {
		first, second := s.wideTopic(), s.placedTopic("u", [][]int32{onlyFirst})
		request := describePartitions(1, second.name, first.name)
		for range 3 {
			if next := do(s, 1, request).NextCursor; next != nil {
				request.Cursor = &kmsg.DescribeTopicPartitionsRequestCursor{Topic: next.Topic, Partition: next.Partition}
			}
		}
	})
	add("metadata/describe-partitions-from-a-wrong-cursor", func(s *session) {
		t := s.topic()
		for _, cursor := range []kmsg.DescribeTopicPartitionsRequestCursor{{Topic: s.Name("other")}, {Topic: t.name, Partition: -1}, {Topic: t.name, Partition: 5}} {
			do(s, 1, with(describePartitions(10, t.name), func(r *kmsg.DescribeTopicPartitionsRequest) { r.Cursor = &cursor }))
		}
	})
}
