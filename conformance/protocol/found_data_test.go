package protocol

import (
	"math"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/observe"
	"github.com/ksim/ksim/internal/batch"
)

// The cases named found/ are where the differential search has seen ksim and Kafka part.

// alsoTo adds an entry to a Produce of one topic.
func alsoTo(request *kmsg.ProduceRequest, partition int32, encoded []byte) *kmsg.ProduceRequest {
	request.Topics[0].Partitions = append(request.Topics[0].Partitions, kmsg.ProduceRequestTopicPartition{Partition: partition, Records: encoded})
	return request
}

// mark is an abort marker.
func (p producer) mark(t topic, partitions ...int32) *kmsg.WriteTxnMarkersRequest {
	topics := []kmsg.WriteTxnMarkersRequestMarkerTopic{{Topic: t.name, Partitions: partitions}}
	return &kmsg.WriteTxnMarkersRequest{Version: 1, Markers: []kmsg.WriteTxnMarkersRequestMarker{{ProducerID: p.id, ProducerEpoch: p.epoch, Topics: topics}}}
}

func init() {
	add("found/null-records", func(s *session) {
		t := s.topic()
		do(s, 1, t.produce(7, nil))
		do(s, 1, alsoTo(t.produce(0, nil), 0, records("a")))
		send(s, 1, t.produce(0, nil)).Within(10 * moment)
	})
	add("found/spoilt-compression", func(s *session) {
		t := s.topic()
		for codec := batch.Gzip; codec <= batch.Zstd; codec++ {
			for _, spoil := range []func([]byte) []byte{
				func([]byte) []byte { return nil },
				func(b []byte) []byte { return b[:len(b)-1] },
				func(b []byte) []byte { return slices.Concat(b, []byte("junk after the records")) },
			} {
				do(s, 1, t.produce(0, altered(batchOf(batch.Options{Codec: codec}, "a"), func(b *kmsg.RecordBatch) { b.Records = spoil(b.Records) })))
			}
		}
		do(s, 1, t.fetch(0))
	})
	add("found/refused-entry-overrules-its-twin", func(s *session) {
		t := s.topic()
		do(s, 1, alsoTo(t.produce(0, []byte{}), 0, records("a")))
		do(s, 1, alsoTo(t.produce(0, records("b")), 0, []byte{}))
		do(s, 1, t.fetch(0))
	})
	add("found/unreadable-batch-fails-the-request", func(s *session) {
		t := s.wideTopic()
		do(s, 1, alsoTo(t.produce(1, records("a")), 0, altered(records("b"), func(b *kmsg.RecordBatch) { b.Magic = 3 })))
	})
	plain.addAlone("found/several-producers", func(s *session) {
		t, p := s.wideTopic(), s.transactional("x")
		other := p.inEpoch(1).write(t, 0, "b").Topics[0].Partitions[0].Records
		do(s, 1, alsoTo(p.write(t, 0, "a"), 1, other))
		do(s, 1, alsoTo(p.write(t, 0, "a"), 7, other))
	})
	add("found/unused-attributes", func(s *session) {
		t := s.topic("message.timestamp.type=LogAppendTime")
		s.fill(t, altered(records("a"), func(b *kmsg.RecordBatch) { b.Attributes |= 0x100 }))
		do(s, 1, t.fetch(0))
	})
	add("found/highest-timestamp-below-the-start", func(s *session) {
		t := s.topic()
		s.fill(t, encode(batch.Options{}, stamped(9, "a")), encode(batch.Options{}, stamped(1, "b")))
		do(s, 1, t.deleteRecords(0, 1))
		do(s, 1, t.listOffset(highestTimestamp))
	})
	add("found/offsets-at-no-isolation-level", func(s *session) {
		do(s, 1, with(s.missingTopic().listOffset(latest), func(r *kmsg.ListOffsetsRequest) { r.IsolationLevel, r.Topics[0].Partitions = 2, nil }))
	})
	add("found/producers-of-no-topic", func(s *session) { do(s, 1, s.missingTopic().describeProducers(0)) })
}

func init() {
	inSession := func(id, epoch int32, request *kmsg.FetchRequest) *kmsg.FetchRequest {
		request.SessionID, request.SessionEpoch = id, epoch
		return request
	}
	add("found/negative-fetch-size", func(s *session) {
		t := s.wideTopic()
		s.fill(t, records("a"))
		for _, order := range [][2]int32{{0, 1}, {1, 0}} {
			do(s, 1, with(t.fetchAll(fetchFrom(order[0], 0), fetchFrom(order[1], 0)), func(r *kmsg.FetchRequest) { r.MaxBytes = -1 }))
		}
	})
	add("found/failed-fetch-takes-its-epoch", func(s *session) {
		t := s.topic()
		id := do(s, 1, inSession(0, 0, t.fetch(0))).SessionID
		do(s, 1, with(inSession(id, 1, t.fetch(0)), func(r *kmsg.FetchRequest) { r.IsolationLevel = 2 }))
		do(s, 1, inSession(id, 1, t.fetch(0)))
	})
	add("found/session-forgets-what-it-lists", func(s *session) {
		t := s.topic()
		id := do(s, 1, inSession(0, 0, t.fetch(0))).SessionID
		do(s, 1, with(inSession(id, 1, t.fetch(0)), func(r *kmsg.FetchRequest) {
			r.ForgottenTopics = []kmsg.FetchRequestForgottenTopic{{Topic: t.name, Partitions: []int32{0}}}
		}))
	})
	plain.addAlone("found/session-outlives-its-topic", func(s *session) {
		t := s.wideTopic()
		id := do(s, 1, at(13, inSession(0, 0, t.fetch(0)))).SessionID
		quietly(s, 1, &kmsg.DeleteTopicsRequest{Version: 5, TopicNames: []string{t.name}, TimeoutMillis: 60_000})
		s.Sync()
		do(s, 1, at(13, inSession(id, 1, t.fetchAll(fetchFrom(1, 0)))))
		s.wideTopic()
		do(s, 1, at(13, inSession(id, 2, t.fetchAll())))
	})
	plain.addAlone("found/session-keeps-the-order-of-its-answer", func(s *session) {
		t := s.topic()
		id := do(s, 1, inSession(0, 0, t.fetchAll(fetchFrom(7, 0), fetchFrom(0, 0)))).SessionID
		quietly(s, 1, deleteTopics(5, t.name))
		s.Sync()
		do(s, 1, inSession(id, 1, t.fetch(0)))
	})
	add("found/parked-fetch-counts-up-to-its-limits", func(s *session) {
		t, long := s.wideTopic(), records(strings.Repeat("x", 200))
		request := t.fetchAll(fetchFrom(1, 0), fetchFrom(0, 0))
		request.MinBytes, request.MaxWaitMillis, request.Topics[0].Partitions[1].PartitionMaxBytes = 130, 120_000, 80
		held := send(s, 1, request)
		held.Within(10 * moment) // nothing shows that it is parked, and it must be
		s.fill(t, long)
		held.Within(moment)
		quietly(s, 1, t.deleteRecords(0, 1))
		held.Within(moment)
		quietly(s, 1, t.produce(1, records("a")))
		held.Wait()
	})
	add("found/parked-fetch-counts-what-was-deleted", func(s *session) {
		t := s.topic()
		request := t.fetch(0)
		request.MinBytes, request.MaxWaitMillis = 130, 120_000
		held := send(s, 1, request)
		held.Within(10 * moment)
		s.fill(t, records("a"))
		held.Within(moment)
		quietly(s, 1, t.deleteRecords(0, 1))
		s.fill(t, records("b"))
		held.Wait()
	})
	add("found/parked-fetch-counts-a-deleted-transaction", func(s *session) {
		t, p := s.topic(), s.transactional("x")
		s.open(p, t, 0, strings.Repeat("x", 200))
		request := t.fetchCommitted(0)
		request.MinBytes, request.MaxWaitMillis = 200, 120_000
		held := send(s, 1, request)
		held.Within(10 * moment)
		quietly(s, 1, t.deleteRecords(0, 1))
		held.Within(moment)
		s.fill(t, records("a"))
		held.Wait()
	})
	add("found/new-replica-starts-inside-a-batch", func(s *session) {
		t := s.topic()
		s.fill(t, records("a", "b"))
		quietly(s, 1, t.deleteRecords(0, 1))
		s.moveTo(t, 2)
		await(s, 2, t.epochEnd(0, -1), func(r *kmsg.OffsetForLeaderEpochResponse) bool { return r.Topics[0].Partitions[0].ErrorCode == 0 })
		do(s, 2, t.epochEnd(-2, -1))
	})
	add("found/new-epoch-leaves-a-fetch-parked", func(s *session) {
		t := s.placedTopic("t", [][]int32{{1, 2}})
		request := t.fetch(0)
		request.MinBytes, request.MaxWaitMillis, request.Topics[0].Partitions[0].CurrentLeaderEpoch = 1, 120_000, 0
		held := send(s, 1, request)
		held.Within(10 * moment)
		s.moveTo(t, 1)
		held.Within(moment)
		s.fill(t, records("a"))
		held.Wait()
	})
	add("found/deletion-ends-a-parked-fetch", func(s *session) {
		t, conn := s.wideTopic(), s.Dial(1)
		request := t.fetchAll(fetchFrom(0, 0), fetchFrom(1, 0))
		request.MinBytes, request.MaxWaitMillis = 1, 120_000
		correlation := conn.Write(request)
		s.Observe(request, conn.Read(request, correlation, 10*moment))
		quietly(s, 1, deleteTopics(5, t.name))
		reply := conn.Read(request, correlation, observe.Patience)
		// Which replica Kafka deletes first follows a hash of the topic's name, so the results go unnumbered.
		for _, topic := range reply.Response.(*kmsg.FetchResponse).Topics {
			slices.SortFunc(topic.Partitions, func(a, b kmsg.FetchResponseTopicPartition) int { return int(b.ErrorCode - a.ErrorCode) })
			for i := range topic.Partitions {
				topic.Partitions[i].Partition = 0
			}
		}
		s.Observe(request, reply)
	})
	add("found/fenced-producer-asks-for-an-epoch", func(s *session) {
		t, p := s.topic(), s.transactional("x")
		s.open(p, t, 0, "a")
		do(s, p.coordinator, initProducer(&p.name))
		s.awaitMarkers(p)
		do(s, p.coordinator, with(initProducer(&p.name), func(r *kmsg.InitProducerIDRequest) { r.ProducerID, r.ProducerEpoch = p.id, p.epoch }))
	})
	add("found/old-fetch-in-a-diverging-session", func(s *session) {
		t, beyond := s.wideTopic(), fetchFrom(1, 9)
		beyond.LastFetchedEpoch = 0
		id := do(s, 1, inSession(0, 0, t.fetchAll(beyond))).SessionID
		do(s, 1, at(7, inSession(id, 1, t.fetch(0))))
		do(s, 1, inSession(id, 2, t.fetchAll()))
	})
	add("found/refused-sequence-spoils-the-permit", func(s *session) {
		t, p := s.topic(), s.transactional("x")
		do(s, 1, at(12, p.write(t, -1, "a")))
		do(s, 1, at(12, p.write(t, 0, "b")))
	})
	add("found/aborted-up-to-the-next-index-entry", func(s *session) {
		t, p := s.topic(), s.transactional("x")
		for sequence, value := range []string{"a", strings.Repeat("x", 5000), "b"} {
			s.open(p, t, int32(sequence), value)
			s.finish(p, p.end(abort))
		}
		do(s, 1, with(t.fetchCommitted(0), func(r *kmsg.FetchRequest) { r.MaxBytes = 1 }))
	})
	add("found/aborted-past-the-first-index-entry", func(s *session) {
		t, p := s.topic(), s.transactional("x")
		long := strings.Repeat("x", 5000)
		for sequence, value := range []string{long, long, "a"} { // the first two markers are indexed
			s.open(p, t, int32(sequence), value)
			s.finish(p, p.end(abort))
		}
		for _, offset := range []int64{0, 2} {
			do(s, 1, with(t.fetchCommitted(offset), func(r *kmsg.FetchRequest) { r.MaxBytes = 1 }))
		}
		do(s, 1, with(t.fetchCommitted(0), func(r *kmsg.FetchRequest) { r.MaxBytes = 5100 }))
	})
	add("found/deleted-into-an-open-transaction", func(s *session) {
		t, p := s.topic(), s.transactional("x")
		s.open(p, t, 0, "a", "b")
		quietly(s, 1, p.write(t, 2, "c", "d"))
		for offset := range int64(4) {
			quietly(s, 1, t.deleteRecords(0, offset+1))
			do(s, 1, t.fetchCommitted(offset+1))
			do(s, 1, with(t.listOffset(-1), func(r *kmsg.ListOffsetsRequest) { r.IsolationLevel = 1 }))
		}
	})
	add("found/fetch-without-topic-id", func(s *session) {
		do(s, 1, at(13, topic{}.fetch(0)))
		do(s, 1, at(13, topic{}.fetchAll(fetchFrom(0, 0), fetchFrom(1, 0))))
	})
	add("found/parked-fetch-without-topic-id", func(s *session) {
		t := s.topic()
		request := at(13, t.fetch(0))
		request.Topics = append(request.Topics, topic{}.fetchAll(fetchFrom(0, 0), fetchFrom(1, 0)).Topics...)
		request.MinBytes, request.MaxWaitMillis = 1, 500
		held := send(s, 1, request)
		held.Within(20 * moment)
	})
}

func init() {
	add("found/partition-added-twice", func(s *session) {
		t, p := s.topic(), s.transactional("x")
		do(s, p.coordinator, p.addPartitions(t, 0, 0))
		do(s, p.coordinator, p.addPartitions(t, 0, 0, 7))
	})
	add("found/aborted-list-without-records", func(s *session) {
		t, p := s.wideTopic("message.timestamp.type=LogAppendTime"), s.transactional("x")
		quietly(s, 1, t.produce(1, records("a")))
		s.open(p, t, 0, "b")
		s.finish(p, p.end(abort))
		do(s, 1, t.fetch(1))
		for _, room := range []int32{0, 10} {
			request := t.fetchAll(fetchFrom(1, 0), fetchFrom(0, 0))
			request.IsolationLevel, request.Topics[0].Partitions[1].PartitionMaxBytes = 1, room
			do(s, 1, request)
		}
	})
	add("found/marker-for-no-or-the-same-partition", func(s *session) {
		t, p := s.topic(), s.idempotent()
		do(s, 1, p.mark(t))
		do(s, 1, p.mark(t, 7, 7))
		send(s, 1, p.mark(t, 0, 0)).Within(10 * moment) // 3.6 answers, after a write
	})
	add("found/marker-without-an-epoch", func(s *session) {
		t, p := s.topic(), s.idempotent()
		for _, epoch := range []int16{-1, -2} {
			do(s, 1, p.inEpoch(epoch).mark(t, 0, 7))
		}
	})
	add("found/stuck-abort-lists-what-is-left", func(s *session) {
		t, p := s.wideTopic(), s.transactional("x")
		do(s, p.coordinator, p.addPartitions(t, 0, 1))
		do(s, 1, p.inEpoch(9).mark(t, 1))
		do(s, p.coordinator, p.end(abort))
		await(s, p.coordinator, p.describe(), func(r *kmsg.DescribeTransactionsResponse) bool {
			return len(r.TransactionStates[0].Topics[0].Partitions) < 2
		})
		do(s, p.coordinator, p.describe())
	})
	add("found/producer-without-an-epoch", func(s *session) {
		t, p := s.topic(), s.idempotent()
		do(s, 1, p.inEpoch(-1).write(t, 0, "a"))
		do(s, 1, p.inEpoch(-1).write(t, 5, "b"))
		do(s, 1, p.write(t, 9, "c"))
	})
}

func init() {
	add("found/old-write-in-no-codec", func(s *session) {
		t, zstd := s.wideTopic(), batchOf(batch.Options{Codec: batch.Zstd}, "a")
		do(s, 1, at(6, alsoTo(t.produce(1, records("a")), 0, altered(records("b"), func(b *kmsg.RecordBatch) { b.Attributes |= 0x07 }))))
		do(s, 1, at(6, t.produce(0, slices.Concat(zstd, zstd))))
	})
	add("found/recompression-checks-anew", func(s *session) {
		t, p := s.topic("compression.type=uncompressed"), s.idempotent()
		do(s, 1, t.produce(0, encode(batch.Options{Codec: batch.Gzip}, batch.Record{Timestamp: -5})))
		do(s, 1, t.produce(0, batchOf(batch.Options{Codec: batch.Gzip, Producer: &batch.Producer{ID: p.id, Epoch: -1}}, "a")))
	})
	add("found/batch-claims-a-time-before-its-records", func(s *session) {
		t := s.topic()
		for _, millis := range []int64{-5, observe.T0 - 1} {
			do(s, 1, t.produce(0, altered(records("a"), func(b *kmsg.RecordBatch) { b.Attributes, b.MaxTimestamp = b.Attributes|0x08, millis })))
			do(s, 1, t.listOffset(highestTimestamp))
		}
		do(s, 1, t.fetch(0))
	})
	add("found/batch-claims-its-append-time", func(s *session) {
		t := s.topic("compression.type=uncompressed", "message.timestamp.after.max.ms=3600000")
		claim := func(codec batch.Codec, millis int64) *kmsg.ProduceRequest {
			return t.produce(0, altered(batchOf(batch.Options{Codec: codec}, "a", "b"), func(b *kmsg.RecordBatch) { b.Attributes, b.MaxTimestamp = b.Attributes|0x108, millis }))
		}
		for _, codec := range []batch.Codec{batch.Uncompressed, batch.Gzip} {
			for _, millis := range []int64{observe.T0 + 7, -1, math.MaxInt64} {
				do(s, 1, claim(codec, millis))
			}
		}
		do(s, 1, t.fetch(0))
	})
}
