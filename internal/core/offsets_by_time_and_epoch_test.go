package core_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
)

func listOffsetsRequest(version int16, timestamp int64) *kmsg.ListOffsetsRequest {
	return &kmsg.ListOffsetsRequest{Version: version, ReplicaID: -1, Topics: []kmsg.ListOffsetsRequestTopic{
		{Topic: "t", Partitions: []kmsg.ListOffsetsRequestTopicPartition{{CurrentLeaderEpoch: -1, Timestamp: timestamp}}},
	}}
}

func (l *lab) listOffset(broker int32, version int16, timestamp int64) kmsg.ListOffsetsResponseTopicPartition {
	l.t.Helper()
	return ask[*kmsg.ListOffsetsResponse](l.dial(broker), listOffsetsRequest(version, timestamp)).Topics[0].Partitions[0]
}

func TestListOffsetsLooksInsideCommittedBatches(t *testing.T) {
	l := newLab(t)
	l.equal("highest timestamp of an empty log", l.listOffset(1, 11, -3).Offset, int64(-1))
	l.offer(batch.Build(batch.Options{Codec: batch.Gzip}, batch.Record{Timestamp: 10}, batch.Record{Timestamp: 30}, batch.Record{Timestamp: 30}).Bytes)
	l.moveLeader(2)
	l.moveLeader(1)
	l.stall(3)
	l.offer(batch.Build(batch.Options{}, batch.Record{Timestamp: 30}).Bytes)
	want := func(timestamp int64, offsetTimeEpoch ...int64) {
		t.Helper()
		got := l.listOffset(1, 11, timestamp)
		l.wantCode(got.ErrorCode, code.None)
		l.equal("offset, timestamp and epoch", []int64{got.Offset, got.Timestamp, int64(got.LeaderEpoch)}, offsetTimeEpoch)
	}
	want(-1, 3, -1, 2)
	want(-2, 0, -1, 0)
	want(-3, 1, 30, 0)
	want(-4, 0, -1, 0)
	want(11, 1, 30, 0)
	want(31, -1, -1, -1)
	l.offer(batch.Build(batch.Options{}, batch.Record{Timestamp: 40}).Bytes)
	want(31, -1, -1, -1)

	asTool := listOffsetsRequest(11, -1)
	asTool.ReplicaID = -2
	l.equal("a follower's log end", ask[*kmsg.ListOffsetsResponse](l.dial(2), asTool).Topics[0].Partitions[0].Offset, int64(5))
}

func TestListOffsetsRefusals(t *testing.T) {
	l := newLab(t)
	l.wantCode(l.listOffset(2, 11, -1).ErrorCode, code.NotLeaderOrFollower)
	for version, timestamp := range map[int16]int64{6: -3, 7: -4, 8: -5, 10: -6, 11: math.MinInt64} {
		l.wantCode(l.listOffset(1, version, timestamp).ErrorCode, code.UnsupportedVersion)
	}
	twice := listOffsetsRequest(11, -1)
	twice.Topics = append(twice.Topics, twice.Topics...)
	l.wantCode(ask[*kmsg.ListOffsetsResponse](l.dial(1), twice).Topics[0].Partitions[0].ErrorCode, code.InvalidRequest)
}

func TestOffsetForLeaderEpochFollowsTheEpochHistory(t *testing.T) {
	l := newLab(t)
	l.moveLeader(2)
	l.commit("in epoch 1")
	l.moveLeader(3)
	l.moveLeader(1)
	l.stall(3)
	l.produce(1, 1, "in epoch 3", "and uncommitted")
	end := func(broker, epoch int32) kmsg.OffsetForLeaderEpochResponseTopicPartition {
		return ask[*kmsg.OffsetForLeaderEpochResponse](l.dial(broker), &kmsg.OffsetForLeaderEpochRequest{Version: 4, ReplicaID: -1, Topics: []kmsg.OffsetForLeaderEpochRequestTopic{
			{Topic: "t", Partitions: []kmsg.OffsetForLeaderEpochRequestTopicPartition{{CurrentLeaderEpoch: -1, LeaderEpoch: epoch}}},
		}}).Topics[0].Partitions[0]
	}
	for epoch, want := range map[int32][]int64{-1: {-1, -1}, 0: {0, 0}, 1: {1, 1}, 2: {1, 1}, 3: {3, 3}, 4: {-1, -1}} {
		got := end(1, epoch)
		l.wantCode(got.ErrorCode, code.None)
		l.equal(fmt.Sprint("end of epoch ", epoch), []int64{int64(got.LeaderEpoch), got.EndOffset}, want)
	}
	l.wantCode(end(2, 1).ErrorCode, code.NotLeaderOrFollower)
}
