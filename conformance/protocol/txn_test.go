package protocol

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/observe"
)

// addTxn adds a case that has a topic and a transactional producer.
func addTxn(name string, talk func(*session, topic, producer)) {
	add(name, func(s *session) { talk(s, s.topic(), s.transactional("x")) })
}

// addUnverified is addTxn for a write that the coordinator turns back. A broker asks about several writes
// at once, and words each refusal for the version of the first, so the case runs alone.
func addUnverified(name string, talk func(*session, topic, producer)) {
	plain.addAlone(name, func(s *session) { talk(s, s.topic(), s.transactional("x")) })
}

func init() {
	add("txn/init-at-every-version", func(s *session) {
		name := s.Name("x")
		for _, v := range s.versions(kmsg.InitProducerID) {
			do(s, s.Coordinator(observe.Transaction, name), at(v, initProducer(&name)))
		}
	})
	add("txn/init-refused", func(s *session) {
		name := s.Name("x")
		coordinator := s.Coordinator(observe.Transaction, name)
		do(s, another(coordinator), initProducer(&name))
		do(s, coordinator, initProducer(new("")))
		for _, timeout := range []int32{0, 900_001} {
			do(s, coordinator, with(initProducer(&name), func(r *kmsg.InitProducerIDRequest) { r.TransactionTimeoutMillis = timeout }))
		}
	})
	add("txn/init-with-the-last-epoch", func(s *session) {
		p := s.transactional("x")
		for _, step := range [][2]int16{{4, 0}, {4, 0}, {4, 1}, {4, 0}, {3, 0}} {
			do(s, p.coordinator, with(at(step[0], initProducer(&p.name)), func(r *kmsg.InitProducerIDRequest) { r.ProducerID, r.ProducerEpoch = p.id, step[1] }))
		}
	})
	addTxn("txn/commit", func(s *session, t topic, p producer) {
		s.open(p, t, 0, "a")
		do(s, 1, t.fetchCommitted(0))
		do(s, 1, with(t.listOffset(latest), func(r *kmsg.ListOffsetsRequest) { r.IsolationLevel = 1 }))
		s.finish(p, p.end(commit))
		do(s, 1, t.fetchCommitted(0))
	})
	addTxn("txn/abort", func(s *session, t topic, p producer) {
		s.open(p, t, 0, "a")
		s.finish(p, p.end(abort))
		do(s, 1, t.fetchCommitted(0))
		do(s, 1, t.fetch(0))
		do(s, 1, t.fetchCommitted(2))
	})
	addTxn("txn/two-producers-interleave", func(s *session, t topic, p producer) {
		other := s.transactional("y")
		s.open(p, t, 0, "a")
		s.open(other, t, 0, "b")
		s.finish(other, other.end(abort))
		do(s, 1, t.fetchCommitted(0))
		s.finish(p, p.end(abort))
		do(s, 1, t.fetchCommitted(1))
	})
	addTxn("txn/commit-wakes-a-reader", func(s *session, t topic, p producer) {
		s.open(p, t, 0, "a")
		parked := send(s, 1, waiting(50_000, 1, t.fetchCommitted(0)))
		parked.Within(moment)
		s.finish(p, p.end(commit))
		parked.Wait()
	})
	addTxn("txn/add-and-end-at-every-version", func(s *session, t topic, p producer) {
		for _, v := range s.versions(kmsg.EndTxn) {
			do(s, p.coordinator, at(min(v, s.newest(kmsg.AddPartitionsToTxn)), p.addPartitions(t, 0)))
			s.finish(p, at(v, p.end(commit)))
		}
	})
	addTxn("txn/add-refused", func(s *session, t topic, p producer) {
		do(s, p.coordinator, p.addPartitions(t, 0, 1))
		do(s, another(p.coordinator), p.addPartitions(t, 0))
		do(s, p.coordinator, p.inEpoch(5).addPartitions(t, 0))
		do(s, p.coordinator, at(1, p.inEpoch(5).addPartitions(t, 0)))
		p.id += 1 << 40
		do(s, p.coordinator, p.addPartitions(t, 0))
	})
	addTxn("txn/verify-only", func(s *session, t topic, p producer) {
		verify := with(at(4, p.addPartitions(t, 0)), func(r *kmsg.AddPartitionsToTxnRequest) { r.Transactions[0].VerifyOnly = true })
		do(s, p.coordinator, verify)
		do(s, p.coordinator, p.addPartitions(t, 0))
		do(s, p.coordinator, verify)
	})
	addUnverified("txn/write-without-adding", func(s *session, t topic, p producer) {
		do(s, 1, p.write(t, 0, "a"))
		do(s, 1, at(11, p.write(t, 0, "a")))
	})
	addTxn("txn/write-without-the-id", func(s *session, t topic, p producer) {
		do(s, 1, with(p.write(t, 0, "a"), func(r *kmsg.ProduceRequest) { r.TransactionID = nil }))
	})
	addTxn("txn/plain-write-inside", func(s *session, t topic, p producer) {
		s.open(p, t, 0, "a")
		do(s, 1, producer{id: p.id}.write(t, 1, "b"))
	})
	addTxn("txn/end-twice", func(s *session, t topic, p producer) {
		do(s, p.coordinator, p.end(commit))
		s.open(p, t, 0, "a")
		s.finish(p, p.end(commit))
		do(s, p.coordinator, p.end(commit))
		do(s, p.coordinator, p.end(abort))
	})
	addTxn("txn/end-refused", func(s *session, t topic, p producer) {
		s.open(p, t, 0, "a")
		do(s, another(p.coordinator), p.end(commit))
		do(s, p.coordinator, p.inEpoch(3).end(commit))
		do(s, p.coordinator, at(1, p.inEpoch(3).end(commit)))
		p.name = s.Name("unknown")
		do(s, s.Coordinator(observe.Transaction, p.name), p.end(commit))
	})
	addTxn("txn/successor-fences", func(s *session, t topic, p producer) {
		s.open(p, t, 0, "a")
		s.transactional("x")
		s.awaitMarkers(p)
		s.transactional("x")
		do(s, 1, p.write(t, 1, "b"))
		do(s, p.coordinator, p.end(commit))
		do(s, 1, t.fetchCommitted(0))
	})
	addTxn("txn/describe", func(s *session, t topic, p producer) {
		do(s, p.coordinator, p.describe())
		s.open(p, t, 0, "a")
		do(s, p.coordinator, p.describe())
		do(s, 1, t.describeProducers(0))
		s.finish(p, p.end(commit))
		do(s, p.coordinator, p.describe())
		do(s, 1, t.describeProducers(0))
	})
	add("txn/describe-refused", func(s *session) {
		p := producer{name: s.Name("x")}
		coordinator := s.Coordinator(observe.Transaction, p.name)
		do(s, coordinator, p.describe())
		do(s, another(coordinator), p.describe())
		do(s, 1, producer{}.describe())
	})
	addTxn("txn/list", func(s *session, t topic, p producer) {
		s.open(p, t, 0, "a")
		for _, v := range s.versions(kmsg.ListTransactions) {
			do(s, p.coordinator, &kmsg.ListTransactionsRequest{Version: v, DurationFilterMillis: -1})
		}
		do(s, another(p.coordinator), &kmsg.ListTransactionsRequest{})
	})
	addTxn("txn/list-with-filters", func(s *session, t topic, p producer) {
		s.open(p, t, 0, "a")
		do(s, p.coordinator, &kmsg.ListTransactionsRequest{StateFilters: []string{"Ongoing", "Odd"}})
		do(s, p.coordinator, &kmsg.ListTransactionsRequest{StateFilters: []string{"Empty"}})
		do(s, p.coordinator, &kmsg.ListTransactionsRequest{ProducerIDFilters: []int64{p.id + 1<<40}})
		do(s, p.coordinator, &kmsg.ListTransactionsRequest{Version: 1, DurationFilterMillis: 3600_000})
		for _, pattern := range []string{".*x", "x", "("} {
			do(s, p.coordinator, &kmsg.ListTransactionsRequest{Version: 2, DurationFilterMillis: -1, TransactionalIDPattern: &pattern})
		}
	})
}

func (p producer) abortMarker(version int16, t topic) *kmsg.WriteTxnMarkersRequest {
	return &kmsg.WriteTxnMarkersRequest{Version: version, Markers: []kmsg.WriteTxnMarkersRequestMarker{{
		ProducerID: p.id, ProducerEpoch: p.epoch, Topics: []kmsg.WriteTxnMarkersRequestMarkerTopic{{Topic: t.name, Partitions: []int32{0}}},
	}}}
}

func init() {
	add("txn/marker-at-every-version", func(s *session) {
		t := s.topic()
		for _, v := range s.versions(kmsg.WriteTxnMarkers) {
			p := s.transactional(fmt.Sprint("x", v))
			s.open(p, t, 0, "a")
			do(s, 1, p.abortMarker(v, t))
		}
		do(s, 1, t.fetchCommitted(0))
	})
	addTxn("txn/marker-refused", func(s *session, t topic, _ producer) {
		p := s.transactional("x")
		s.open(p, t, 0, "a")
		do(s, 1, p.inEpoch(0).abortMarker(1, t))
		do(s, 2, p.abortMarker(1, t))
		do(s, 1, p.abortMarker(1, s.missingTopic()))
	})
	addTxn("txn-v2/write-adds-the-partition", func(s *session, t topic, p producer) {
		do(s, 1, at(12, p.write(t, 0, "a")))
		do(s, p.coordinator, p.describe())
		s.finish(p, at(5, p.end(commit)))
		do(s, 1, t.fetchCommitted(0))
	})
	addTxn("txn-v2/each-end-bumps-the-epoch", func(s *session, t topic, p producer) {
		do(s, 1, at(12, p.write(t, 0, "a")))
		next := p.inEpoch(s.finish(p, at(5, p.end(commit))).ProducerEpoch)
		do(s, p.coordinator, at(5, p.end(commit)))
		do(s, p.coordinator, at(5, p.end(abort)))
		do(s, 1, at(12, p.write(t, 1, "late")))
		do(s, 1, at(12, next.write(t, 0, "b")))
	})
	add("txn-v2/end-of-nothing", func(s *session) {
		p := s.transactional("x")
		do(s, p.coordinator, at(5, p.end(commit)))
		s.finish(p, at(5, p.end(abort)))
		do(s, p.coordinator, p.describe())
	})
	addTxn("txn-v2/first-sequence-is-not-0", func(s *session, t topic, p producer) { do(s, 1, at(12, p.write(t, 4, "a"))) })
}

func init() {
	addTxn("txn-offsets/commit", func(s *session, t topic, p producer) {
		g := s.group("g")
		do(s, p.coordinator, p.addOffsets(g))
		do(s, g.coordinator, p.commitOffset(g, t, 5))
		do(s, g.coordinator, g.offsets(t, 0))
		do(s, g.coordinator, with(g.offsets(t, 0), func(r *kmsg.OffsetFetchRequest) { r.RequireStable = true }))
		s.finish(p, p.end(commit))
		do(s, g.coordinator, g.offsets(t, 0))
	})
	addTxn("txn-offsets/abort", func(s *session, t topic, p producer) {
		g := s.group("g")
		do(s, g.coordinator, g.commit(t, 2))
		do(s, p.coordinator, p.addOffsets(g))
		do(s, g.coordinator, p.commitOffset(g, t, 5))
		s.finish(p, p.end(abort))
		do(s, g.coordinator, with(g.offsets(t, 0), func(r *kmsg.OffsetFetchRequest) { r.RequireStable = true }))
	})
	addTxn("txn-offsets/every-version", func(s *session, t topic, p producer) {
		g := s.group("g")
		for _, v := range s.versions(kmsg.AddOffsetsToTxn) {
			do(s, p.coordinator, at(v, p.addOffsets(g)))
			do(s, p.coordinator, at(v, p.inEpoch(4).addOffsets(g)))
		}
		for _, v := range s.versions(kmsg.TxnOffsetCommit) {
			do(s, g.coordinator, at(v, p.commitOffset(g, t, 5)))
			do(s, g.coordinator, at(v, p.commitOffset(g, s.missingTopic(), 5)))
		}
	})
	addUnverified("txn-offsets/without-adding", func(s *session, t topic, p producer) {
		g := s.group("g")
		for v := int16(3); v <= 5; v++ {
			do(s, g.coordinator, at(v, p.commitOffset(g, t, 5)))
		}
	})
	addTxn("txn-offsets/member-is-checked", func(s *session, t topic, p producer) {
		m := s.stableMember(s.group("g"))
		do(s, p.coordinator, p.addOffsets(m.group))
		for _, who := range []member{m, {id: m.id, generation: 7}, {id: "stranger", generation: 1}, {generation: -1}} {
			do(s, m.coordinator, with(p.commitOffset(m.group, t, 5), func(r *kmsg.TxnOffsetCommitRequest) { r.MemberID, r.Generation = who.id, who.generation }))
		}
	})
}
