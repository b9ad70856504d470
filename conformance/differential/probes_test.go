//go:build differential

package differential

import (
	"cmp"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func isOneOf(request kmsg.Request, keys ...kmsg.Key) bool {
	return slices.Contains(keys, kmsg.Key(request.Key()))
}

func readsGroups(request kmsg.Request) bool {
	return isOneOf(request, kmsg.ListGroups, kmsg.DescribeGroups, kmsg.ConsumerGroupDescribe, kmsg.StreamsGroupDescribe,
		kmsg.ShareGroupDescribe, kmsg.OffsetFetch)
}

func changesMembers(request kmsg.Request) bool {
	return isOneOf(request, kmsg.JoinGroup, kmsg.LeaveGroup, kmsg.ConsumerGroupHeartbeat)
}

// changesMetadata reports a request that the controller decides, and brokers hear of later.
func changesMetadata(request kmsg.Request) bool {
	return isOneOf(request, kmsg.CreateTopics, kmsg.DeleteTopics, kmsg.CreatePartitions, kmsg.AlterConfigs,
		kmsg.IncrementalAlterConfigs, kmsg.ElectLeaders, kmsg.AlterPartitionAssignments, kmsg.AlterClientQuotas)
}

// probes are the reads that follow a request. They show at once what it has done, and let Kafka
// finish what it does in the background.
func (w *world) probes(request kmsg.Request) []call {
	switch kmsg.Key(request.Key()) {
	case kmsg.Produce, kmsg.WriteTxnMarkers:
		return w.probeEnds()
	case kmsg.ShareGroupHeartbeat, kmsg.AlterShareGroupOffsets, kmsg.DeleteShareGroupOffsets:
		return w.probeShares()
	case kmsg.ShareFetch, kmsg.ShareAcknowledge:
		return w.probeShares()[:1]
	case kmsg.StreamsGroupHeartbeat:
		return []call{w.probeStreams()}
	case kmsg.EndTxn, kmsg.InitProducerID:
		describe := &kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{w.prefix + "x", w.prefix + "y"}}
		return append([]call{{to: txnCoordinator, request: describe}}, w.probeEnds()...)
	}
	if changesMembers(request) && w.modern {
		return []call{{to: groupCoordinator, request: &kmsg.ConsumerGroupDescribeRequest{Version: 1, Groups: []string{w.group(), w.prefix + "other"}}}}
	}
	if changesMetadata(request) {
		return []call{probeTopic(&w.own)}
	}
	return nil
}

// probeEnds asks each leader for its high watermarks.
func (w *world) probeEnds() (probes []call) {
	for broker := int32(1); broker <= 3; broker++ {
		asked := kmsg.ListOffsetsRequestTopic{Topic: w.own.name}
		for _, p := range w.own.partitions {
			if p.leader == broker {
				asked.Partitions = append(asked.Partitions, kmsg.ListOffsetsRequestTopicPartition{Partition: p.index, CurrentLeaderEpoch: -1, Timestamp: -1})
			}
		}
		if len(asked.Partitions) == 0 {
			continue
		}
		request := &kmsg.ListOffsetsRequest{Version: 7, ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{asked}}
		probes = append(probes, learning(call{to: broker, request: request}, func(r *kmsg.ListOffsetsResponse) {
			for _, p := range r.Topics[0].Partitions {
				w.ends[p.Partition] = max(p.Offset, 0)
			}
		}))
	}
	return probes
}

// probeTopic keeps the id of a deleted topic, for requests that come too late.
func probeTopic(t *topic) call {
	request := &kmsg.MetadataRequest{Version: 13, Topics: []kmsg.MetadataRequestTopic{{Topic: new(t.name)}}}
	return learning(call{to: 1, request: request}, func(r *kmsg.MetadataResponse) {
		t.id, t.partitions = cmp.Or(r.Topics[0].TopicID, t.id), nil
		for _, p := range r.Topics[0].Partitions {
			t.partitions = append(t.partitions, partition{index: p.Partition, leader: p.Leader, epoch: p.LeaderEpoch, replicas: p.Replicas})
		}
		slices.SortFunc(t.partitions, func(a, b partition) int { return cmp.Compare(a.index, b.index) })
	})
}
