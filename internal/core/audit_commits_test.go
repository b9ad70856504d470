package core_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

// newCommitLab has four records in t/0, and one coordinator for all groups.
func newCommitLab(t *testing.T) *lab {
	l := newLab(t, "offsets.topic.num.partitions=1")
	l.must(l.CreateTopic(l.DefaultTopic(metadata.OffsetsTopic)))
	l.produce(1, -1, "a", "b")
	l.fetch(1, 0)
	l.produce(1, -1, "c", "d")
	return l
}

func (l *lab) commitAudited(group string, offset int64) {
	l.t.Helper()
	offsets, err := l.Partition(metadata.OffsetsTopic, 0)
	l.must(err)
	request := &kmsg.OffsetCommitRequest{Version: 8, Group: group, Generation: -1, Topics: []kmsg.OffsetCommitRequestTopic{
		{Topic: "t", Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Offset: offset, LeaderEpoch: -1}}},
	}}
	l.wantCode(ask[*kmsg.OffsetCommitResponse](l.dial(offsets.Leader), request).Topics[0].Partitions[0].ErrorCode, code.None)
}

func TestAuditFindsACommitPastUnfetchedRecords(t *testing.T) {
	l := newCommitLab(t)
	l.commitAudited("g", 2)
	l.wantFound(audit.Skipped, 0)
	l.commitAudited("g", 4)
	found := l.wantFound(audit.Skipped, 2)[0]
	l.equal("group and offset", []any{found.Group, found.Offset}, []any{"g", int64(2)})
}

func TestAuditFindsACommitThatGoesBackwards(t *testing.T) {
	l := newCommitLab(t)
	l.commitAudited("g", 2)
	l.commitAudited("g", 2)
	l.commitAudited("other", 1)
	l.wantFound(audit.RewoundCommit, 0)
	l.commitAudited("g", 1)
	l.wantCause(l.wantFound(audit.RewoundCommit, 1)[0], "offset 1 was committed after offset 2")
}

func TestAuditFindsALostCommit(t *testing.T) {
	l := newCommitLab(t)
	for _, group := range []string{"flushed", "repeated", "lost"} {
		l.commitAudited(group, 1)
	}
	l.must(l.Flush(1, 2, 3))
	l.commitAudited("repeated", 1)
	l.commitAudited("lost", 2)
	l.wantFound(audit.LostCommit, 0)
	l.must(l.PowerLoss(1, 2, 3))
	l.must(l.Start(1, 2, 3))
	l.settle()
	found := l.wantFound(audit.LostCommit, 1)[0]
	l.equal("group", found.Group, "lost")
	l.wantCause(found, "offset 2 is gone, leaving offset 1")

	l.commitAudited("lost", 2)
	l.equal("finding after a new commit", l.wantFound(audit.LostCommit, 1)[0], found)
}

func TestAuditCountsASkippedRecordOnceForEachGroup(t *testing.T) {
	l := newCommitLab(t)
	for _, offset := range []int64{4, 1, 99} {
		l.commitAudited("g", offset)
	}
	l.wantFound(audit.Skipped, 2)
	l.commitAudited("other", 4) // one fetch cannot have been for both
	l.wantFound(audit.Skipped, 6)
}
