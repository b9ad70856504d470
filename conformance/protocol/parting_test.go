package protocol

import (
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func (t topic) waitingFetch(offset, millis int64) *kmsg.FetchRequest {
	return with(t.fetch(offset), func(r *kmsg.FetchRequest) { r.MinBytes, r.MaxWaitMillis = 1, int32(millis) })
}

// closeBehindAFetch sends a write for each of the acks behind a parked fetch, closes the connection, and wakes the
// fetch. Once the log has so many records, it waits a moment for more.
func (s *session) closeBehindAFetch(wake func(*session, topic), stored int64, acks ...int16) {
	t, alarm, client := s.topic(), s.placedTopic("alarm", [][]int32{onlyFirst}), s.Name("c")
	conn := s.dialAs(client)
	conn.Write(alarm.waitingFetch(0, 300_000))
	for i, kind := range acks {
		conn.Write(with(t.produce(0, records(string(rune('a'+i)))), func(r *kmsg.ProduceRequest) { r.Acks = kind }))
	}
	conn.Close()
	if wait := s.target.wait; wait != nil { // Kafka has no need to notice the close before it answers
		wait(fmt.Sprintf("requests produce client=%s count=%d", client, len(acks)))
		wait("parked client=" + client + " count=0")
	}
	wake(s, alarm)
	s.awaitEnd(t, stored)
	do(s, 1, t.waitingFetch(stored, moment.Milliseconds()))
	do(s, 1, t.fetch(0))
}

// What becomes of the requests that a client has sent before it closed its connection.
func init() {
	remove := func(s *session, t topic) { quietly(s, 1, deleteTopics(5, t.name)) }
	fill := func(s *session, t topic) { s.fill(t, records("a")) }
	add("produce/closed-behind-a-parked-fetch", func(s *session) { s.closeBehindAFetch(remove, 3, 0, 0, 1, 0, 1) })
	add("produce/closed-with-acks-0", func(s *session) { s.closeBehindAFetch(remove, 3, 0, 0, 0) })
	add("produce/closed-behind-a-fetch-that-gets-records", func(s *session) { s.closeBehindAFetch(fill, 0, 0) })
}
