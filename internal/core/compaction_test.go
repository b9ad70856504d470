package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

const cleanerBackoff = 15 * time.Second

func compactedLab(t *testing.T, topicSettings ...string) *lab {
	l := newLab(t)
	l.configure(append([]string{"cleanup.policy=compact"}, topicSettings...)...)
	return l
}

// keyedBatch builds a batch from words such as a=1. A key alone is a tombstone.
func (l *lab) keyedBatch(options batch.Options, pairs string) []byte {
	var records []batch.Record
	for pair := range strings.FieldsSeq(pairs) {
		key, value, hasValue := strings.Cut(pair, "=")
		r := batch.Record{Timestamp: l.Date().UnixMilli(), Key: []byte(key)}
		if hasValue {
			r.Value = []byte(value)
		}
		records = append(records, r)
	}
	return batch.Build(options, records...).Bytes
}

func (l *lab) putWith(options batch.Options, batches ...string) {
	l.t.Helper()
	for _, pairs := range batches {
		l.wantProduced(l.dial(l.state().Leader).send(produceRequest("t", -1, l.keyedBatch(options, pairs))), code.None)
	}
}

func (l *lab) put(batches ...string) {
	l.t.Helper()
	l.putWith(batch.Options{}, batches...)
}

// shape describes each batch of a broker's t/0 by its offset range and its records.
func (l *lab) shape(broker int32) string {
	_, batches, err := l.Replica("t", 0, broker)
	l.must(err)
	var parts []string
	for _, b := range batches {
		part := fmt.Sprintf("%d-%d", b.Base, b.Last)
		for _, r := range b.StoredRecords() {
			if part += " " + string(r.Key); r.Value != nil {
				part += "=" + string(r.Value)
			}
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, ", ")
}

func (l *lab) wantShape(want string) {
	l.t.Helper()
	for _, id := range l.BrokerIDs() {
		l.equal(fmt.Sprint("the log of broker ", id), l.shape(id), want)
	}
}

func TestCompactionLeavesGapsAndKeepsRangesAndCodecs(t *testing.T) {
	for codec := range batch.Zstd + 1 {
		l := compactedLab(t)
		l.putWith(batch.Options{Codec: codec}, "a=1 b=1 c=1", "c=2", "a=2 c=3")
		_, before, _ := l.Replica("t", 0, 1)
		l.fetch(1, 0)
		l.must(l.Compact("t"))
		l.wantShape("0-2 b=1, 4-5 a=2 c=3")
		l.equal("a fetch in the gap", fetchedValues(l.fetch(1, 3)), []string{"2", "3"})
		_, after, _ := l.Replica("t", 0, 1)
		l.equal("codec", after[0].Codec(), codec)
		l.equal("offset", after[0].StoredRecords()[0].Offset, int64(1))
		l.equal("an untouched batch is shared", after[1] == before[2], true)
		l.equal("what a reader holds", valuesOf(before), []string{"1", "1", "1", "2", "2", "3"})
		l.wantNothingLost()
	}
}

func TestTheCleanerNeedsAClosedSegmentAndEnoughDirt(t *testing.T) {
	l := compactedLab(t, segmentPerBatch)
	l.put("a=1", "b=1", "a=2")
	l.skip(30 * day)
	l.wantShape("0-0 a=1, 1-1 b=1, 2-2 a=2")
	l.put("c=1", "d=1") // half is dirty, and it takes more
	l.skip(day)
	l.wantShape("0-0 a=1, 1-1 b=1, 2-2 a=2, 3-3 c=1, 4-4 d=1")
	l.put("b=2")
	l.skip(cleanerBackoff)
	l.wantShape("1-1 b=1, 2-2 a=2, 3-3 c=1, 4-4 d=1, 5-5 b=2")
}

func TestCompactionLags(t *testing.T) {
	l := compactedLab(t, "min.compaction.lag.ms=60000")
	l.put("a=1", "a=2")
	l.must(l.Compact("t"))
	l.skip(time.Minute - time.Millisecond)
	l.wantShape("0-0 a=1, 1-1 a=2")
	l.skip(time.Millisecond)
	l.wantShape("1-1 a=2")

	l.configure("min.cleanable.dirty.ratio=1", "max.compaction.lag.ms=120000")
	l.put("a=3")
	l.skip(time.Hour)
	l.wantShape("1-1 a=2, 2-2 a=3") // only a write rolls the segment
	l.put("b=1")
	l.skip(cleanerBackoff)
	l.wantShape("2-2 a=3, 3-3 b=1")

	l.configure(segmentPerBatch)
	l.put("b=2", "c=1")
	l.skip(2*time.Minute - cleanerBackoff)
	l.wantShape("2-2 a=3, 3-3 b=1, 4-4 b=2, 5-5 c=1")
	l.skip(cleanerBackoff)
	l.wantShape("2-2 a=3, 4-4 b=2, 5-5 c=1")
}

func TestTheCleanerFollowsItsBrokerSettings(t *testing.T) {
	for enabled, want := range map[bool]string{true: "1-1 a=2, 2-2 b=1", false: "0-0 a=1, 1-1 a=2, 2-2 b=1"} {
		l := newLab(t, fmt.Sprint("log.cleaner.enable=", enabled))
		l.configure("cleanup.policy=compact", segmentPerBatch)
		l.must(l.SetBrokerSettings(settings("log.cleaner.backoff.ms=1000")))
		l.put("a=1", "a=2", "b=1")
		l.skip(time.Second)
		l.wantShape(want)
	}
}

func TestATombstoneStaysUntilAPassAfterItsHorizon(t *testing.T) {
	l := compactedLab(t)
	l.put("a=1 b=1 c=", "a")
	l.skip(2 * day)
	l.must(l.Compact("t"))
	l.skip(day - time.Millisecond)
	l.must(l.Compact("t"))
	l.wantShape("0-2 b=1 c=, 3-3 a")
	_, batches, _ := l.Replica("t", 0, 1)
	l.equal("timestamp", batches[1].StoredRecords()[0].Timestamp, epoch.UnixMilli())
	l.skip(time.Millisecond)
	l.must(l.Compact("t"))
	l.wantShape("0-2 b=1 c=, 3-3") // the header lets a reader reach the end
	l.put("d=1")
	l.must(l.Compact("t"))
	l.wantShape("0-2 b=1 c=, 4-4 d=1")
}

func TestAnEmptyBatchCarriesProducerStateToANewReplica(t *testing.T) {
	l := compactedLab(t)
	l.putWith(batch.Options{Producer: &batch.Producer{ID: 7}}, "a=1")
	l.putWith(batch.Options{Producer: &batch.Producer{ID: 7, Sequence: 1}}, "a=2 a=3")
	l.put("a=4")
	l.must(l.Compact("t"))
	l.must(l.Wipe(3))
	l.must(l.Start(3))
	l.settle()
	l.wantShape("1-2, 3-3 a=4")
	l.moveLeader(3)
	skipping := l.keyedBatch(batch.Options{Producer: &batch.Producer{ID: 7, Sequence: 4}}, "b=1")
	l.wantProduced(l.dial(3).send(produceRequest("t", 1, skipping)), code.OutOfOrderSequenceNumber)
	l.skip(2 * day) // the producer expires
	l.must(l.Compact("t"))
	l.wantShape("3-3 a=4")
}

func TestCompactionStopsAtTheHighWatermark(t *testing.T) {
	l := compactedLab(t)
	l.put("a=1")
	l.stall(2, 3)
	l.offer(l.keyedBatch(batch.Options{}, "a=2"))
	l.must(l.Compact("t"))
	l.equal("log", l.shape(1), "0-0 a=1, 1-1 a=2")
}

func TestAReplicaThatMissesATombstoneKeepsTheOldValue(t *testing.T) {
	l := compactedLab(t)
	l.put("a=1")
	l.must(l.Stop(3))
	l.put("a", "b=1")
	l.must(l.Compact("t"))
	l.skip(day)
	l.must(l.Compact("t"))
	l.must(l.Start(3))
	l.wantLeader(1, 1, 2, 3)
	l.equal("logs", []string{l.shape(1), l.shape(3)}, []string{"2-2 b=1", "0-0 a=1, 2-2 b=1"})
	l.wantNothingLost()
}

func TestCompactionGoesByPositionWhereOffsetDeltasAreWrong(t *testing.T) {
	l := compactedLab(t)
	records := l.keyedBatch(batch.Options{}, "a=1 a=2")
	const firstOffsetDeltaAt = 64
	records[firstOffsetDeltaAt] = 2 * 9
	l.wantCode(l.offer(resealed(records)).ErrorCode, code.None)
	l.must(l.Compact("t"))
	l.wantShape("0-1 a=2")
}

func TestCompactAndDeleteDoesBothAndDropsRecordsWithoutKeys(t *testing.T) {
	l := newLab(t)
	l.commit("keyless")
	l.equal("refused", l.Compact("t") != nil, true)
	l.configure("cleanup.policy=compact,delete", "retention.ms=60000")
	l.put("a=1")
	l.must(l.Compact("t"))
	l.wantShape("1-1 a=1")
	l.wantStarts(0, 0, 0)
	l.skip(time.Minute + cleanerBackoff)
	l.wantStarts(2, 2, 2)
}

func TestGroupsSurviveCompactionOfTheirTopic(t *testing.T) {
	l := newGroupLab(t)
	l.must(l.SetTopicSettings(metadata.OffsetsTopic, l.DefaultTopic(metadata.OffsetsTopic).Config))
	a, _ := l.pair()
	for offset := range int64(5) {
		l.wantOutcome(a.commit(offset), code.None)
	}
	before := l.group()
	l.must(l.Compact(metadata.OffsetsTopic))
	_, batches, err := l.Replica(metadata.OffsetsTopic, 0, 2)
	l.must(err)
	l.equal("records", len(valuesOf(batches)), 2)
	l.must(l.MoveCoordinator("g", 2))
	l.equal("members", l.group().Members, before.Members)
	a.broker = 2
	a.wantOffset("t", 4)
	l.wantNothingLost()
}
