package core_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

const (
	offsetRetention = 7 * 24 * time.Hour
	expiryCheck     = 10 * time.Minute
)

func TestCommitsFromOutsideTheGroup(t *testing.T) {
	l := newGroupLab(t)
	outsider := l.newMember()
	req := outsider.commitRequest("t", 1)
	req.Generation = 1
	l.wantOutcome(outsider.send(req), code.GroupIDNotFound)
	req.Version = 8
	l.wantOutcome(outsider.send(req), code.IllegalGeneration)
	l.wantOutcome(outsider.commit(1_000_000), code.None)
	l.pair()
	l.wantOutcome(outsider.commit(2), code.UnknownMemberID)
	outsider.wantOffset("t", 1_000_000)
}

func TestCommitIsJudgedByPartition(t *testing.T) {
	l := newGroupLab(t)
	a := l.newMember()
	req := a.commitRequest("t", 1)
	req.Topics[0].Partitions = append(req.Topics[0].Partitions,
		kmsg.OffsetCommitRequestTopicPartition{Partition: 1}, kmsg.OffsetCommitRequestTopicPartition{Offset: 2, Metadata: new(strings.Repeat("x", 4097))})
	outcomes := ask[*kmsg.OffsetCommitResponse](l.dial(1), req).Topics[0].Partitions
	for i, want := range []int16{code.None, code.UnknownTopicOrPartition, code.OffsetMetadataTooLarge} {
		l.wantCode(outcomes[i].ErrorCode, want)
	}
	a.wantOffset("t", 1)
}

func TestCommitTooLargeForTheLogChangesNothing(t *testing.T) {
	l := newGroupLab(t, "message.max.bytes=500")
	a := l.newMember()
	req := a.commitRequest("t", 1)
	req.Topics[0].Partitions[0].Metadata = new(strings.Repeat("x", 500))
	l.wantOutcome(a.send(req), code.UnknownServerError)
	l.equal("groups", len(l.Groups()), 0)
}

func TestCommitCountsAsAHeartbeat(t *testing.T) {
	l := newGroupLab(t)
	a := l.newMember()
	l.form(a)
	for offset := range int64(3) {
		l.skip(groupSession - time.Second)
		l.wantOutcome(a.commit(offset), code.None)
	}
}

func TestOffsetsGoWithTheirTopic(t *testing.T) {
	l := newGroupLab(t)
	l.topic("doomed")
	a := l.newMember()
	a.commit(1)
	l.wantOutcome(a.send(a.commitRequest("doomed", 2)), code.None)
	a.send(&kmsg.DeleteTopicsRequest{Version: 5, TopicNames: []string{"doomed"}, TimeoutMillis: 1000})
	l.topic("doomed")
	a.wantOffset("doomed", -1)
	a.wantOffset("t", 1)
}

func TestOffsetsExpireOnlyOnceTheyAreOutOfUse(t *testing.T) {
	l := newGroupLab(t, "offsets.retention.minutes=1", "offsets.retention.check.interval.ms=1000")
	l.topic("unsubscribed")
	a := l.newMember()
	l.form(a)
	a.commit(1)
	a.send(a.commitRequest("unsubscribed", 2))
	l.live(59*time.Second, a)
	a.wantOffset("unsubscribed", 2)
	l.live(time.Second, a)
	a.wantOffset("unsubscribed", -1)

	l.wantOutcome(a.leave(), code.None)
	l.must(l.MoveCoordinator("g", 2))
	a.broker = 2
	l.skip(59 * time.Second)
	a.wantOffset("t", 1)
	l.skip(time.Second)
	a.wantOffset("t", -1)
	l.equal("groups", len(l.Groups()), 0)
}

func TestExpiryRestsUntilAnOffsetIsDue(t *testing.T) {
	l := newGroupLab(t)
	a := l.newMember()
	a.commit(1)
	l.skip(time.Hour)
	next, _ := l.UntilNext()
	l.equal("time to the next event", next, offsetRetention-time.Hour)
	l.skip(next)
	a.wantOffset("t", -1)
}

func TestRetentionTimeOfOldCommitsIsObeyed(t *testing.T) {
	l := newGroupLab(t)
	a := l.newMember()
	req := a.commitRequest("t", 1)
	req.Version, req.RetentionTimeMillis = 4, 0
	a.send(req)
	a.wantOffset("t", 1)
	l.skip(expiryCheck)
	a.wantOffset("t", -1)
}

func TestOnlyWhatIsOutOfUseCanBeDeleted(t *testing.T) {
	l := newGroupLab(t)
	a := l.newMember()
	deleteGroup := func() *call { return a.send(&kmsg.DeleteGroupsRequest{Groups: []string{"g"}}) }
	deleteOffset := func() int16 {
		req := &kmsg.OffsetDeleteRequest{Group: "g", Topics: []kmsg.OffsetDeleteRequestTopic{{Topic: "t", Partitions: []kmsg.OffsetDeleteRequestTopicPartition{{}}}}}
		return ask[*kmsg.OffsetDeleteResponse](l.dial(1), req).Topics[0].Partitions[0].ErrorCode
	}
	l.wantOutcome(deleteGroup(), code.GroupIDNotFound)
	l.form(a)
	a.commit(1)
	l.wantOutcome(deleteGroup(), code.NonEmptyGroup)
	l.wantCode(deleteOffset(), code.GroupSubscribedToTopic)
	a.leave()
	l.wantCode(deleteOffset(), code.None)
	a.wantOffset("t", -1)

	l.wantOutcome(l.newMember().commit(2), code.None)
	l.wantOutcome(deleteGroup(), code.None)
	l.must(l.Stop(1))
	l.equal("groups after a failover", len(l.Groups()), 0)
}
