package protocol

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// addOffsets adds a case that has a group, and a topic with two partitions.
func addOffsets(name string, talk func(*session, group, topic)) {
	add("offsets/"+name, func(s *session) { talk(s, s.group("g"), s.wideTopic()) })
}

func noted(metadata string, request *kmsg.OffsetCommitRequest) *kmsg.OffsetCommitRequest {
	request.Topics[0].Partitions[0].Metadata, request.Topics[0].Partitions[0].LeaderEpoch = &metadata, 3
	return request
}

func init() {
	addOffsets("commit-at-every-version", func(s *session, g group, t topic) {
		for _, v := range s.versions(kmsg.OffsetCommit) {
			do(s, g.coordinator, at(v, noted("note", g.commit(t, 10+int64(v)))))
			do(s, g.coordinator, at(v, g.commit(s.missingTopic(), 1)))
		}
		do(s, g.coordinator, g.allOffsets())
	})
	addOffsets("fetch-at-every-version", func(s *session, g group, t topic) {
		do(s, g.coordinator, noted("note", g.commit(t, 5)))
		for _, v := range s.versions(kmsg.OffsetFetch) {
			do(s, g.coordinator, at(v, g.offsets(t, 0, 1, 2)))
			do(s, g.coordinator, at(v, g.offsets(s.missingTopic(), 0)))
		}
	})
	addOffsets("not-the-coordinator", func(s *session, g group, t topic) {
		do(s, another(g.coordinator), g.commit(t, 5))
		do(s, another(g.coordinator), g.deleteOffset(t))
		for _, v := range []int16{1, 2, 7, 8} {
			do(s, another(g.coordinator), at(v, g.offsets(t, 0)))
		}
	})
	addOffsets("fetch-all", func(s *session, g group, t topic) {
		do(s, g.coordinator, g.allOffsets())
		do(s, g.coordinator, g.commit(t, 5))
		do(s, g.coordinator, at(2, g.allOffsets()))
		do(s, g.coordinator, at(s.newest(kmsg.OffsetFetch), g.allOffsets()))
	})
	addOffsets("fetch-for-several-groups", func(s *session, g group, t topic) {
		do(s, g.coordinator, g.commit(t, 5))
		request := g.allOffsets()
		for _, suffix := range []string{"h", "i", "j"} {
			request.Groups = append(request.Groups, s.group(suffix).allOffsets().Groups...)
		}
		do(s, g.coordinator, request)
	})
	addOffsets("any-number-is-stored", func(s *session, g group, t topic) {
		for _, offset := range []int64{1 << 50, 0, -7} {
			do(s, g.coordinator, g.commit(t, offset))
			do(s, g.coordinator, g.offsets(t, 0))
		}
	})
	addOffsets("metadata-limit", func(s *session, g group, t topic) {
		do(s, g.coordinator, noted(strings.Repeat("x", 4096), g.commit(t, 1)))
		do(s, g.coordinator, noted(strings.Repeat("x", 4097), g.commit(t, 2)))
	})
	addOffsets("unknown-partition", func(s *session, g group, t topic) {
		request := g.commit(t, 1)
		request.Topics[0].Partitions = append(request.Topics[0].Partitions, kmsg.OffsetCommitRequestTopicPartition{Partition: 2, LeaderEpoch: -1})
		do(s, g.coordinator, request)
		do(s, g.coordinator, g.describe())
	})
	addOffsets("member-is-checked", func(s *session, g group, t topic) {
		m := s.stableMember(g)
		do(s, g.coordinator, m.commit(t, 1))
		do(s, g.coordinator, m.inGeneration(2).commit(t, 2))
		do(s, g.coordinator, member{group: g, id: "stranger", generation: 1}.commit(t, 3))
		do(s, g.coordinator, g.commit(t, 4))
		do(s, g.coordinator, g.offsets(t, 0))
	})
	addOffsets("member-of-an-unknown-group", func(s *session, g group, t topic) {
		m := member{group: g, id: "m", generation: 1}
		do(s, g.coordinator, m.commit(t, 1))
		do(s, g.coordinator, at(9, m.commit(t, 1)))
	})
	addOffsets("during-a-rebalance", func(s *session, g group, t topic) {
		m := s.stableMember(g)
		s.joinAndWait(s.candidate(g))
		do(s, g.coordinator, m.commit(t, 1))
		do(s, g.coordinator, s.joined(m).commit(t, 2))
	})
	plain.addAlone("offsets/go-with-their-topic", func(s *session) {
		g, t := s.group("g"), s.wideTopic()
		do(s, g.coordinator, g.commit(t, 5))
		quietly(s, 1, deleteTopics(5, t.name))
		await(s, g.coordinator, g.offsets(t, 0), func(r *kmsg.OffsetFetchResponse) bool { return r.Groups[0].Topics[0].Partitions[0].Offset != 5 })
		do(s, g.coordinator, g.allOffsets())
	})
	addOffsets("delete", func(s *session, g group, t topic) {
		do(s, g.coordinator, g.deleteOffset(t))
		do(s, g.coordinator, g.commit(t, 5))
		do(s, g.coordinator, g.deleteOffset(s.missingTopic()))
		do(s, g.coordinator, g.deleteOffset(t))
		do(s, g.coordinator, g.offsets(t, 0))
	})
	addOffsets("delete-while-subscribed", func(s *session, g group, t topic) {
		m := s.stableMember(g)
		do(s, g.coordinator, g.deleteOffset(t))
		quietly(s, g.coordinator, with(m.join(), func(r *kmsg.JoinGroupRequest) { r.Protocols[0].Metadata = subscription(t.name) }))
		do(s, g.coordinator, g.deleteOffset(t))
	})
	addOffsets("delete-from-another-kind-of-group", func(s *session, g group, t topic) {
		do(s, g.coordinator, with(at(3, member{group: g}.join()), func(r *kmsg.JoinGroupRequest) { r.ProtocolType = "connect" }))
		do(s, g.coordinator, g.deleteOffset(t))
	})
}
