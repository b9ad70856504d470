//go:build differential

package differential

import (
	"math"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func (w *world) commitRequest(d *dice) *kmsg.OffsetCommitRequest {
	request := &kmsg.OffsetCommitRequest{Generation: -1, RetentionTimeMillis: pick[int64](d, -1, dayMillis)}
	if m := w.member(d); !d.oneIn(4) {
		request.MemberID, request.InstanceID, request.Generation = w.credentials(m, d)
	}
	request.Topics = some(d, 2, func() kmsg.OffsetCommitRequestTopic {
		t := w.anyTopic(d)
		return kmsg.OffsetCommitRequestTopic{Topic: t.name, TopicID: t.id, Partitions: some(d, 2, func() kmsg.OffsetCommitRequestTopicPartition {
			return kmsg.OffsetCommitRequestTopicPartition{
				Partition: t.partition(d).index, Offset: twist(d, int64(d.roll(100)), -1, -2, math.MaxInt64), LeaderEpoch: pick[int32](d, -1, 0, 7, -2),
				Metadata: twist(d, pick(d, nil, new(""), new("note")), new(strings.Repeat("x", 4097))),
			}
		})}
	})
	return request
}

func offsetCommit(w *world, d *dice) call {
	version, request := pick(d, 9, 10, d.version(2, 10), d.version(2, 10)), w.commitRequest(d)
	request.Version, request.Group = version, w.realGroupID(d)
	return call{to: toCoordinator(d, groupCoordinator), request: request}
}

func offsetFetch(w *world, d *dice) call {
	request := &kmsg.OffsetFetchRequest{Version: d.version(1, 10), RequireStable: d.oneIn(2)}
	request.Groups = some(d, 2, func() kmsg.OffsetFetchRequestGroup {
		g := kmsg.OffsetFetchRequestGroup{Group: w.groupID(d), MemberEpoch: -1}
		if m := w.member(d); d.oneIn(2) {
			id, _, epoch := w.credentials(m, d)
			g.MemberID, g.MemberEpoch = twist(d, &id, nil), epoch
		}
		if d.oneIn(2) {
			g.Topics = some(d, 2, func() kmsg.OffsetFetchRequestGroupTopic {
				t := w.anyTopic(d)
				return kmsg.OffsetFetchRequestGroupTopic{Topic: t.name, TopicID: t.id, Partitions: t.indexes(d)}
			})
		}
		request.Group, request.Topics = g.Group, nil
		for _, t := range g.Topics {
			request.Topics = append(request.Topics, kmsg.OffsetFetchRequestTopic{Topic: t.Topic, Partitions: t.Partitions})
		}
		return g
	})
	return call{to: toCoordinator(d, groupCoordinator), request: request}
}

func offsetDelete(w *world, d *dice) call {
	return call{to: toCoordinator(d, groupCoordinator), request: &kmsg.OffsetDeleteRequest{Group: w.groupID(d), Topics: some(d, 2, func() kmsg.OffsetDeleteRequestTopic {
		t := w.anyTopic(d)
		return kmsg.OffsetDeleteRequestTopic{Topic: t.name, Partitions: some(d, 2, func() kmsg.OffsetDeleteRequestTopicPartition {
			return kmsg.OffsetDeleteRequestTopicPartition{Partition: t.partition(d).index}
		})}
	})}}
}

func (w *world) groupIDs(d *dice) []string { return some(d, 2, func() string { return w.groupID(d) }) }

func describeGroups(w *world, d *dice) call {
	return call{to: toCoordinator(d, groupCoordinator), request: &kmsg.DescribeGroupsRequest{Version: d.version(0, 6), Groups: w.groupIDs(d), IncludeAuthorizedOperations: d.oneIn(2)}}
}

func consumerGroupDescribe(w *world, d *dice) call {
	return call{to: toCoordinator(d, groupCoordinator), request: &kmsg.ConsumerGroupDescribeRequest{Version: d.version(0, 1), Groups: w.groupIDs(d), IncludeAuthorizedOperations: d.oneIn(2)}}
}

func deleteGroups(w *world, d *dice) call {
	return call{to: toCoordinator(d, groupCoordinator), request: &kmsg.DeleteGroupsRequest{Version: d.version(0, 3), Groups: w.groupIDs(d)}}
}

func listGroups(_ *world, d *dice) call {
	request := &kmsg.ListGroupsRequest{Version: d.version(0, 5)}
	if d.oneIn(2) {
		request.StatesFilter = some(d, 2, func() string {
			return twist(d, pick(d, "Stable", "Empty", "PreparingRebalance", "CompletingRebalance", "Reconciling", "Assigning"), "stable", " Empty ", "odd", "")
		})
	}
	if d.oneIn(2) {
		request.TypesFilter = some(d, 2, func() string { return twist(d, pick(d, "classic", "consumer"), "Classic", " consumer", "share", "odd") })
	}
	return call{to: toCoordinator(d, groupCoordinator), request: request}
}
