package protocol

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// offering is a join that needs no member id, with these protocols.
func (m member) offering(metadata []byte, protocols ...string) *kmsg.JoinGroupRequest {
	request := at(3, m.join())
	request.Protocols = nil
	for _, name := range protocols {
		request.Protocols = append(request.Protocols, kmsg.JoinGroupRequestProtocol{Name: name, Metadata: metadata})
	}
	return request
}

// founder is the first member of a group, before its sync.
func (s *session) founder(request *kmsg.JoinGroupRequest, g group) member {
	answer := do(s, g.coordinator, request)
	return member{group: g, id: answer.MemberID, generation: answer.Generation}
}

func (s *session) awaitMembers(g group, count int) {
	await(s, g.coordinator, g.describe(), func(r *kmsg.DescribeGroupsResponse) bool { return len(r.Groups[0].Members) == count })
}

func init() {
	add("found/offsets-of-a-repeated-topic", func(s *session) {
		t, g := s.topic(), s.group("g")
		for _, second := range []int32{0, 7} {
			do(s, g.coordinator, with(g.commit(t, 1), func(r *kmsg.OffsetCommitRequest) {
				again := kmsg.OffsetCommitRequestTopic{Topic: t.name, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Partition: second}}}
				r.Topics = append(r.Topics, again, kmsg.OffsetCommitRequestTopic{Topic: t.name})
			}))
			do(s, g.coordinator, with(g.deleteOffset(t), func(r *kmsg.OffsetDeleteRequest) {
				again := kmsg.OffsetDeleteRequestTopic{Topic: t.name, Partitions: []kmsg.OffsetDeleteRequestTopicPartition{{Partition: second}}}
				r.Topics = append(r.Topics, again, kmsg.OffsetDeleteRequestTopic{Topic: t.name})
			}))
		}
	})
	add("found/refused-commit-creates-its-group", func(s *session) {
		t, g := s.topic(), s.group("g")
		do(s, g.coordinator, with(g.commit(t, 1), func(r *kmsg.OffsetCommitRequest) { r.Topics[0].Partitions[0].Metadata = new(strings.Repeat("x", 4097)) }))
		do(s, g.coordinator, g.delete())
	})
	add("found/last-generation-stays-while-joining", func(s *session) {
		t, g := s.topic(), s.group("g")
		s.stableMember(g)
		send(s, g.coordinator, member{group: g}.offering(subscription(t.name), "range"))
		s.awaitMembers(g, 2)
		do(s, g.coordinator, g.deleteOffset(t))
		do(s, g.coordinator, g.describe())
	})
	add("found/first-consumer-subscribes-to-all", func(s *session) {
		t, g := s.topic(), s.group("g")
		worker := s.founder(with(member{group: g}.offering(nil, "range"), func(r *kmsg.JoinGroupRequest) { r.ProtocolType = "connect" }), g)
		do(s, g.coordinator, worker.leave())
		send(s, g.coordinator, member{group: g}.offering(subscription(), "range", "range")) // its rebalance never ends
		s.awaitMembers(g, 1)
		do(s, g.coordinator, g.deleteOffset(t))
	})
	add("found/tied-vote", func(s *session) {
		for _, liked := range [][2]string{{"range", "sticky"}, {"sticky", "range"}} {
			g := s.group(liked[0])
			first := s.founder(member{group: g}.offering(nil, liked[0], liked[1]), g)
			second := send(s, g.coordinator, member{group: g}.offering(nil, liked[1], liked[0]))
			s.awaitMembers(g, 2)
			quietly(s, g.coordinator, first.offering(nil, liked[0], liked[1]))
			second.Wait()
		}
	})
	add("found/protocol-listed-twice", func(s *session) {
		g := s.group("g")
		first := s.founder(member{group: g}.offering(nil, "range"), g)
		send(s, g.coordinator, member{group: g}.offering(nil, "range", "range"))
		s.awaitMembers(g, 2)
		do(s, g.coordinator, first.offering(nil, "range"))
	})
	add("found/deadlocked-group-stays-subscribed", func(s *session) {
		m, t := member{group: s.group("g"), instance: new("i")}, s.topic()
		send(s, m.coordinator, at(5, m.offering(subscription(), "range", "range")))
		s.awaitMembers(m.group, 1)
		do(s, m.coordinator, m.leave())
		do(s, m.coordinator, m.deleteOffset(t))
	})
	add("found/leaver-never-hears-of-its-sync", func(s *session) {
		_, follower := s.joinedPair(s.group("g"))
		held := send(s, follower.coordinator, follower.sync())
		held.Within(moment)
		do(s, follower.coordinator, follower.leave())
		held.Within(moment)
	})
	// While this group lasts, Kafka 3 fails every ListGroups that has a filter.
	plain.addAlone("found/successor-drops-the-protocol", func(s *session) {
		m := s.synced(member{group: s.group("g"), instance: new("i")})
		successor := member{group: m.group, instance: m.instance}
		quietly(s, m.coordinator, at(5, successor.offering(subscription(), "range", "sticky")))
		do(s, m.coordinator, at(5, successor.offering(subscription(), "sticky", "sticky")))
		do(s, m.coordinator, m.describe())
		quietly(s, m.coordinator, successor.leave())
	})
	add("found/successor-lists-a-protocol-twice", func(s *session) {
		m := s.synced(member{group: s.group("g"), instance: new("i")})
		do(s, m.coordinator, at(5, member{group: m.group, instance: m.instance}.offering(subscription(), "range", "range")))
		do(s, m.coordinator, m.describe())
	})
}
