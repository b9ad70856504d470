package core_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
)

func (l *lab) fetchWith(broker int32, req *kmsg.FetchRequest) kmsg.FetchResponseTopicPartition {
	l.t.Helper()
	return l.fetchAnswer(l.dial(broker).send(req))
}

func (l *lab) fetchAnswer(c *call) kmsg.FetchResponseTopicPartition {
	l.t.Helper()
	return answerTo[*kmsg.FetchResponse](l, c).Topics[0].Partitions[0]
}

func longPoll(offset int64, topics ...string) *kmsg.FetchRequest {
	req := fetchRequest(topics[0], offset)
	req.MaxWaitMillis = 1000
	for _, topic := range topics[1:] {
		req.Topics = append(req.Topics, fetchRequest(topic, offset).Topics...)
	}
	return req
}

func TestFetchChecksPartitionThenEpochThenLeadership(t *testing.T) {
	l := newLab(t)
	l.assign("elsewhere", []int32{2})
	l.moveLeader(2)
	for _, c := range []struct {
		version int16
		topic   string
		epoch   int32
		want    int16
	}{
		{13, "absent", 0, code.UnknownTopicID},
		{12, "absent", 0, code.UnknownTopicOrPartition},
		{12, "elsewhere", 5, code.NotLeaderOrFollower},
		{10, "t", 0, code.FencedLeaderEpoch},
		{10, "t", 2, code.UnknownLeaderEpoch},
		{10, "t", 1, code.NotLeaderOrFollower},
		{10, "t", -1, code.NotLeaderOrFollower},
	} {
		req := longPoll(0, c.topic)
		req.Version, req.Topics[0].Partitions[0].CurrentLeaderEpoch = c.version, c.epoch
		got := l.fetchWith(1, req)
		l.wantCode(got.ErrorCode, c.want)
		l.equal("marks", []int64{got.HighWatermark, got.LastStableOffset, got.LogStartOffset}, []int64{-1, -1, -1})
	}
}

func TestFetchAboveTheHighWatermarkIsEmptyAndPrompt(t *testing.T) {
	l := newLab(t)
	l.wantProduced(l.produce(1, -1, "a", "b"), code.None)
	l.stall(3)
	l.produce(1, 1, "c", "d")
	l.equal("from inside a batch", fetchedValues(l.fetch(1, 1)), []string{"a", "b"})
	got := l.fetchWith(1, longPoll(4, "t"))
	l.wantCode(got.ErrorCode, code.None)
	l.equal("records", fetchedValues(got), []string{})
	l.wantWaiting(l.dial(1).send(longPoll(3, "t")))
	l.wantCode(l.fetchWith(1, longPoll(5, "t")).ErrorCode, code.OffsetOutOfRange)
	l.wantCode(l.fetchWith(1, longPoll(-1, "t")).ErrorCode, code.OffsetOutOfRange)
}

func TestLongPollEndsWithEnoughBytesOrTime(t *testing.T) {
	l := newLab(t)
	size := int32(len(l.batch(batch.Options{}, "a")))
	req := longPoll(0, "t", "absent")
	req.MinBytes = 2 * size
	enough := l.dial(1).send(req)
	req.Topics[0].Partitions[0].PartitionMaxBytes = size
	capped := l.dial(1).send(req)
	l.commit("a")
	l.wantWaiting(enough)
	l.commit("b")
	l.equal("records", fetchedValues(l.fetchAnswer(enough)), []string{"a", "b"})
	l.wantWaiting(capped)
	l.skip(time.Second)
	l.equal("records", fetchedValues(l.fetchAnswer(capped)), []string{"a"})
}

func TestLongPollEndsWithItsEpochAndNamesTheNewLeader(t *testing.T) {
	l := newLab(t)
	req := longPoll(0, "t")
	req.Version, req.Topics[0].TopicID, req.Topics[0].Partitions[0].CurrentLeaderEpoch = 16, l.Metadata().Topic("t").ID, 0
	poll := l.dial(1).send(req)
	l.moveLeader(3)
	got := l.fetchAnswer(poll)
	l.wantCode(got.ErrorCode, code.FencedLeaderEpoch)
	l.equal("hint", []int32{got.CurrentLeader.LeaderID, got.CurrentLeader.LeaderEpoch, answerTo[*kmsg.FetchResponse](l, poll).Brokers[0].NodeID}, []int32{3, 1, 3})
}

func TestOnlyTheFirstPartitionWithDataMayPassTheByteLimits(t *testing.T) {
	l := newLab(t)
	l.topic("u")
	l.commit("a", "b")
	l.dial(1).send(produceRequest("u", -1, l.batch(batch.Options{}, "c")))
	size := len(l.batch(batch.Options{}, "a"))
	for limit, want := range map[int][]int{0: {size, 0}, size + 20: {size + 20, 0}, 3*size - 1: {2 * size, 0}, 3 * size: {2 * size, size}} {
		req := longPoll(0, "t", "u")
		req.MaxBytes = int32(limit)
		topics := ask[*kmsg.FetchResponse](l.dial(1), req).Topics
		l.equal("bytes", []int{len(topics[0].Partitions[0].RecordBatches), len(topics[1].Partitions[0].RecordBatches)}, want)
		l.equal("last partition's mark", topics[1].Partitions[0].HighWatermark, int64(1))
	}
}

func TestAnyReplicaServesConsumersFromItsOwnLog(t *testing.T) {
	l := offlineLab(t)
	l.skip(time.Second)
	l.wantLeader(-1)
	l.wantCode(l.fetch(2, 1).ErrorCode, code.None)
	l.wantCode(l.fetch(2, 2).ErrorCode, code.OffsetOutOfRange)

	l = newLab(t)
	l.commit("a")
	poll := l.dial(2).send(longPoll(0, "t"))
	l.wantWaiting(poll)
	l.skip(500 * time.Millisecond)
	l.equal("records", fetchedValues(l.fetchAnswer(poll)), []string{"a"})
}

func TestRackSelectorPrefersAnInSyncReplicaInTheClientsRack(t *testing.T) {
	l := newLab(t, "replica.selector.class=org.apache.kafka.common.replica.RackAwareReplicaSelector", "1:broker.rack=a", "2:broker.rack=b", "3:broker.rack=b")
	wantPreferred := func(rack string, offset int64, want int32) {
		t.Helper()
		req := fetchRequest("t", offset)
		req.Rack = rack
		got := l.fetchWith(1, req)
		l.equal("preferred replica", got.PreferredReadReplica, want)
		l.equal("records beside a redirection", want >= 0 && len(got.RecordBatches) > 0, false)
	}
	l.commit("a")
	l.stall(2)
	l.produce(1, 1, "b")
	wantPreferred("a", 0, -1)
	wantPreferred("c", 0, -1)
	wantPreferred("b", 0, 3)
	l.stall(3)
	l.produce(1, 1, "c")
	wantPreferred("b", 3, -1)
	l.settle()
	wantPreferred("b", 0, -1)
}

func TestFetchAsAnUnknownReplicaIsRefused(t *testing.T) {
	l := newLab(t)
	for epoch, want := range map[int32]int16{0: code.UnknownLeaderEpoch, -1: code.NotLeaderOrFollower} {
		req := fetchRequest("t", 0)
		req.ReplicaID, req.Topics[0].Partitions[0].CurrentLeaderEpoch = 9, epoch
		l.wantCode(l.fetchWith(1, req).ErrorCode, want)
	}
}

func TestConsumerIsToldWhereItsLogDiverged(t *testing.T) {
	l := offlineLab(t, "unclean.leader.election.enable=true")
	l.commit("c")
	req := longPoll(2, "t")
	req.Topics[0].Partitions[0].LastFetchedEpoch = 0
	got := l.fetchWith(2, req)
	l.equal("answer", []any{got.ErrorCode, got.DivergingEpoch.Epoch, got.DivergingEpoch.EndOffset}, []any{code.None, int32(0), int64(1)})
	req.Topics[0].Partitions[0].LastFetchedEpoch = 9
	l.wantCode(l.fetchWith(2, req).ErrorCode, code.OffsetOutOfRange)
}
