package protocol

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/observe"
)

type entityPart = kmsg.AlterClientQuotasRequestEntryEntity

// limit sets a quota, or with 0 removes it, and writes nothing down. It leaves the Sync to the caller.
func (s *session) limit(key string, value float64, of ...entityPart) {
	request := setQuota(key, value, of...)
	request.Entries[0].Ops[0].Remove = value == 0
	if quietly(s, 1, request).Entries[0].ErrorCode != 0 {
		panic(observe.Stopped("cannot set " + key))
	}
}

// limitedClient gives a new client id a quota, and returns it.
func (s *session) limitedClient(suffix, key string, value float64) string {
	s.limit(key, value, entity("client-id", new(s.Name(suffix))))
	s.Sync()
	return s.Name(suffix)
}

// dialAs opens a connection to broker 1 for a client id.
func (s *session) dialAs(client string) *observe.Conn {
	conn := s.Dial(1)
	conn.ClientID = client
	return conn
}

// exactly is do on a given connection. The first throttle time of a client depends on sizes alone.
func exactly[R kmsg.Response](s *session, conn *observe.Conn, request observe.Request[R]) R {
	s.need(request)
	return observe.Send(s.Session, conn, request).Wait()
}

// roughly writes a throttle time down as 1, where its length depends on the pace of the case.
func (s *session) roughly(conn *observe.Conn, request kmsg.Request) {
	s.need(request)
	reply := conn.Read(request, conn.Write(request), s.target.Wait)
	millis, _ := reply.Response.(kmsg.ThrottleResponse).Throttle()
	reply.Response.(kmsg.SetThrottleResponse).SetThrottle(min(millis, 1))
	s.Observe(request, reply)
}

// probeMute writes down whether a connection is served at once.
func (s *session) probeMute(conn *observe.Conn) {
	observe.Send(s.Session, conn, s.missingTopic().listOffset(latest)).Within(moment)
}

func kilobytes(n int) []byte { return records(strings.Repeat("x", n*1000)) }

func init() {
	const produceRate, fetchRate = "producer_byte_rate", "consumer_byte_rate"
	add("throttling/produce-at-every-version", func(s *session) {
		t := s.topic()
		for version := int16(3); version <= s.newest(kmsg.Produce); version++ {
			s.limit(produceRate, 1000, entity("client-id", new(s.Name(fmt.Sprint(version)))))
		}
		s.Sync()
		for version := int16(3); version <= s.newest(kmsg.Produce); version++ {
			exactly(s, s.dialAs(s.Name(fmt.Sprint(version))), at(version, t.produce(0, kilobytes(12))))
		}
	})
	add("throttling/produce-mutes-one-connection", func(s *session) {
		t, client := s.topic(), s.limitedClient("c", produceRate, 100)
		first, second := s.dialAs(client), s.dialAs(client)
		exactly(s, first, t.produce(0, kilobytes(20)))
		s.probeMute(first)
		exactly(s, second, t.listOffset(latest))
		exactly(s, second, t.fetch(1))
		s.roughly(second, t.produce(0, records("a")))
		exactly(s, s.dialAs(s.Name("other")), t.produce(0, kilobytes(20)))
		s.limit(produceRate, 0, entity("client-id", &client))
		s.Sync()
		exactly(s, s.dialAs(client), t.produce(0, records("b")))
		s.probeMute(second)
	})
	add("throttling/mute-ends", func(s *session) {
		t := s.topic()
		conn := s.dialAs(s.limitedClient("c", produceRate, 1000))
		exactly(s, conn, t.produce(0, kilobytes(10)))
		exactly(s, conn, t.listOffset(latest))
	})
	add("throttling/burst-and-refused-writes", func(s *session) {
		t := s.topic()
		exactly(s, s.dialAs(s.limitedClient("a", produceRate, 1000)), t.produce(0, kilobytes(9)))
		exactly(s, s.dialAs(s.limitedClient("b", produceRate, 1000)), t.produce(7, kilobytes(12)))
	})
	add("throttling/acks-0", func(s *session) {
		t := s.topic()
		conn := s.dialAs(s.limitedClient("c", produceRate, 100))
		conn.Write(with(t.produce(0, kilobytes(20)), func(r *kmsg.ProduceRequest) { r.Acks = 0 }))
		s.awaitEnd(t, 1)
		s.probeMute(conn)
	})
	add("throttling/acks-0-outlives-its-connection", func(s *session) {
		t := s.topic()
		conn := s.dialAs(s.limitedClient("c", produceRate, 1000))
		for _, encoded := range [][]byte{kilobytes(10), records("a"), records("b")} {
			conn.Write(with(t.produce(0, encoded), func(r *kmsg.ProduceRequest) { r.Acks = 0 }))
		}
		conn.Close()
		s.awaitEnd(t, 3)
		do(s, 1, t.fetch(1))
	})
	add("throttling/fetch-at-every-version", func(s *session) {
		t := s.topic()
		s.fill(t, kilobytes(12))
		for version := int16(4); version <= s.newest(kmsg.Fetch); version++ {
			s.limit(fetchRate, 1000, entity("client-id", new(s.Name(fmt.Sprint(version)))))
		}
		s.Sync()
		for version := int16(4); version <= s.newest(kmsg.Fetch); version++ {
			exactly(s, s.dialAs(s.Name(fmt.Sprint(version))), at(version, t.fetch(0)))
		}
	})
	add("throttling/emptied-fetch-is-not-counted", func(s *session) {
		t, client := s.topic(), s.limitedClient("c", fetchRate, 100)
		s.fill(t, kilobytes(20), records("a"))
		first := s.dialAs(client)
		exactly(s, first, with(t.fetch(0), func(r *kmsg.FetchRequest) { r.SessionEpoch = 0 }))
		s.probeMute(first)
		exactly(s, s.dialAs(client), t.fetch(1))
		exactly(s, s.dialAs(client), t.produce(0, kilobytes(20)))
	})
	add("throttling/fetch-is-cut-to-the-window", func(s *session) {
		t := s.topic()
		s.fill(t, kilobytes(4), kilobytes(4), kilobytes(4), kilobytes(4))
		exactly(s, s.dialAs(s.limitedClient("c", fetchRate, 1000)), t.fetch(0))
	})
	add("throttling/fetch-in-a-session", func(s *session) {
		t, client := s.topic(), s.limitedClient("c", fetchRate, 100)
		next := with(t.fetch(0), func(r *kmsg.FetchRequest) { r.SessionEpoch = 0 })
		next.SessionID = exactly(s, s.dialAs(client), next).SessionID
		s.fill(t, kilobytes(20))
		next.SessionEpoch, next.Topics = 1, nil
		s.roughly(s.dialAs(client), next)
		next.SessionEpoch = 2
		exactly(s, s.dialAs(s.Name("other")), next)
	})
	add("throttling/fetch-as-a-replica", func(s *session) {
		t := s.replicatedTopic()
		s.fill(t, kilobytes(20))
		conn := s.dialAs(s.limitedClient("c", fetchRate, 100))
		exactly(s, conn, with(t.fetch(0), func(r *kmsg.FetchRequest) { r.ReplicaID = debugReplica }))
	})

	secured.addAlone("throttling/precedence", func(s *session) {
		t := s.topic()
		levels := func(user, client string) [][]entityPart {
			u, c := entity("user", &user), entity("client-id", &client)
			anyUser, anyClient := entity("user", nil), entity("client-id", nil)
			return [][]entityPart{
				{u, c}, {u, anyClient}, {u}, {anyUser, c}, {anyUser, anyClient}, {anyUser}, {c}, {anyClient},
			}
		}
		for first := range 9 {
			user, client := s.scramUser(fmt.Sprint("u", first)), s.Name(fmt.Sprint("c", first))
			for level, of := range levels(user, client) {
				rate := float64(100 + 10*level)
				if level < first {
					rate = 0
				}
				s.limit(produceRate, rate, of...)
			}
			s.Sync()
			exactly(s, s.dialUser(user, client), t.produce(0, kilobytes(20)))
			if first == 7 {
				exactly(s, s.dialUser(user, ""), t.produce(0, kilobytes(20)))
			}
		}
	})
	secured.add("throttling/who-shares-a-quota", func(s *session) {
		t, a, b, c := s.topic(), s.scramUser("a"), s.scramUser("b"), s.scramUser("c")
		x, y, z := s.Name("x"), s.Name("y"), s.Name("z")
		s.limit(produceRate, 100, entity("user", &a))
		s.limit(produceRate, 100, entity("user", &b), entity("client-id", nil))
		s.limit(produceRate, 100, entity("client-id", &z))
		s.Sync()
		for _, pair := range [][4]string{{a, x, a, y}, {b, x, b, y}, {c, z, admin, z}} {
			first, second := s.dialUser(pair[0], pair[1]), s.dialUser(pair[2], pair[3])
			exactly(s, first, t.produce(0, kilobytes(20)))
			s.roughly(second, t.produce(0, records("a")))
		}
	})
}

// debugReplica is the replica id of a tool, which quotas take for a consumer.
const debugReplica = -2

func (s *session) awaitEnd(t topic, end int64) {
	await(s, 1, t.listOffset(latest), func(r *kmsg.ListOffsetsResponse) bool {
		return r.Topics[0].Partitions[0].Offset == end
	})
}

func init() {
	// The bucket holds 0.11 partitions, so the first mutation overdraws it for minutes.
	const mutationRate, slow = "controller_mutation_rate", 0.01
	one := func(s *session, suffix string) kmsg.CreateTopicsRequestTopic {
		return newTopic(s.Name(suffix), [][]int32{onlyFirst, onlyFirst})
	}
	add("throttling/mutations-are-refused", func(s *session) {
		t, client := s.topic(), s.limitedClient("c", mutationRate, slow)
		conn := s.dialAs(client)
		exactly(s, conn, t.grow(2))
		s.roughly(conn, createTopics(6, one(s, "a"), one(s, "t"), countedTopic(s.Name("b"), 1, 9)))
		s.probeMute(conn)
		s.roughly(s.dialAs(client), t.grow(3))
		s.roughly(s.dialAs(client), t.grow(1))
		s.roughly(s.dialAs(client), deleteTopics(5, t.name, s.missingTopic().name))
		s.roughly(s.dialAs(client), deleteTopics(6, t.name))
		elsewhere := s.Dial(2)
		elsewhere.ClientID = client
		s.roughly(elsewhere, t.grow(3))
		exactly(s, s.dialAs(s.Name("other")), t.grow(3))
	})
	add("throttling/older-mutations-are-only-slowed", func(s *session) {
		t, client := s.topic(), s.limitedClient("c", mutationRate, slow)
		conn := s.dialAs(client)
		s.roughly(conn, createTopics(4, one(s, "a")))
		s.probeMute(conn)
		s.roughly(s.dialAs(client), at(2, t.grow(2)))
		s.roughly(s.dialAs(client), deleteTopics(4, t.name))
	})
	add("throttling/validation-is-a-mutation", func(s *session) {
		t, client := s.topic(), s.limitedClient("c", mutationRate, slow)
		check := with(t.grow(2), func(r *kmsg.CreatePartitionsRequest) { r.ValidateOnly = true })
		exactly(s, s.dialAs(client), check)
		s.roughly(s.dialAs(client), check)
	})
	add("throttling/automatic-creation-is-a-mutation", func(s *session) {
		t, client := s.topic(), s.limitedClient("c", mutationRate, slow)
		conn, ask := s.dialAs(client), metadataOf(s.Name("new"))
		ask.AllowAutoTopicCreation = true
		conn.Read(ask, conn.Write(ask), s.target.Wait)
		await(s, 1, metadataOf(s.Name("new")), func(r *kmsg.MetadataResponse) bool { return r.Topics[0].ErrorCode == 0 })
		s.roughly(conn, t.grow(2))
	})
	plain.addAlone("throttling/connections-from-an-address", func(s *session) {
		ask, loopback := s.missingTopic().listOffset(latest), entity("ip", new("127.0.0.1"))
		s.limit("connection_creation_rate", 1, loopback)
		s.Sync()
		exactly(s, s.Dial(1), ask)
		var reply observe.Reply
		for tries := 0; tries < 100 && reply.Failure == ""; tries++ {
			conn := s.Dial(1)
			reply = conn.Read(ask, conn.Write(ask), s.target.Wait)
		}
		s.Observe(ask, reply)
		do(s, 1, ask)
		s.limit("connection_creation_rate", 0, loopback)
		s.Sync()
		exactly(s, s.Dial(1), ask)
	})
}
