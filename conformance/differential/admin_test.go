//go:build differential

package differential

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/observe"
)

func anyBroker(d *dice) int32 { return pick[int32](d, 1, 2, 3) }

type setting struct {
	name  string
	value *string
}

func topicSetting(d *dice) setting {
	valid := pick(d,
		setting{"max.message.bytes", new("2000")}, setting{"cleanup.policy", new("compact")}, setting{"cleanup.policy", new("compact,delete")},
		setting{"message.timestamp.type", new("LogAppendTime")}, setting{"message.timestamp.before.max.ms", new("86400000")},
		setting{"compression.type", new("uncompressed")}, setting{"min.insync.replicas", new("2")}, setting{"retention.ms", new("-1")},
	)
	return twist(d, valid,
		setting{valid.name, nil}, setting{valid.name, new("")}, setting{valid.name, new("odd")}, setting{valid.name, new(" " + *valid.value + " ")},
		setting{"odd", new("1")}, setting{"min.insync.replicas", new("0")}, setting{"segment.bytes", new("14")}, setting{"cleanup.policy", new("delete,delete")},
	)
}

// createOwnTopic opens a sequence, so it takes no twist. Unreplicated partitions cost Kafka least.
func createOwnTopic(w *world, d *dice) call {
	return createTopics(w, &dice{step: step{rolls: d.rolls}})
}

// createTopics says where replicas go unless it only validates, since Kafka would place them at random.
func createTopics(w *world, d *dice) call {
	together, apart := [][]int32{{1}, {1}}, [][]int32{{1}, {2}}
	layout := pick(d, together, together, apart, together, together, [][]int32{{1, 2}, {1, 3}})
	layout = twist(d, layout, [][]int32{{1, 1}}, [][]int32{{9}}, [][]int32{{}}, [][]int32{{1}, {1, 2}})
	t := kmsg.CreateTopicsRequestTopic{
		Topic: twist(d, w.own.name, w.prefix+"not legal", "", ".."), NumPartitions: twist[int32](d, -1, 2, 0), ReplicationFactor: twist[int16](d, -1, 1, 0),
		ReplicaAssignment: observe.Assignment(layout...),
	}
	for range d.roll(3) {
		s := topicSetting(d)
		t.Configs = append(t.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: s.name, Value: s.value})
	}
	request := &kmsg.CreateTopicsRequest{Version: d.version(2, 7), TimeoutMillis: longMillis}
	if request.ValidateOnly = len(d.twists) > 0 && d.oneIn(2); request.ValidateOnly {
		t.Topic = twist(d, w.prefix+"new", t.Topic)
		if d.oneIn(2) {
			t.ReplicaAssignment, t.NumPartitions, t.ReplicationFactor = nil, pick[int32](d, 1, -1, 3, 0, -2), pick[int16](d, 1, -1, 3, 4, 0, -2)
		}
	}
	request.Topics = twist(d, []kmsg.CreateTopicsRequestTopic{t}, []kmsg.CreateTopicsRequestTopic{t, t}, nil)
	return call{to: anyBroker(d), request: request}
}

func deleteTopics(w *world, d *dice) call {
	if len(w.own.partitions) == 0 && !d.oneIn(4) {
		return createTopics(w, d)
	}
	request := &kmsg.DeleteTopicsRequest{Version: d.version(1, 6), TimeoutMillis: longMillis}
	request.Topics = some(d, 2, func() kmsg.DeleteTopicsRequestTopic {
		t := w.ownTopic(d)
		request.TopicNames = append(request.TopicNames, t.name)
		byName, byID := kmsg.DeleteTopicsRequestTopic{Topic: &t.name}, kmsg.DeleteTopicsRequestTopic{TopicID: t.id}
		return twist(d, pick(d, byName, byID), kmsg.DeleteTopicsRequestTopic{Topic: &t.name, TopicID: t.id}, kmsg.DeleteTopicsRequestTopic{})
	})
	return call{to: anyBroker(d), request: request}
}

func createPartitions(w *world, d *dice) call {
	t, count := w.ownTopic(d), int32(len(w.own.partitions))
	added := kmsg.CreatePartitionsRequestTopicAssignment{Replicas: twist(d, t.partition(d).replicas, []int32{9}, []int32{1, 2, 3}, []int32{2, 2}, []int32{})}
	grown := kmsg.CreatePartitionsRequestTopic{Topic: t.name, Count: twist(d, count+1, count, count+2, 0, -1), Assignment: []kmsg.CreatePartitionsRequestTopicAssignment{added}}
	request := &kmsg.CreatePartitionsRequest{Version: d.version(0, 3), TimeoutMillis: longMillis, ValidateOnly: d.oneIn(3)}
	if request.ValidateOnly && d.oneIn(2) {
		grown.Assignment = nil
	}
	request.Topics = twist(d, []kmsg.CreatePartitionsRequestTopic{grown}, []kmsg.CreatePartitionsRequestTopic{grown, grown}, nil)
	return call{to: anyBroker(d), request: request}
}

func alterConfigs(w *world, d *dice) call {
	return call{to: anyBroker(d), request: &kmsg.AlterConfigsRequest{Version: d.version(0, 2), ValidateOnly: d.oneIn(3), Resources: some(d, 1, func() kmsg.AlterConfigsRequestResource {
		return kmsg.AlterConfigsRequestResource{ResourceType: resourceType(d), ResourceName: w.ownTopic(d).name, Configs: some(d, 2, func() kmsg.AlterConfigsRequestResourceConfig {
			s := topicSetting(d)
			return kmsg.AlterConfigsRequestResourceConfig{Name: s.name, Value: s.value}
		})}
	})}}
}

func resourceType(d *dice) kmsg.ConfigResourceType {
	return twist(d, kmsg.ConfigResourceTypeTopic, 0, 1)
}

func incrementalAlterConfigs(w *world, d *dice) call {
	resources := some(d, 1, func() kmsg.IncrementalAlterConfigsRequestResource {
		return kmsg.IncrementalAlterConfigsRequestResource{ResourceType: resourceType(d), ResourceName: w.ownTopic(d).name, Configs: some(d, 2, func() kmsg.IncrementalAlterConfigsRequestResourceConfig {
			s := topicSetting(d)
			return kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: s.name, Value: s.value, Op: twist(d, pick[kmsg.IncrementalAlterConfigOp](d, 0, 0, 1, 2, 0, 3), 4)}
		})}
	})
	return call{to: anyBroker(d), request: &kmsg.IncrementalAlterConfigsRequest{Version: d.version(0, 1), ValidateOnly: d.oneIn(3), Resources: resources}}
}

func describeConfigs(w *world, d *dice) call {
	resources := some(d, 2, func() kmsg.DescribeConfigsRequestResource {
		resource := kmsg.DescribeConfigsRequestResource{ResourceType: resourceType(d), ResourceName: w.anyTopic(d).name}
		if !d.oneIn(4) {
			resource.ConfigNames = some(d, 3, func() string { return topicSetting(d).name })
		}
		return resource
	})
	return call{to: anyBroker(d), request: &kmsg.DescribeConfigsRequest{Version: d.version(1, 4), Resources: resources, IncludeSynonyms: d.oneIn(2), IncludeDocumentation: d.oneIn(4)}}
}

func metadata(w *world, d *dice) call {
	request := &kmsg.MetadataRequest{Version: d.version(0, 13), AllowAutoTopicCreation: d.oneIn(2), IncludeClusterAuthorizedOperations: d.oneIn(2), IncludeTopicAuthorizedOperations: d.oneIn(2)}
	if !d.oneIn(8) {
		request.Topics = some(d, 2, func() kmsg.MetadataRequestTopic {
			t := w.anyTopic(d)
			byName, byID := kmsg.MetadataRequestTopic{Topic: &t.name}, kmsg.MetadataRequestTopic{TopicID: t.id}
			if request.Version >= 12 && d.oneIn(3) {
				return byID
			}
			return twist(d, byName, byID, kmsg.MetadataRequestTopic{Topic: &t.name, TopicID: t.id})
		})
	}
	return call{to: anyBroker(d), request: request}
}

// describeTopicPartitions always names topics, as pages of all would hold those of other sequences.
func describeTopicPartitions(w *world, d *dice) call {
	request := &kmsg.DescribeTopicPartitionsRequest{ResponsePartitionLimit: twist(d, pick[int32](d, 2000, 1, 2, 3), 0, -1)}
	for range 1 + d.roll(3) {
		request.Topics = append(request.Topics, kmsg.DescribeTopicPartitionsRequestTopic{Topic: w.anyTopic(d).name})
	}
	if t := w.anyTopic(d); d.oneIn(3) {
		request.Cursor = &kmsg.DescribeTopicPartitionsRequestCursor{Topic: t.name, Partition: t.partition(d).index}
	}
	return call{to: anyBroker(d), request: request}
}

func findCoordinator(w *world, d *dice) call {
	request := &kmsg.FindCoordinatorRequest{Version: d.version(0, 6), CoordinatorType: twist(d, pick[int8](d, 0, 1), 9, -1), CoordinatorKey: w.groupID(d), CoordinatorKeys: w.groupIDs(d)}
	return call{to: anyBroker(d), request: request}
}

func electLeaders(w *world, d *dice) call {
	t := w.ownTopic(d)
	return call{to: anyBroker(d), request: &kmsg.ElectLeadersRequest{
		Version: d.version(0, 2), ElectionType: twist(d, pick[int8](d, 0, 0, 1), 2), TimeoutMillis: longMillis,
		Topics: []kmsg.ElectLeadersRequestTopic{{Topic: t.name, Partitions: t.indexes(d)}},
	}}
}

// reassign moves or reorders replicas, which is how a partition gets into later leader epochs.
func reassign(w *world, d *dice) call {
	t := w.ownTopic(d)
	moved := kmsg.AlterPartitionAssignmentsRequestTopicPartition{
		Partition: t.partition(d).index,
		Replicas:  twist(d, pick(d, []int32{2, 1}, []int32{1, 2}, []int32{2}, []int32{1}), nil, []int32{}, []int32{9}, []int32{1, 1}),
	}
	return call{to: anyBroker(d), request: &kmsg.AlterPartitionAssignmentsRequest{
		Version: d.version(0, 1), TimeoutMillis: longMillis, AllowReplicationFactorChange: !d.oneIn(4),
		Topics: []kmsg.AlterPartitionAssignmentsRequestTopic{{Topic: t.name, Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{moved}}},
	}}
}
