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
}

func init() {
	// The member subscribes to a topic that does not exist, so no answer waits for an assignment.
	addMixed := func(name string, talk func(s *session, modern member, t topic)) {
		add("found/"+name, func(s *session) {
			quietly(s, 1, resource{kmsg.ConfigResourceTypeGroupConfig, s.Name("g")}.set("consumer.assignment.interval.ms", "0"))
			s.Sync()
			talk(s, member{group: s.group("g"), id: "a"}, s.missingTopic())
		})
	}
	addMixed("classic-newcomer-to-consumers", func(s *session, a member, t topic) {
		s.consumer(a, t)
		s.candidate(a.group)
		do(s, a.coordinator, member{group: a.group}.offering(nil, "range"))
	})
	addMixed("member-turns-classic", func(s *session, a member, t topic) {
		s.consumer(a, t)
		do(s, a.coordinator, a.offering(subscription(t.name), "range"))
		do(s, a.coordinator, a.describeConsumers())
	})
	addMixed("failed-upgrade-ends-joins", func(s *session, a member, t topic) {
		s.stableMember(a.group) // whose assignment is not a consumer's
		waiting := s.joinAndWait(s.candidate(a.group))
		do(s, a.coordinator, a.subscribe(t))
		waiting.Wait()
	})
	addMixed("stranger-deletes-an-empty-group", func(s *session, a member, t topic) {
		s.consumer(a, t)
		do(s, a.coordinator, a.inGeneration(-1).beat())
		do(s, a.coordinator, a.join())
		do(s, a.coordinator, a.delete())
	})
	addMixed("epoch-without-member-id", func(s *session, a member, t topic) {
		s.consumer(a, t)
		do(s, a.coordinator, with(at(9, a.allOffsets()), func(r *kmsg.OffsetFetchRequest) { r.Groups[0].MemberEpoch = 2 }))
		do(s, a.coordinator, at(0, member{group: a.group, instance: new("i"), generation: -2}.beat()))
	})
}
