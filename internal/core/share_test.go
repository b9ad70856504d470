package core_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
)

// shareLab has a real client that holds both records of t/0 in the group g. Broker 1 leads every partition.
func shareLab(t *testing.T) (*lab, *client) {
	l := newLab(t)
	l.topic(metadata.OffsetsTopic)
	l.topic(metadata.ShareStateTopic, "min.insync.replicas=3")
	l.produce(1, -1, "a", "b")
	l.must(l.SetGroupSettings("g", settings("share.auto.offset.reset=earliest")))
	c := l.dialAs(1, core.Client{Host: "192.0.2.1"})
	c.send(&kmsg.ShareGroupHeartbeatRequest{Version: 1, GroupID: "g", MemberID: "m", SubscribedTopicNames: []string{"t"}})
	c.send(&kmsg.ShareFetchRequest{
		Version: 2, GroupID: new("g"), MemberID: new("m"), MaxWaitMillis: 500, MaxBytes: 1 << 20, MaxRecords: 9,
		Topics: []kmsg.ShareFetchRequestTopic{
			{TopicID: l.Metadata().Topic("t").ID, Partitions: []kmsg.ShareFetchRequestTopicPartition{{}}},
		},
	})
	l.wantLocks(2, 0)
	return l, c
}

func (l *lab) wantLocks(acquired, released int64) {
	v, err := l.Share("g", "t", 0)
	l.must(err)
	l.equal("acquired and released", []int64{v.Acquired, v.Released}, []int64{acquired, released})
}

func TestARealClientsLocksRunOutOnlyInTimeThatItLivesThrough(t *testing.T) {
	l, _ := shareLab(t)
	l.skip(time.Hour)
	l.wantLocks(2, 0)
	for range 29 {
		l.Elapse(time.Second, time.Second)
	}
	l.wantLocks(2, 0)
	l.Elapse(time.Second, time.Second)
	l.wantLocks(0, 2)
}

func TestAnAcknowledgementThatCannotBeStoredFailsAndLeavesTheLocks(t *testing.T) {
	l, c := shareLab(t)
	l.stall(3)
	call := c.send(&kmsg.ShareAcknowledgeRequest{
		Version: 2, GroupID: new("g"), MemberID: new("m"), ShareSessionEpoch: 1,
		Topics: []kmsg.ShareAcknowledgeRequestTopic{{
			TopicID: l.Metadata().Topic("t").ID, Partitions: []kmsg.ShareAcknowledgeRequestTopicPartition{{
				AcknowledgementBatches: []kmsg.ShareAcknowledgeRequestTopicPartitionAcknowledgementBatch{
					{LastOffset: 1, AcknowledgeTypes: []int8{1}},
				},
			}},
		}},
	})
	l.skip(55 * time.Second)
	l.wantWaiting(call)
	l.skip(time.Second)
	answer := answerTo[*kmsg.ShareAcknowledgeResponse](l, call)
	l.wantCode(answer.Topics[0].Partitions[0].ErrorCode, code.CoordinatorNotAvailable)
	l.wantLocks(2, 0)
}

func TestARealShareConsumerWaitsForNoAssignmentIntervalWhileTheClockStands(t *testing.T) {
	l := newLab(t)
	c := l.dialAs(1, core.Client{Host: "192.0.2.1"})
	l.topic(metadata.OffsetsTopic)
	assigned := func(member string) (topics int) {
		req := &kmsg.ShareGroupHeartbeatRequest{
			Version: 1, GroupID: "g", MemberID: member, SubscribedTopicNames: []string{"t"},
		}
		return len(ask[*kmsg.ShareGroupHeartbeatResponse](c, req).Assignment.TopicPartitions)
	}
	l.equal("at first, and then", []int{assigned("a"), assigned("a")}, []int{0, 1})
	l.Elapse(time.Millisecond, time.Millisecond)
	l.equal("a newcomer while it runs", assigned("b"), 0)
	l.Elapse(time.Second, time.Second)
	l.equal("after the interval", assigned("b"), 1)
}
