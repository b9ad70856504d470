package protocol

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/batch"
)

// filledTopic creates "t" with the batches a b, c and d.
func (s *session) filledTopic() topic {
	t := s.topic()
	s.fill(t, records("a", "b"), records("c"), records("d"))
	return t
}

func inEpoch(epoch int32) kmsg.FetchRequestTopicPartition {
	from := fetchFrom(0, 0)
	from.CurrentLeaderEpoch = epoch
	return from
}

func waiting(millis, minBytes int32, request *kmsg.FetchRequest) *kmsg.FetchRequest {
	request.MaxWaitMillis, request.MinBytes = millis, minBytes
	return request
}

func inSession(id, epoch int32, request *kmsg.FetchRequest) *kmsg.FetchRequest {
	request.SessionID, request.SessionEpoch = id, epoch
	return request
}

func init() {
	add("fetch/every-version", func(s *session) {
		t := s.topic()
		s.fill(t, records("a"))
		for _, v := range s.versions(kmsg.Fetch) {
			do(s, 1, at(v, t.fetch(0)))
			do(s, 1, at(v, s.missingTopic().fetch(0)))
		}
	})
	add("fetch/from-inside-a-batch", func(s *session) { do(s, 1, s.filledTopic().fetch(1)) })
	add("fetch/at-the-end", func(s *session) { do(s, 1, s.filledTopic().fetch(4)) })
	add("fetch/out-of-range", func(s *session) {
		t := s.filledTopic()
		do(s, 1, t.fetch(5))
		do(s, 1, t.fetch(-1))
		do(s, 1, t.fetchCommitted(5))
	})
	add("fetch/unknown-partition", func(s *session) { do(s, 1, s.topic().fetchAll(fetchFrom(3, 0), fetchFrom(0, 0))) })
	add("fetch/no-topics", func(s *session) { do(s, 1, at(12, kmsg.NewPtrFetchRequest())) })
	add("fetch/partition-limit", func(s *session) {
		t := s.filledTopic()
		for _, limit := range []int32{0, 1, 77, 146} {
			from := fetchFrom(0, 0)
			from.PartitionMaxBytes = limit
			do(s, 1, t.fetchAll(from))
		}
	})
	add("fetch/limit-inside-a-batch", func(s *session) {
		from := fetchFrom(0, 0)
		from.PartitionMaxBytes = 100
		do(s, 1, s.filledTopic().fetchAll(from))
	})
	add("fetch/total-limit", func(s *session) {
		t := s.wideTopic()
		s.fill(t, records("a"))
		do(s, 1, t.produce(1, records("b")))
		do(s, 1, with(t.fetchAll(fetchFrom(1, 0), fetchFrom(0, 0)), func(r *kmsg.FetchRequest) { r.MaxBytes = 1 }))
	})
	add("fetch/waits-for-a-record", func(s *session) {
		t := s.topic()
		parked := send(s, 1, waiting(50_000, 1, t.fetch(0)))
		parked.Within(moment)
		s.fill(t, records("a"))
		parked.Wait()
	})
	add("fetch/wait-runs-out", func(s *session) { do(s, 1, waiting(100, 10_000, s.filledTopic().fetch(3))) })
	add("fetch/error-ends-the-wait", func(s *session) { do(s, 1, waiting(600_000, 1, s.topic().fetch(9))) })
	add("fetch/from-a-follower", func(s *session) {
		t := s.placedTopic("t", [][]int32{{1, 2}})
		s.fill(t, records("a"))
		await(s, 2, t.fetch(0), func(r *kmsg.FetchResponse) bool {
			return r.Topics[0].Partitions[0].HighWatermark != 0
		})
		do(s, 2, at(11, t.fetch(0)))
		do(s, 2, at(10, t.fetch(0)))
		do(s, 3, t.fetch(0))
	})
	add("fetch/leader-epoch-is-checked", func(s *session) {
		t := s.replicatedTopic()
		s.moveLeader(t)
		for epoch := range int32(3) {
			do(s, 2, t.fetchAll(inEpoch(epoch)))
		}
	})
	add("fetch/leader-hint", func(s *session) {
		t := s.replicatedTopic()
		s.moveLeader(t)
		do(s, 1, at(16, t.fetchAll(inEpoch(0))))
	})
	add("fetch/diverging-epoch", func(s *session) {
		t := s.replicatedTopic()
		s.fill(t, records("a"))
		s.moveLeader(t)
		do(s, 2, t.produce(0, records("b", "c")))
		from := fetchFrom(0, 2)
		for epoch := range int32(3) {
			from.LastFetchedEpoch = epoch
			do(s, 2, t.fetchAll(from))
		}
	})
	add("fetch/as-a-replica-that-is-none", func(s *session) {
		t := s.filledTopic()
		do(s, 1, with(t.fetch(0), func(r *kmsg.FetchRequest) { r.ReplicaID = 2 }))
		do(s, 1, with(t.fetchAll(inEpoch(0)), func(r *kmsg.FetchRequest) { r.ReplicaID = 2 }))
	})
	add("fetch/zstd-at-an-old-version", func(s *session) {
		t := s.topic("compression.type=zstd")
		s.fill(t, batchOf(batch.Options{Codec: batch.Zstd}, "a"))
		do(s, 1, at(9, t.fetch(0)))
		do(s, 1, at(10, t.fetch(0)))
	})
	secured.add("fetch/nearest-replica", func(s *session) {
		t := s.replicatedTopic()
		s.fill(t, records("a"))
		for _, rack := range []string{"a", "c", "elsewhere"} {
			do(s, 1, with(t.fetch(0), func(r *kmsg.FetchRequest) { r.Rack = rack }))
		}
	})
}

func init() {
	add("fetch-session/sends-only-changes", func(s *session) {
		t := s.wideTopic()
		id := do(s, 1, inSession(0, 0, t.fetchAll(fetchFrom(0, 0), fetchFrom(1, 0)))).SessionID
		do(s, 1, inSession(id, 1, t.fetchAll()))
		s.fill(t, records("a"))
		do(s, 1, inSession(id, 2, t.fetchAll()))
		do(s, 1, inSession(id, 3, t.fetchAll(fetchFrom(0, 1))))
	})
	add("fetch-session/forgets-a-partition", func(s *session) {
		t := s.wideTopic()
		id := do(s, 1, inSession(0, 0, t.fetchAll(fetchFrom(0, 0), fetchFrom(1, 0)))).SessionID
		s.fill(t, records("a"))
		do(s, 1, with(inSession(id, 1, t.fetchAll()), func(r *kmsg.FetchRequest) {
			r.ForgottenTopics = []kmsg.FetchRequestForgottenTopic{{Topic: t.name, Partitions: []int32{0}}}
		}))
	})
	add("fetch-session/wrong-epoch", func(s *session) {
		t := s.topic()
		id := do(s, 1, inSession(0, 0, t.fetch(0))).SessionID
		do(s, 1, inSession(id, 2, t.fetch(0)))
		do(s, 1, inSession(id, 1, t.fetch(0)))
	})
	add("fetch-session/closed", func(s *session) {
		t := s.topic()
		id := do(s, 1, inSession(0, 0, t.fetch(0))).SessionID
		do(s, 1, inSession(id, -1, t.fetch(0)))
		do(s, 1, inSession(id, 1, t.fetch(0)))
	})
	add("fetch-session/error-repeats", func(s *session) {
		t := s.topic()
		id := do(s, 1, inSession(0, 0, t.fetch(7))).SessionID
		do(s, 1, inSession(id, 1, t.fetchAll()))
	})
	add("fetch-session/names-then-ids", func(s *session) {
		t := s.topic()
		id := do(s, 1, inSession(0, 0, t.fetch(0))).SessionID
		do(s, 1, at(13, inSession(id, 1, t.fetch(0))))
	})
}
