package protocol

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/observe"
	"github.com/ksim/ksim/internal/batch"
)

// addWrite adds a case that writes each batch to a new topic, and then reads what was stored.
func addWrite(name string, settings []string, batches func() [][]byte) {
	add("produce/"+name, func(s *session) {
		t := s.topic(settings...)
		for _, encoded := range batches() {
			do(s, 1, t.produce(0, encoded))
		}
		do(s, 1, t.fetch(0))
	})
}

func withAcks(acks int16, request *kmsg.ProduceRequest) *kmsg.ProduceRequest {
	request.Acks = acks
	return request
}

func init() {
	add("produce/every-version", func(s *session) {
		t := s.topic()
		for _, v := range s.versions(kmsg.Produce) {
			if v >= 3 {
				do(s, 1, at(v, t.produce(0, records("a"))))
				do(s, 1, at(v, s.missingTopic().produce(0, records("a"))))
			}
		}
	})
	add("produce/versions-before-batches", func(s *session) {
		t := s.topic()
		for v := range int16(3) {
			message := batch.Split(records("a"))[0].AppendMessageSet(nil, int8(v/2))
			do(s, 1, at(v, t.produce(0, message)))
		}
		do(s, 1, t.listOffset(latest))
	})
	add("produce/acks-all-is-replicated", func(s *session) {
		t := s.replicatedTopic("min.insync.replicas=3")
		do(s, 1, t.produce(0, records("a", "b")))
		do(s, 1, t.produce(0, records("c")))
		do(s, 1, t.fetch(0))
	})
	add("produce/acks-1", func(s *session) {
		do(s, 1, withAcks(1, s.replicatedTopic().produce(0, records("a"))))
	})
	add("produce/acks-0-has-no-answer", func(s *session) {
		t := s.topic()
		observe.Send(s.Session, s.Conn(1), withAcks(0, t.produce(0, records("a")))).Within(moment)
		do(s, 1, t.fetch(0))
	})
	add("produce/acks-0-error-closes", func(s *session) {
		do(s, 1, withAcks(0, s.missingTopic().produce(0, records("a"))))
	})
	add("produce/invalid-acks", func(s *session) {
		t := s.topic()
		do(s, 1, withAcks(2, t.produce(0, records("a"))))
		do(s, 1, withAcks(-2, t.produce(1, records("a"))))
	})
	add("produce/unknown-partition", func(s *session) {
		t := s.topic()
		do(s, 1, t.produce(1, records("a")))
		do(s, 1, t.produce(-1, records("a")))
		do(s, 1, topic{name: s.Name("no good")}.produce(0, records("a")))
	})
	add("produce/not-the-leader", func(s *session) {
		t := s.placedTopic("t", [][]int32{{1, 2}})
		do(s, 2, t.produce(0, records("a")))
		do(s, 3, t.produce(0, records("a")))
	})
	add("produce/leader-hint", func(s *session) {
		t := s.replicatedTopic()
		s.moveLeader(t)
		do(s, 1, at(10, t.produce(0, records("a"))))
		do(s, 2, at(10, t.produce(0, records("a"))))
	})
	add("produce/internal-topic", func(s *session) {
		do(s, 1, topic{name: "__consumer_offsets"}.produce(0, records("a")))
	})
	add("produce/partitions-fail-alone", func(s *session) {
		t := s.placedTopic("t", [][]int32{onlyFirst, {2}, onlyFirst})
		request := t.produce(0, records("a"))
		for p := range int32(3) {
			request.Topics[0].Partitions = append(request.Topics[0].Partitions, kmsg.ProduceRequestTopicPartition{Partition: p + 1, Records: records("b")})
		}
		do(s, 1, request)
	})
	add("produce/min-isr-above-replicas", func(s *session) {
		t := s.topic("min.insync.replicas=2")
		do(s, 1, t.produce(0, records("a")))
		do(s, 1, withAcks(1, t.produce(0, records("b"))))
	})
	add("produce/pipelined-in-order", func(s *session) {
		t, conn := s.replicatedTopic(), s.Dial(1)
		first := observe.Send(s.Session, conn, t.produce(0, records("a")))
		second := observe.Send(s.Session, conn, withAcks(1, t.produce(0, records("b"))))
		first.Wait()
		second.Wait()
	})
	add("produce/zstd-needs-v7", func(s *session) {
		t, zstd := s.topic(), batchOf(batch.Options{Codec: batch.Zstd}, "a")
		do(s, 1, at(6, t.produce(0, zstd)))
		do(s, 1, at(7, t.produce(0, zstd)))
	})
}

func init() {
	codecs := func() (batches [][]byte) {
		for codec := range batch.Zstd + 1 {
			batches = append(batches, batchOf(batch.Options{Codec: codec}, "a", "b"))
		}
		return batches
	}
	addWrite("each-codec", nil, codecs)
	addWrite("recompressed", []string{"compression.type=lz4"}, codecs)
	addWrite("decompressed", []string{"compression.type=uncompressed"}, codecs)
	addWrite("log-append-time", []string{"message.timestamp.type=LogAppendTime"}, func() [][]byte { return codecs()[:2] })
	addWrite("keys-headers-and-nulls", nil, func() [][]byte {
		return [][]byte{encode(batch.Options{},
			batch.Record{Timestamp: observe.T0, Key: []byte("k"), Headers: []kmsg.Header{{Key: "h", Value: []byte("1")}, {Key: "h"}}},
			batch.Record{Timestamp: observe.T0, Key: []byte{}, Value: []byte{}})}
	})
	addWrite("too-large", []string{"max.message.bytes=100"}, func() [][]byte {
		return [][]byte{records(strings.Repeat("x", 33)), records(strings.Repeat("x", 32))}
	})
	addWrite("too-large-once-decompressed", []string{"max.message.bytes=200", "compression.type=uncompressed"}, func() [][]byte {
		return [][]byte{batchOf(batch.Options{Codec: batch.Gzip}, strings.Repeat("x", 1000))}
	})
	addWrite("larger-than-a-segment", []string{"max.message.bytes=2000000", "segment.bytes=1048576"}, func() [][]byte {
		return [][]byte{records(strings.Repeat("x", 1<<20))}
	})
	addWrite("wrong-crc", nil, func() [][]byte {
		encoded := records("a")
		encoded[len(encoded)-2]++
		return [][]byte{encoded}
	})
	addWrite("no-whole-batch", nil, func() [][]byte { return [][]byte{{}, records("a")[:10], records("a")[:65]} })
	addWrite("two-batches", nil, func() [][]byte {
		return [][]byte{slices.Concat(records("a"), records("b")), slices.Concat(records("c"), records("d")[:30])}
	})
	addWrite("wrong-header", nil, func() (batches [][]byte) {
		for _, change := range []func(*kmsg.RecordBatch){
			func(b *kmsg.RecordBatch) { b.FirstOffset = 5 },
			func(b *kmsg.RecordBatch) { b.NumRecords = 3 },
			func(b *kmsg.RecordBatch) { b.LastOffsetDelta = 4 },
			func(b *kmsg.RecordBatch) { b.NumRecords, b.LastOffsetDelta, b.Records = 0, -1, nil },
			func(b *kmsg.RecordBatch) { b.Attributes = 0x20 },
			func(b *kmsg.RecordBatch) { b.Magic = 3 },
			func(b *kmsg.RecordBatch) { b.ProducerID, b.ProducerEpoch = 1<<40, 0 },
		} {
			batches = append(batches, altered(records("a", "b"), change))
		}
		return batches
	})
	addWrite("header-is-corrected", nil, func() [][]byte {
		return [][]byte{altered(records("a", "b"), func(b *kmsg.RecordBatch) { b.MaxTimestamp, b.PartitionLeaderEpoch = observe.T0+99, 7 })}
	})
	addWrite("compacted-needs-keys", []string{"cleanup.policy=compact"}, func() [][]byte {
		keyed := batch.Record{Timestamp: observe.T0, Key: []byte("k")}
		return [][]byte{encode(batch.Options{}, stamped(0, "a"), keyed, stamped(0, "c")), encode(batch.Options{}, keyed)}
	})
	addWrite("timestamp-too-old", []string{"message.timestamp.before.max.ms=60000"}, func() [][]byte { return [][]byte{records("a", "b")} })
	addWrite("timestamp-in-the-future", nil, func() [][]byte { return [][]byte{encode(batch.Options{}, stamped(48*3600_000, "a"))} })
	addWrite("no-timestamp", nil, func() [][]byte { return [][]byte{encode(batch.Options{}, batch.Record{Timestamp: -1})} })
}
