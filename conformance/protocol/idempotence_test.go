package protocol

import (
	"math"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func init() {
	add("idempotence/init-at-every-version", func(s *session) {
		for _, v := range s.versions(kmsg.InitProducerID) {
			do(s, 1+int32(v)%3, at(v, initProducer(nil)))
		}
	})
	add("idempotence/init-again-gives-a-new-id", func(s *session) {
		p := s.idempotent()
		do(s, 1, with(initProducer(nil), func(r *kmsg.InitProducerIDRequest) { r.ProducerID, r.ProducerEpoch = p.id, 0 }))
		do(s, 1, with(initProducer(nil), func(r *kmsg.InitProducerIDRequest) { r.ProducerID = p.id }))
	})
	add("idempotence/duplicate", func(s *session) {
		t, p := s.topic(), s.idempotent()
		do(s, 1, p.write(t, 0, "a", "b"))
		do(s, 1, p.write(t, 2, "c"))
		do(s, 1, p.write(t, 0, "x", "y"))
		do(s, 1, t.fetch(0))
	})
	add("idempotence/remembers-five-batches", func(s *session) {
		t, p := s.topic(), s.idempotent()
		for sequence := range int32(6) {
			quietly(s, 1, p.write(t, sequence, "a"))
		}
		do(s, 1, p.write(t, 1, "a"))
		do(s, 1, p.write(t, 0, "a"))
	})
	add("idempotence/gap-and-overlap", func(s *session) {
		t, p := s.topic(), s.idempotent()
		do(s, 1, p.write(t, 0, "a", "b"))
		do(s, 1, p.write(t, 3, "d"))
		do(s, 1, p.write(t, 1, "b", "c"))
	})
	add("idempotence/first-sequence-is-not-0", func(s *session) {
		t, p := s.topic(), s.idempotent()
		do(s, 1, p.write(t, 7, "a"))
		s.fill(t, records("b"))
		do(s, 1, s.idempotent().write(t, 7, "c"))
	})
	add("idempotence/sequence-wraps", func(s *session) {
		t, p := s.topic(), s.idempotent()
		s.fill(t, records("a"))
		do(s, 1, p.write(t, math.MaxInt32, "b", "c"))
		do(s, 1, p.write(t, 1, "d"))
	})
	add("idempotence/epochs", func(s *session) {
		t, p := s.topic(), s.idempotent()
		do(s, 1, p.write(t, 0, "a"))
		do(s, 1, p.inEpoch(1).write(t, 1, "b"))
		do(s, 1, p.inEpoch(1).write(t, 0, "b"))
		do(s, 1, p.write(t, 1, "c"))
	})
	add("idempotence/epoch-below-none", func(s *session) {
		t, p := s.topic(), s.idempotent()
		do(s, 1, p.inEpoch(-2).write(t, 0, "a"))
		do(s, 1, p.inEpoch(-1).write(t, 0, "a"))
	})
	add("idempotence/survives-an-election", func(s *session) {
		t, p := s.replicatedTopic(), s.idempotent()
		do(s, 1, p.write(t, 0, "a"))
		s.moveLeader(t)
		do(s, 2, p.write(t, 0, "a"))
		do(s, 2, p.write(t, 2, "c"))
	})
	add("idempotence/survives-deleted-records", func(s *session) {
		t, p := s.topic(), s.idempotent()
		do(s, 1, p.write(t, 0, "a"))
		do(s, 1, t.deleteRecords(0, -1))
		do(s, 1, p.write(t, 5, "b"))
		do(s, 1, t.describeProducers(0))
	})
	add("idempotence/describe-producers", func(s *session) {
		t := s.wideTopic()
		do(s, 1, s.idempotent().write(t, 0, "a", "b"))
		do(s, 1, s.idempotent().inEpoch(3).write(t, 0, "c"))
		do(s, 1, t.describeProducers(0, 1))
	})
	add("idempotence/describe-producers-refused", func(s *session) {
		t := s.topic()
		do(s, 1, t.describeProducers(1))
		do(s, 2, t.describeProducers(0))
		do(s, 1, s.missingTopic().describeProducers(0))
		do(s, 1, topic{name: s.Name("no good")}.describeProducers(0))
	})
}
