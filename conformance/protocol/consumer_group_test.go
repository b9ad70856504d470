package protocol

import (
	"regexp"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func (m member) beat() *kmsg.ConsumerGroupHeartbeatRequest {
	return &kmsg.ConsumerGroupHeartbeatRequest{Version: 1, Group: m.name, MemberID: m.id, MemberEpoch: m.generation, InstanceID: m.instance, RebalanceTimeoutMillis: -1}
}

// subscribe is the first heartbeat of a member.
func (m member) subscribe(t topic) *kmsg.ConsumerGroupHeartbeatRequest {
	request := m.inGeneration(0).beat()
	request.RebalanceTimeoutMillis, request.SubscribedTopicNames, request.Topics = 300_000, []string{t.name}, []kmsg.ConsumerGroupHeartbeatRequestTopic{}
	request.ServerAssignor = new("range")
	return request
}

func (m member) owning(t topic, partitions ...int32) *kmsg.ConsumerGroupHeartbeatRequest {
	request := m.beat()
	request.Topics = []kmsg.ConsumerGroupHeartbeatRequestTopic{{TopicID: t.id, Partitions: partitions}}
	return request
}

func (g group) describeConsumers() *kmsg.ConsumerGroupDescribeRequest {
	return &kmsg.ConsumerGroupDescribeRequest{Version: 1, Groups: []string{g.name}}
}

// consumer returns a member after its first heartbeat.
func (s *session) consumer(m member, t topic) member {
	return m.inGeneration(do(s, m.coordinator, m.subscribe(t)).MemberEpoch)
}

// addConsumers adds a case that has a topic with two partitions, and a member "a" that has not joined yet.
func addConsumers(name string, talk func(*session, member, topic)) {
	add("consumer-group/"+name, func(s *session) {
		// Without this, a second assignment comes a second after the first at the earliest.
		quietly(s, 1, resource{kmsg.ConfigResourceTypeGroupConfig, s.Name("g")}.set("consumer.assignment.interval.ms", "0"))
		talk(s, member{group: s.group("g"), id: "a"}, s.wideTopic())
	})
}

func init() {
	addConsumers("join-and-leave", func(s *session, a member, t topic) {
		a = s.consumer(a, t)
		do(s, a.coordinator, a.owning(t, 0, 1))
		do(s, a.coordinator, a.beat())
		do(s, a.coordinator, a.inGeneration(-1).beat())
		do(s, a.coordinator, a.describeConsumers())
	})
	addConsumers("v0-gets-its-id", func(s *session, a member, t topic) {
		a.id = ""
		do(s, a.coordinator, at(0, a.subscribe(t)))
		do(s, a.coordinator, at(0, a.describeConsumers()))
	})
	addConsumers("hands-over-a-partition", func(s *session, a member, t topic) {
		a = s.consumer(a, t)
		b := s.consumer(member{group: a.group, id: "b"}, t)
		kept := do(s, a.coordinator, a.owning(t, 0, 1)).Assignment.Topics[0].Partitions
		do(s, a.coordinator, b.beat())
		do(s, a.coordinator, a.describeConsumers())
		do(s, a.coordinator, a.owning(t, kept...))
		do(s, a.coordinator, b.beat())
	})
	addConsumers("refused", func(s *session, a member, t topic) {
		for _, change := range []func(*kmsg.ConsumerGroupHeartbeatRequest){
			func(r *kmsg.ConsumerGroupHeartbeatRequest) { r.MemberID = "" },
			func(r *kmsg.ConsumerGroupHeartbeatRequest) { r.Group = "" },
			func(r *kmsg.ConsumerGroupHeartbeatRequest) { r.RebalanceTimeoutMillis = -1 },
			func(r *kmsg.ConsumerGroupHeartbeatRequest) { r.SubscribedTopicNames = nil },
			func(r *kmsg.ConsumerGroupHeartbeatRequest) { r.Topics = nil },
			func(r *kmsg.ConsumerGroupHeartbeatRequest) { r.ServerAssignor = new("odd") },
			func(r *kmsg.ConsumerGroupHeartbeatRequest) { r.MemberEpoch = -3 },
			func(r *kmsg.ConsumerGroupHeartbeatRequest) { r.SubscribedTopicRegex = new("(") },
		} {
			do(s, a.coordinator, with(a.subscribe(t), change))
		}
	})
	addConsumers("unknown-group-and-coordinator", func(s *session, a member, t topic) {
		do(s, a.coordinator, a.inGeneration(1).beat())
		do(s, a.coordinator, a.describeConsumers())
		do(s, another(a.coordinator), a.subscribe(t))
		do(s, another(a.coordinator), a.describeConsumers())
	})
	addConsumers("fenced", func(s *session, a member, t topic) {
		a = s.consumer(a, t)
		do(s, a.coordinator, a.inGeneration(9).beat())
		do(s, a.coordinator, member{group: a.group, id: "stranger", generation: 1}.beat())
		s.consumer(a, t)
	})
	addConsumers("static-member", func(s *session, a member, t topic) {
		a.instance = new("i")
		a = s.consumer(a, t)
		successor := member{group: a.group, id: "b", instance: a.instance}
		do(s, a.coordinator, successor.subscribe(t))
		do(s, a.coordinator, a.inGeneration(-2).beat())
		s.consumer(successor, t)
		do(s, a.coordinator, a.beat())
	})
	addConsumers("follows-new-partitions", func(s *session, a member, t topic) {
		a = s.consumer(a, t)
		quietly(s, 1, t.grow(3, onlyFirst))
		s.Sync()
		do(s, a.coordinator, a.owning(t, 0, 1))
	})
	addConsumers("subscribes-by-pattern", func(s *session, a member, t topic) {
		request := a.subscribe(t)
		request.SubscribedTopicNames, request.SubscribedTopicRegex = nil, new(regexp.QuoteMeta(s.Name(""))+".*")
		await(s, a.coordinator, request, func(r *kmsg.ConsumerGroupHeartbeatResponse) bool {
			return r.Assignment != nil && len(r.Assignment.Topics) > 0
		})
		do(s, a.coordinator, a.deleteOffset(t))
	})
	addConsumers("commits", func(s *session, a member, t topic) {
		a = s.consumer(a, t)
		do(s, a.coordinator, at(9, a.commit(t, 1)))
		do(s, a.coordinator, at(9, a.inGeneration(9).commit(t, 2)))
		do(s, a.coordinator, at(8, a.commit(t, 3)))
		do(s, a.coordinator, at(9, a.group.commit(t, 4)))
		for _, epoch := range []int32{a.generation, 9} {
			do(s, a.coordinator, with(at(9, a.offsets(t, 0)), func(r *kmsg.OffsetFetchRequest) { r.Groups[0].MemberID, r.Groups[0].MemberEpoch = &a.id, epoch }))
		}
		do(s, a.coordinator, a.deleteOffset(t))
	})
	addConsumers("seen-by-the-classic-apis", func(s *session, a member, t topic) {
		a = s.consumer(a, t)
		do(s, a.coordinator, &kmsg.ListGroupsRequest{Version: 5})
		do(s, a.coordinator, a.describe())
		do(s, a.coordinator, at(6, a.describe()))
		do(s, a.coordinator, a.delete())
		do(s, a.coordinator, a.heartbeat())
	})
	addConsumers("takes-over-an-empty-classic-group", func(s *session, a member, t topic) {
		do(s, a.coordinator, a.group.commit(t, 5))
		do(s, a.coordinator, a.describeConsumers())
		s.consumer(a, t)
		do(s, a.coordinator, a.allOffsets())
	})
}
