package protocol

import (
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// moveTo reassigns partition 0, and waits until that is complete.
func (s *session) moveTo(t topic, replicas ...int32) {
	quietly(s, 1, t.reassign(0, replicas))
	await(s, 1, metadataOf(t.name), func(r *kmsg.MetadataResponse) bool {
		return slices.ContainsFunc(r.Topics[0].Partitions, func(p kmsg.MetadataResponseTopicPartition) bool {
			return p.Partition == 0 && slices.Equal(p.Replicas, replicas) && len(p.ISR) == len(replicas)
		})
	})
	s.Sync()
}

func init() {
	add("found/page-of-a-nameless-topic", func(s *session) {
		do(s, 1, &kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: 9, Topics: []kmsg.DescribeTopicPartitionsRequestTopic{{}, {Topic: s.Name("t")}}})
	})
	add("found/settings-of-no-such-type", func(s *session) {
		do(s, 1, &kmsg.DescribeConfigsRequest{Version: 2, Resources: []kmsg.DescribeConfigsRequestResource{
			{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: s.Name("t")}, {ResourceName: s.Name("t")},
		}})
	})
	add("found/settings-replaced-twice", func(s *session) {
		twice := slices.Repeat([]kmsg.AlterConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: s.Name("t")}}, 2)
		send(s, 1, &kmsg.AlterConfigsRequest{Version: 1, Resources: twice}).Within(10 * moment)
	})
	add("found/no-such-operation-on-a-setting", func(s *session) {
		for _, names := range [][2]string{{"compression.type", "message.timestamp.type"}, {"message.timestamp.type", "compression.type"}} {
			do(s, 1, &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{
				{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: s.Name("other")},
				{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: s.Name("t"), Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{
					{Name: names[0], Op: 4, Value: new("a")}, {Name: names[1], Op: kmsg.IncrementalAlterConfigOpAppend, Value: new("a")},
				}},
			}})
		}
	})
	add("found/unknown-resource-types-are-one", func(s *session) {
		do(s, 1, &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{ResourceName: "a"}, {ResourceType: 99, ResourceName: "a"}}})
		send(s, 1, &kmsg.AlterConfigsRequest{Version: 1, Resources: []kmsg.AlterConfigsRequestResource{{ResourceName: "a"}, {ResourceType: 99, ResourceName: "a"}}}).Within(10 * moment)
	})
	add("found/edit-before-the-name", func(s *session) {
		do(s, 1, resource{kmsg.ConfigResourceTypeTopic, ""}.alter(kmsg.IncrementalAlterConfigOpAppend, "retention.ms", new("1")))
	})
	add("found/list-items-as-spelt", func(s *session) {
		r := resource{kmsg.ConfigResourceTypeTopic, s.topic().name}
		do(s, 1, r.alter(kmsg.IncrementalAlterConfigOpAppend, "cleanup.policy", new("")))
		do(s, 1, r.alter(kmsg.IncrementalAlterConfigOpSubtract, "cleanup.policy", new(" delete ")))
		s.Sync()
		do(s, 1, r.describe("cleanup.policy"))
	})
	add("found/new-partitions-follow-the-third", func(s *session) {
		t := s.placedTopic("t", [][]int32{onlyFirst, onlyFirst, onlyFirst})
		s.moveTo(t, 1, 2)
		for _, replicas := range [][]int32{{1, 2}, onlyFirst} {
			do(s, 1, &kmsg.CreatePartitionsRequest{TimeoutMillis: 60_000, ValidateOnly: true, Topics: []kmsg.CreatePartitionsRequestTopic{
				{Topic: t.name, Count: 4, Assignment: []kmsg.CreatePartitionsRequestTopicAssignment{{Replicas: replicas}}},
			}})
		}
	})
	add("found/new-partitions-after-a-change", func(s *session) {
		t := s.placedTopic("t", slices.Repeat([][]int32{onlyFirst}, 5))
		quietly(s, 1, t.reassign(2, []int32{1, 2}))
		for _, replicas := range [][]int32{{1, 2}, onlyFirst} {
			do(s, 1, &kmsg.CreatePartitionsRequest{TimeoutMillis: 60_000, ValidateOnly: true, Topics: []kmsg.CreatePartitionsRequestTopic{
				{Topic: t.name, Count: 6, Assignment: []kmsg.CreatePartitionsRequestTopicAssignment{{Replicas: replicas}}},
			}})
		}
	})
	plain.addAlone("found/deleted-by-id-and-twice-by-name", func(s *session) {
		for _, suffix := range []string{"ids", "names"} {
			t := s.placedTopic(suffix, [][]int32{onlyFirst})
			byID, byName := kmsg.DeleteTopicsRequestTopic{TopicID: t.id}, kmsg.DeleteTopicsRequestTopic{Topic: &t.name}
			again := map[string]kmsg.DeleteTopicsRequestTopic{"ids": byID, "names": byName}[suffix]
			do(s, 1, &kmsg.DeleteTopicsRequest{Version: 6, TimeoutMillis: 60_000, Topics: []kmsg.DeleteTopicsRequestTopic{byID, byName, again, {}, {}}})
		}
	})
	plain.addAlone("found/spaces-around-min-isr", func(s *session) {
		t := s.replicatedTopic()
		s.moveTo(t, 2, 1, 3)
		quietly(s, 1, resource{kmsg.ConfigResourceTypeTopic, t.name}.set("min.insync.replicas", " 2 "))
		other := s.placedTopic("other", [][]int32{everywhere})
		s.moveTo(other, 2, 1, 3)
		do(s, 1, with(other.elect(preferred, 0), func(r *kmsg.ElectLeadersRequest) { r.Topics = append(r.Topics, t.elect(preferred, 0).Topics...) }))
		s.Sync()
		do(s, 1, metadataOf(other.name))
		do(s, 1, t.reassign(0, []int32{3, 1, 2}))
		quietly(s, 1, deleteTopics(5, t.name))
	})
	add("found/elected-twice", func(s *session) {
		t := s.replicatedTopic()
		s.moveTo(t, 2, 1, 3)
		do(s, 1, t.elect(preferred, 0, 0))
		s.Sync()
		do(s, 1, metadataOf(t.name))
	})
	add("found/removed-replica-stays-eligible", func(s *session) {
		t := s.placedTopic("t", [][]int32{{1, 2}}, "min.insync.replicas=2")
		s.moveTo(t, 1)
		do(s, 1, &kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: 9, Topics: []kmsg.DescribeTopicPartitionsRequestTopic{{Topic: t.name}}})
	})
}
