package protocol

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/observe"
	"github.com/ksim/ksim/internal/batch"
)

// timedTopic creates "t" with records at T0 + 10, 30, 20, 30 and 15.
func (s *session) timedTopic() topic {
	t := s.topic()
	s.fill(t, encode(batch.Options{}, stamped(10, "a"), stamped(30, "b"), stamped(20, "c")), encode(batch.Options{}, stamped(30, "d"), stamped(15, "e")))
	return t
}

func init() {
	add("list-offsets/every-version", func(s *session) {
		t := s.filledTopic()
		for _, v := range s.versions(kmsg.ListOffsets) {
			do(s, 1, at(v, t.listOffset(latest)))
			do(s, 1, at(v, s.missingTopic().listOffset(latest)))
		}
	})
	add("list-offsets/empty-log", func(s *session) {
		t := s.topic()
		for _, timestamp := range []int64{latest, earliest, highestTimestamp, 0} {
			do(s, 1, t.listOffset(timestamp))
		}
	})
	add("list-offsets/by-time", func(s *session) {
		t := s.timedTopic()
		for _, millis := range []int64{0, 10, 11, 20, 30, 31} {
			do(s, 1, t.listOffset(observe.T0+millis))
		}
	})
	add("list-offsets/highest-timestamp", func(s *session) { do(s, 1, s.timedTopic().listOffset(highestTimestamp)) })
	add("list-offsets/special-timestamps-by-version", func(s *session) {
		t := s.filledTopic()
		for _, v := range s.versions(kmsg.ListOffsets) {
			for timestamp := int64(-3); v >= 6 && timestamp >= -7; timestamp-- {
				do(s, 1, at(v, t.listOffset(timestamp)))
			}
		}
	})
	add("list-offsets/partition-twice", func(s *session) {
		request := s.topic().listOffset(latest)
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, request.Topics[0].Partitions[0])
		do(s, 1, request)
	})
	add("list-offsets/not-the-leader", func(s *session) {
		t := s.placedTopic("t", [][]int32{{1, 2}})
		do(s, 2, t.listOffset(latest))
		do(s, 3, t.listOffset(latest))
		do(s, 2, with(t.listOffset(latest), func(r *kmsg.ListOffsetsRequest) { r.ReplicaID = -2 }))
	})
	add("list-offsets/leader-epochs", func(s *session) {
		t := s.replicatedTopic()
		s.fill(t, records("a"))
		s.moveLeader(t)
		do(s, 2, t.listOffset(earliest))
		for epoch := range int32(3) {
			do(s, 2, with(t.listOffset(latest), func(r *kmsg.ListOffsetsRequest) { r.Topics[0].Partitions[0].CurrentLeaderEpoch = epoch }))
		}
	})
}

func init() {
	add("epoch-end/every-version", func(s *session) {
		t := s.filledTopic()
		for _, v := range s.versions(kmsg.OffsetForLeaderEpoch) {
			do(s, 1, at(v, t.epochEnd(0, -1)))
			do(s, 1, at(v, s.missingTopic().epochEnd(0, -1)))
		}
	})
	add("epoch-end/after-an-election", func(s *session) {
		t := s.replicatedTopic()
		s.fill(t, records("a", "b"))
		s.moveLeader(t)
		do(s, 2, t.produce(0, records("c")))
		for epoch := int32(-1); epoch <= 2; epoch++ {
			do(s, 2, t.epochEnd(epoch, 1))
		}
	})
	add("epoch-end/refused", func(s *session) {
		t := s.replicatedTopic()
		s.moveLeader(t)
		do(s, 2, t.epochEnd(0, 0))
		do(s, 2, t.epochEnd(0, 2))
		do(s, 1, t.epochEnd(0, 1))
	})
}

func init() {
	add("delete-records/every-version", func(s *session) {
		t := s.filledTopic()
		for _, v := range s.versions(kmsg.DeleteRecords) {
			do(s, 1, at(v, t.deleteRecords(0, int64(v)+1)))
			do(s, 1, at(v, s.missingTopic().deleteRecords(0, 0)))
		}
	})
	add("delete-records/moves-the-log-start", func(s *session) {
		t := s.replicatedTopic()
		s.fill(t, records("a", "b", "c"))
		do(s, 1, t.deleteRecords(0, 1))
		do(s, 1, t.listOffset(earliest))
		do(s, 1, t.listOffset(observe.T0))
		do(s, 1, t.fetch(0))
		do(s, 1, t.fetch(1))
		do(s, 1, t.produce(0, records("d")))
	})
	add("delete-records/all", func(s *session) {
		t := s.filledTopic()
		do(s, 1, t.deleteRecords(0, -1))
		do(s, 1, t.deleteRecords(0, 2))
		do(s, 1, t.fetch(4))
	})
	add("delete-records/refused", func(s *session) {
		t := s.filledTopic()
		do(s, 1, t.deleteRecords(0, 5))
		do(s, 1, t.deleteRecords(0, -2))
		do(s, 1, t.deleteRecords(1, 0))
		do(s, 2, t.deleteRecords(0, 0))
	})
	add("delete-records/compacted-topic", func(s *session) { do(s, 1, s.topic("cleanup.policy=compact").deleteRecords(0, 0)) })
}
