package core_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

func TestOlderEpochCommitsOnlyOnPartitionsHeldSince(t *testing.T) {
	l := newConsumerLab(t)
	a, b := l.revokingPair()
	l.wantOutcome(a.commitOn(2, 3), code.None)
	l.converge(a, b)
	l.wantOutcome(a.commitOn(3, 3), code.None)
	l.wantOutcome(a.commitOn(2, 0, 1), code.None)
	l.wantOutcome(a.commitOn(2, 0, 3), code.StaleMemberEpoch)
	l.wantOutcome(b.commitOn(2, 3), code.StaleMemberEpoch)
	l.wantOutcome(a.commitOn(4, 0), code.StaleMemberEpoch)
	l.wantOutcome(l.newMember().commit(1), code.UnknownMemberID)
	old := a.commitRequest("w", 1)
	old.Version = 8
	l.wantOutcome(a.send(old), code.UnsupportedVersion)
}

func TestOffsetFetchByAConsumerNeedsItsExactEpoch(t *testing.T) {
	l := newConsumerLab(t)
	l.consumerPair()
	resp := ask[*kmsg.OffsetFetchResponse](l.dial(1), &kmsg.OffsetFetchRequest{Version: 9, Groups: []kmsg.OffsetFetchRequestGroup{
		{Group: "g", MemberID: new("a"), MemberEpoch: 3},
		{Group: "g", MemberID: new("a"), MemberEpoch: 2},
		{Group: "g", MemberID: new("z"), MemberEpoch: 3},
		{Group: "g", MemberEpoch: -1},
	}})
	for i, want := range []int16{code.None, code.StaleMemberEpoch, code.UnknownMemberID, code.None} {
		l.wantCode(resp.Groups[i].ErrorCode, want)
	}
}

func TestConsumerOffsetsExpireFromTheCommitOnceUnsubscribed(t *testing.T) {
	l := newConsumerLab(t, "offsets.retention.minutes=1", "offsets.retention.check.interval.ms=1000")
	a := l.newConsumer("a")
	a.beat(a.full())
	l.wantOutcome(a.commit(5), code.None)
	l.wantOutcome(a.commitOn(2, 0), code.None)
	for range 2 {
		a.wantOffset("t", 5)
		l.skip(31 * time.Second)
		a.beat(a.bare())
	}
	a.wantOffset("t", -1)
	a.wantOffset("w", 1)
	a.beat(a.at(-1))
	l.skip(time.Second)
	l.equal("groups", len(l.Groups()), 0)
}

func TestConsumerGroupIsListedAndDeleted(t *testing.T) {
	l := newConsumerLab(t)
	a := l.newConsumer("a")
	a.beat(a.full())
	l.wantOutcome(a.commitOn(2, 0), code.None)
	listed := ask[*kmsg.ListGroupsResponse](l.dial(1), &kmsg.ListGroupsRequest{Version: 5, TypesFilter: []string{"Consumer"}})
	l.equal("listed", listed.Groups, []kmsg.ListGroupsResponseGroup{{Group: "g", ProtocolType: "consumer", GroupState: "Stable", GroupType: "consumer"}})
	l.wantCode(ask[*kmsg.DescribeGroupsResponse](l.dial(1), &kmsg.DescribeGroupsRequest{Version: 6, Groups: []string{"g"}}).Groups[0].ErrorCode, code.GroupIDNotFound)
	deleteOffset := &kmsg.OffsetDeleteRequest{Group: "g", Topics: []kmsg.OffsetDeleteRequestTopic{{Topic: "w", Partitions: make([]kmsg.OffsetDeleteRequestTopicPartition, 1)}}}
	l.wantCode(ask[*kmsg.OffsetDeleteResponse](l.dial(1), deleteOffset).Topics[0].Partitions[0].ErrorCode, code.GroupSubscribedToTopic)

	deleteGroup := &kmsg.DeleteGroupsRequest{Version: 2, Groups: []string{"g"}}
	l.wantOutcome(a.send(deleteGroup), code.NonEmptyGroup)
	a.beat(a.at(-1))
	l.wantOutcome(a.send(deleteGroup), code.None)
	l.must(l.Elect(metadata.OffsetsTopic, 0, 2, false))
	l.equal("groups under a new coordinator", len(l.Groups()), 0)
}

func TestConsumerHeartbeatWaitsForFollowersAndIsNotUndone(t *testing.T) {
	l := newConsumerLab(t)
	a := l.newConsumer("a")
	l.stall(3)
	join := a.send(a.full())
	l.wantWaiting(join)
	l.wantCode(l.describeConsumers(1).ErrorCode, code.GroupIDNotFound)
	l.skip(5 * time.Second)
	l.wantCode(answerTo[*kmsg.ConsumerGroupHeartbeatResponse](l.lab, join).ErrorCode, code.CoordinatorNotAvailable)
	l.skip(15 * time.Second)
	l.equal("state", l.describeConsumers(1).State, groups.Stable)
	a.step(2, "w0", "w1", "w2", "w3")
}

func TestRebalanceGoesOnUnderANewCoordinatorAfterCompaction(t *testing.T) {
	l := newGroupLab(t, "log.cleanup.policy=compact")
	l.wideTopic("w", 4)
	a, b := l.revokingPair()
	c := l.newConsumer("c")
	c.topics, c.regex, c.instanceID, c.assignor = nil, new("t"), new("i"), new("uniform")
	c.beat(c.full())
	before, records := l.describeConsumers(1), l.groupRecords()
	l.must(l.Compact(metadata.OffsetsTopic))
	l.equal("compaction removed records", l.groupRecords() < records, true)
	l.must(l.MoveCoordinator("g", 2))
	l.equal("description", l.describeConsumers(2), before)

	a.broker, b.broker, c.broker = 2, 2, 2
	l.wantOutcome(a.commitOn(2, 3), code.None)
	l.skip(groupRebalance - time.Millisecond)
	c.step(4, "t0")
	b.step(4)
	l.skip(time.Millisecond)
	l.wantGroup(groups.Assigning, 5, b.groupMember, c.groupMember)
}

func (l groupLab) groupRecords() int {
	_, batches, err := l.Replica(metadata.OffsetsTopic, 0, 2)
	l.must(err)
	return len(valuesOf(batches))
}
