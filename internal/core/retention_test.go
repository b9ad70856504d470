package core_test

import (
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
)

const (
	day            = 24 * time.Hour
	retentionCheck = 5 * time.Minute
	// segmentPerBatch fits one batch with a short value, and not two.
	segmentPerBatch = "internal.segment.bytes=100"
)

// wantStarts checks the log start of t/0 on brokers 1, 2 and 3.
func (l *lab) wantStarts(want ...int64) {
	l.t.Helper()
	var starts []int64
	for _, view := range l.replicaViews() {
		starts = append(starts, view.LogStart)
	}
	l.equal("log starts", starts, want)
}

func (l *lab) wantNothingLost() {
	l.t.Helper()
	for _, kind := range []audit.Kind{audit.Lost, audit.Vanished, audit.Truncated, audit.SingleCopy, audit.Unavailable, audit.LostCommit} {
		l.wantFound(kind, 0)
	}
}

func (l *lab) deleteRecords(broker int32, topic string, offset int64) *call {
	return l.dial(broker).send(&kmsg.DeleteRecordsRequest{Version: 2, TimeoutMillis: 30_000, Topics: []kmsg.DeleteRecordsRequestTopic{
		{Topic: topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: offset}}},
	}})
}

func (l *lab) wantLowWatermark(c *call, refusal int16, want int64) {
	l.t.Helper()
	result := answerTo[*kmsg.DeleteRecordsResponse](l, c).Topics[0].Partitions[0]
	l.wantCode(result.ErrorCode, refusal)
	l.equal("low watermark", result.LowWatermark, want)
}

func TestASegmentExpiresWithItsNewestRecordAtTheNextCheck(t *testing.T) {
	l := newLab(t)
	l.commit("a")
	l.skip(6 * day)
	l.commit("b")
	l.skip(2 * day)
	l.commit("c") // more than segment.ms after a
	l.fetch(1, 0)
	l.skip(5*day + retentionCheck - time.Millisecond)
	l.wantStarts(0, 0, 0)
	l.skip(time.Millisecond)
	l.wantStarts(2, 2, 2)
	l.wantCode(l.fetch(1, 1).ErrorCode, code.OffsetOutOfRange)

	l.skip(30 * day)
	l.wantStarts(3, 3, 3)
	l.wantStoredAt(l.produce(1, -1, "d"), 3)
	l.wantNothingLost()
}

func TestNoTimerRunsUntilSomethingCanExpire(t *testing.T) {
	l := newLab(t)
	l.topic("compacted", "cleanup.policy=compact")
	l.wantProduced(l.dial(1).send(produceRequest("compacted", -1, l.keyedBatch(batch.Options{}, "a=1"))), code.None)
	l.commit("a")
	l.skip(time.Hour)
	next, _ := l.UntilNext()
	l.equal("the next timer", l.Now()+next, 7*day+retentionCheck)
	l.skip(8 * day)
	next, _ = l.UntilNext()
	l.equal("a timer is set", next < core.MaxAge, false)
}

func TestRetentionBySizeLeavesAtLeastTheLimit(t *testing.T) {
	l := newLab(t)
	l.configure(segmentPerBatch, "retention.ms=-1")
	l.commit("a", "b", "c", "d")
	l.skip(30 * day)
	l.configure("retention.bytes=100")
	l.skip(retentionCheck)
	l.wantValues(3, "c", "d")
	l.wantNothingLost()
}

func TestRetentionStopsAtTheHighWatermark(t *testing.T) {
	l := newLab(t)
	l.configure(segmentPerBatch, "retention.ms=1", "min.insync.replicas=3")
	l.commit("a")
	l.stall(3)
	l.produce(1, 1, "b")
	l.skip(time.Hour)
	l.wantValues(1, "b")
	l.Heal()
	l.skip(retentionCheck)
	l.wantStarts(2, 2, 2)
}

func TestARecordDoesNotAgeByTimeSkippedBeforeIt(t *testing.T) {
	for _, timestamp := range []int64{epoch.UnixMilli(), -1} {
		l := newLab(t)
		l.skip(30 * day)
		records := batch.Build(batch.Options{}, batch.Record{Timestamp: timestamp}).Bytes
		l.wantProduced(l.dialAs(1, core.Client{Host: "192.0.2.1"}).send(produceRequest("t", -1, records)), code.None)
		l.skip(7 * day)
		l.wantStarts(0, 0, 0)
		l.skip(retentionCheck)
		l.wantStarts(1, 1, 1)
	}
}

func TestARollFlushesTheOldSegment(t *testing.T) {
	l := newLab(t)
	l.configure(segmentPerBatch)
	l.commit("a", "b", "c")
	l.must(l.PowerLoss(2))
	l.wantValues(2, "a", "b")
}

func TestDeleteRecordsRules(t *testing.T) {
	l := newLab(t)
	l.topic("compacted", "cleanup.policy=compact")
	l.topic(metadata.OffsetsTopic)
	l.wantProduced(l.produce(1, -1, "a", "b", "c"), code.None)
	l.wantLowWatermark(l.deleteRecords(1, "t", 4), code.OffsetOutOfRange, -1)
	l.wantLowWatermark(l.deleteRecords(1, "t", -2), code.OffsetOutOfRange, -1)
	l.wantLowWatermark(l.deleteRecords(2, "t", 1), code.NotLeaderOrFollower, -1)
	l.wantLowWatermark(l.deleteRecords(1, "none", 0), code.UnknownTopicOrPartition, -1)
	l.wantLowWatermark(l.deleteRecords(1, "compacted", 0), code.PolicyViolation, -1)
	l.wantLowWatermark(l.deleteRecords(1, metadata.OffsetsTopic, 0), code.InvalidTopicException, -1)

	l.wantLowWatermark(l.deleteRecords(1, "t", 1), code.None, 1)
	l.wantStarts(1, 1, 1)
	l.equal("the whole batch", fetchedValues(l.fetch(1, 1)), []string{"a", "b", "c"})
	l.wantLowWatermark(l.deleteRecords(1, "t", 0), code.None, 1)
	l.wantLowWatermark(l.deleteRecords(1, "t", -1), code.None, 3)
	l.wantNothingLost()
}

func TestDeleteRecordsWaitsForEveryUnfencedReplica(t *testing.T) {
	l := newLab(t)
	l.commit("a", "b", "c")
	l.stall(3)
	l.produce(1, 1, "d")
	l.settle()
	l.wantLeader(1, 1, 2)
	deletion := l.deleteRecords(1, "t", 1)
	l.skip(30 * time.Second)
	l.wantLowWatermark(deletion, code.RequestTimedOut, 0)
	l.wantStarts(1, 1, 0)

	deletion = l.deleteRecords(1, "t", 2)
	l.wantWaiting(deletion)
	l.Heal()
	l.wantLowWatermark(deletion, code.None, 2)

	l.crash(3)
	l.wantLowWatermark(l.deleteRecords(1, "t", 3), code.None, 3)
	l.stall(2)
	deletion = l.deleteRecords(1, "t", 4)
	l.moveLeader(2)
	l.wantLowWatermark(deletion, code.NotLeaderOrFollower, -1)
}

func TestACrashBringsBackRecordsUntilTheStartIsSaved(t *testing.T) {
	l := newLab(t)
	l.commit("a", "b")
	l.must(l.Trim("t", 0, 1))
	l.must(l.Stop(3))
	l.skip(time.Minute - time.Millisecond)
	l.must(l.Kill(2))
	l.skip(time.Millisecond)
	l.must(l.PowerLoss(1))
	l.wantStarts(1, 0, 1)
	l.wantValues(2, "a", "b")
	l.wantValues(1)
}

func TestProducerStateOutlivesItsRecordsAndATruncation(t *testing.T) {
	l := newLab(t)
	l.produceInSequence(-1, 0, 0, "a")
	l.must(l.Trim("t", 0, 1))
	l.skip(time.Hour)
	l.stall(2, 3)
	l.produce(1, 1, "truncated")
	l.moveLeader(2)
	l.Heal()
	l.moveLeader(1)
	l.wantValues(1)
	l.wantStoredAt(l.produceInSequence(1, 0, 0, "a"), 0)
	l.wantProduced(l.produceInSequence(1, 0, 2, "c"), code.OutOfOrderSequenceNumber)
}

func TestAFollowerBehindTheLogStartBeginsAgainThere(t *testing.T) {
	for start, want := range map[int64][]string{2: {"b", "c", "d"}, 4: nil} {
		l := newLab(t)
		l.commit("a")
		l.must(l.Stop(3))
		l.produce(1, -1, "b", "c", "d")
		l.must(l.Trim("t", 0, start))
		l.must(l.Start(3))
		l.wantLeader(1, 1, 2, 3)
		l.wantStarts(start, start, start)
		l.wantValues(3, want...)
		l.moveLeader(3)
		l.wantStoredAt(l.produce(3, -1, "e"), 4)
		l.wantNothingLost()
	}
}

func TestAFollowerThatEndsInsideItsLeadersBatchGivesUp(t *testing.T) {
	for name, retry := range map[string]func(*lab){
		"new epoch": func(l *lab) { l.moveLeader(3) },
		"restart":   func(l *lab) { l.must(l.Stop(1)); l.must(l.Start(1)) },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.stall(2, 3)
			l.produce(1, 1, "old")
			l.failOver(1)
			l.produce(2, -1, "a", "b")
			l.must(l.Trim("t", 0, 1))
			l.must(l.Start(1))
			l.settle()
			l.wantValues(1, "old")

			l.must(l.Trim("t", 0, 2))
			l.stall(1)
			l.Heal()
			l.settle()
			l.wantLeader(2, 2, 3)
			retry(l)
			l.settle()
			l.equal("ISR", l.state().ISR, []int32{1, 2, 3})
		})
	}
}

func TestDeletionExcusesNoEarlierLoss(t *testing.T) {
	for name, remove := range map[string]func(*lab){
		"retention": func(l *lab) { l.skip(8 * day) },
		"trim":      func(l *lab) { l.must(l.Trim("t", 0, -1)) },
		"recreate":  func(l *lab) { l.must(l.Recreate("t")) },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.commit("a")
			l.stall(2, 3)
			l.produce(1, 1, "lost")
			l.failOver(1)
			l.commit("b", "c")
			remove(l)
			l.must(l.Start(1))
			l.settle()
			l.wantValues(1)
			l.equal("offset", l.wantFound(audit.Lost, 1)[0].Offset, int64(1))
		})
	}
}

func TestAFirstWriteToADeletedTopicGoesWithIt(t *testing.T) {
	l := newLab(t)
	l.fault(faults.FreezeMetadata{Brokers: []int32{1}})
	l.must(l.Recreate("t"))
	l.wantProduced(l.produce(1, 1, "a"), code.None)
	l.Heal()
	l.wantValues(1)
	l.wantNothingLost()
}

func TestDeletedBatchesAreFreed(t *testing.T) {
	l := newLab(t)
	l.commit(strings.Repeat("x", 1000), "b", "c")
	_, batches, err := l.Replica("t", 0, 1)
	l.must(err)
	deleted := weak.Make(batches[0])
	l.must(l.Trim("t", 0, 1))
	l.skip(time.Minute)
	runtime.GC()
	l.equal("freed", deleted.Value() == nil, true)
	l.wantValues(1, "b", "c")
}

func TestRecreateKeepsLayoutAndSettings(t *testing.T) {
	l := newLab(t)
	l.assign("wide", []int32{3, 1}, []int32{2, 3})
	l.must(l.SetTopicSettings("wide", settings("retention.ms=5")))
	l.wantProduced(l.dial(3).send(produceRequest("wide", -1, l.batchOf("a"))), code.None)
	id := l.Metadata().Topic("wide").ID
	l.must(l.Recreate("wide"))
	topic := l.Metadata().Topic("wide")
	l.equal("same id", topic.ID == id, false)
	l.equal("settings", topic.Config, settings("retention.ms=5"))
	l.equal("replicas", [][]int32{topic.Partitions[0].Replicas, topic.Partitions[1].Replicas}, [][]int32{{3, 1}, {2, 3}})
	l.wantStoredAt(l.dial(3).send(produceRequest("wide", -1, l.batchOf("b"))), 0)
	l.wantNothingLost()

	l.must(l.Stop(2, 3))
	l.equal("refused", l.Recreate("wide") != nil, true)
	l.equal("id", l.Metadata().Topic("wide").ID, topic.ID)
}
