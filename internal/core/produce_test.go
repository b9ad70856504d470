package core_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/testseed"
)

// flawedProduce is a Produce that gathers flaws. Its batch is made only when it is sent.
type flawedProduce struct {
	*lab
	broker  int32
	request *kmsg.ProduceRequest
	options batch.Options
	record  batch.Record
	edits   []func([]byte) []byte
}

func (p *flawedProduce) edit(e func([]byte) []byte) { p.edits = append(p.edits, e) }

func (p *flawedProduce) send() kmsg.ProduceResponseTopicPartition {
	records := batch.Build(p.options, p.record).Bytes
	for _, e := range p.edits {
		records = e(records)
	}
	p.request.Topics[0].Partitions[0].Records = records
	return p.produced(p.dial(p.broker).send(p.request))
}

// The flaws pile up from the last check to the first, so each must win over all before it.
func TestFirstFailingProduceCheckDecides(t *testing.T) {
	testseed.SkipUnderRace(t)
	l := newLab(t)
	l.must(l.CreateTopic(l.DefaultTopic(metadata.TransactionsTopic)))
	producer := &batch.Producer{ID: 7, Epoch: 1}
	p := &flawedProduce{lab: l, broker: 1, request: produceRequest("t", -1, nil), options: batch.Options{Producer: producer, Codec: batch.Zstd}}
	p.record = batch.Record{Timestamp: l.Date().UnixMilli(), Value: make([]byte, 2<<20)}
	l.wantCode(p.send().ErrorCode, code.None)

	for _, step := range []struct {
		flaw string
		add  func()
		want int16
	}{
		{"a gap in the sequence", func() { producer.Sequence = 5 }, code.OutOfOrderSequenceNumber},
		{"an old producer epoch", func() { producer.Epoch = 0 }, code.InvalidProducerEpoch},
		{"larger than a segment", func() {
			l.configure("compression.type=uncompressed", "max.message.bytes=9000000", "segment.bytes=1048576")
		}, code.RecordListTooLarge},
		{"too large once recompressed", func() { l.configure("max.message.bytes=100000") }, code.MessageTooLarge},
		{"a timestamp in the future", func() { p.record.Timestamp += 2 * time.Hour.Milliseconds() }, code.InvalidTimestamp},
		{"no key", func() { l.configure("cleanup.policy=compact") }, code.InvalidRecord},
		{"a control batch", func() { p.options.Control, p.record.Key = true, []byte("k") }, code.InvalidRecord},
		{"a wrong CRC", func() { p.edit(func(b []byte) []byte { b[17]++; return b }) }, code.CorruptMessage},
		{"too large as sent", func() { l.configure("max.message.bytes=70") }, code.MessageTooLarge},
		{"a base offset", func() { p.edit(func(b []byte) []byte { b[7] = 1; return b }) }, code.InvalidRecord},
		{"too few replicas", func() { l.configure("min.insync.replicas=3"); l.must(l.Stop(3)) }, code.NotEnoughReplicas},
		{"a follower", func() { p.broker = 2 }, code.NotLeaderOrFollower},
		{"a failed disk", func() { l.must(l.FailDisk(2)) }, code.KafkaStorageError},
		{"an internal topic", func() { p.request.Topics[0].Topic = metadata.TransactionsTopic }, code.InvalidTopicException},
		{"acks=2", func() { p.request.Acks = 2 }, code.InvalidRequiredAcks},
		{"two batches", func() { p.edit(func(b []byte) []byte { return append(b, b...) }) }, code.InvalidRecord},
		{"zstd at v6", func() { p.request.Version = 6 }, code.UnsupportedCompressionType},
		{"an illegal topic name", func() { p.request.Topics[0].Topic = "a b" }, code.UnknownTopicOrPartition},
		{"an unknown topic id", func() { p.request.Version, p.request.Topics[0].TopicID = 13, metadata.TopicID{1} }, code.UnknownTopicID},
		{"magic 3", func() { p.edit(func(b []byte) []byte { b[16] = 3; return b }) }, code.CorruptMessage},
	} {
		step.add()
		got := p.send()
		l.equal(step.flaw, code.Name(got.ErrorCode), code.Name(step.want))
		l.equal(step.flaw+": offset and time", []int64{got.BaseOffset, got.LogAppendTime}, []int64{-1, -1})
	}
	l.equal("log end", l.state().LogEnd, int64(1))
}

func TestRefusedBatchListsEveryOffendingRecord(t *testing.T) {
	l := newLab(t, "log.cleanup.policy=compact", "log.message.timestamp.before.max.ms=1000")
	now, key := l.Date().UnixMilli(), []byte("k")
	got := l.offer(batch.Build(batch.Options{},
		batch.Record{Timestamp: now}, batch.Record{Key: key, Timestamp: now - 1000},
		batch.Record{Key: key, Timestamp: now - 1001}, batch.Record{Key: key, Timestamp: -1},
	).Bytes)
	l.wantCode(got.ErrorCode, code.InvalidTimestamp)
	var indexes []int32
	for _, r := range got.ErrorRecords {
		indexes = append(indexes, r.RelativeOffset)
	}
	l.equal("offending records", indexes, []int32{0, 2})
}

func TestLeaderStampsWhatItStores(t *testing.T) {
	l := newLab(t)
	l.moveLeader(2)
	l.moveLeader(1)
	l.commit("a")
	sent := l.batch(batch.Options{}, "b")
	sent[42]++ // a wrong max timestamp
	l.wantCode(l.offer(append(resealed(sent), 0, 0, 0)).ErrorCode, code.None)
	stored := batch.Split(l.fetch(1, 1).RecordBatches)[0]
	l.equal("header", []any{stored.Base, stored.LeaderEpoch(), stored.MaxTimestamp(), stored.HasLogAppendTime()}, []any{int64(1), int32(2), l.Date().UnixMilli(), false})
	l.equal("CRC", stored.Bytes, resealed(slices.Clone(stored.Bytes)))

	l.configure("message.timestamp.type=LogAppendTime")
	sent[22] |= 0x08 // marked as LogAppendTime
	l.wantCode(l.offer(resealed(sent)).ErrorCode, code.InvalidTimestamp)
	early := l.batch(batch.Options{}, "c")
	l.skip(time.Minute)
	l.equal("append time", l.offer(early).LogAppendTime, l.Date().UnixMilli())
	l.equal("record's time", batch.Split(l.fetch(1, 2).RecordBatches)[0].StoredRecords()[0].Timestamp, l.Date().UnixMilli())
}

func TestCompressionTypeRecompressesFromAnyCodec(t *testing.T) {
	for _, name := range []string{"producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"} {
		l := newLab(t, "compression.type="+name)
		for sent := range batch.Zstd + 1 {
			got := l.fetch(1, l.offer(l.batch(batch.Options{Codec: sent}, "a", "b")).BaseOffset)
			want, forced := batch.CodecByName(name)
			if !forced {
				want = sent
			}
			l.equal("codec", batch.Split(got.RecordBatches)[0].Codec(), want)
			l.equal("values", fetchedValues(got), []string{"a", "b"})
		}
	}
}

func TestAcksZeroAndOneWaitForNoFollower(t *testing.T) {
	l := newLab(t)
	l.stall(2, 3)
	l.equal("reply to acks=0", l.produce(1, 0, "a").response, nil)
	l.equal("offset", l.produced(l.produce(1, 1, "b")).BaseOffset, int64(1))
}

func TestPartitionsFailIndependentlyAndAcksZeroHangsUp(t *testing.T) {
	l := newLab(t)
	for acks := range int16(2) {
		req := produceRequest("absent", acks, l.batch(batch.Options{}, "x"))
		req.Topics = append(req.Topics, produceRequest("t", acks, l.batch(batch.Options{}, fmt.Sprint(acks))).Topics...)
		c := l.dial(1)
		c.send(req)
		l.equal("closed", c.closed, acks == 0)
	}
	l.wantValues(1, "0", "1")
	l.equal("Produce created a topic", l.Metadata().Topic("absent") != nil, false)
}

func TestFallingUnderMinISRTimesAWriteOutAndRollsNothingBack(t *testing.T) {
	l := newLab(t, "min.insync.replicas=2")
	l.commit("a")
	l.stall(2, 3)
	write := l.produce(1, -1, "b")
	l.skip(29 * time.Second)
	l.wantLeader(1, 1)
	l.wantWaiting(write)
	l.skip(time.Second)
	l.wantProduced(write, code.RequestTimedOut)
	l.equal("offset", l.produced(write).BaseOffset, int64(1))
	l.wantProduced(l.produce(1, -1, "b"), code.NotEnoughReplicas)
	l.Heal()
	l.equal("read", fetchedValues(l.fetch(1, 0)), []string{"a", "b"})
}

func TestDeposedLeaderFailsWaitingWritesWithAHint(t *testing.T) {
	l := newLab(t)
	l.stall(3)
	write := l.produce(1, -1, "a")
	l.moveLeader(2)
	l.wantProduced(write, code.NotLeaderOrFollower)
	hint := l.produced(write).CurrentLeader
	l.equal("hint", []int32{hint.LeaderID, hint.LeaderEpoch, answerTo[*kmsg.ProduceResponse](l, write).Brokers[0].NodeID}, []int32{2, 1, 2})
	l.produce(2, 1, "a")
	l.wantValues(2, "a", "a")
}

func TestLeaderlessPartitionIsNotLeaderToAProducer(t *testing.T) {
	l := offlineLab(t)
	got := l.produced(l.produce(2, 1, "c"))
	l.wantCode(got.ErrorCode, code.NotLeaderOrFollower)
	l.equal("hint", got.CurrentLeader.LeaderID, int32(-1))
}

func TestWaitingRequestBlocksAllBehindIt(t *testing.T) {
	l := newLab(t, "replica.lag.time.max.ms=600000")
	l.stall(3)
	c := l.dial(1)
	first := c.send(produceRequest("t", -1, l.batch(batch.Options{}, "a")))
	second := c.send(produceRequest("t", -1, l.batch(batch.Options{}, "b")))
	l.wantValues(1, "a")
	l.skip(59 * time.Second)
	l.wantProduced(first, code.RequestTimedOut)
	l.wantWaiting(second)
	l.skip(time.Second)
	l.wantProduced(second, code.RequestTimedOut)
}
