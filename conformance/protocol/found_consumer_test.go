package protocol

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// addMixed adds a case with a member "a" that has not joined yet. Its topic does not exist, so no answer
// waits for an assignment.
func addMixed(name string, talk func(s *session, modern member, t topic)) {
	add("found/"+name, func(s *session) {
		quietly(s, 1, resource{kmsg.ConfigResourceTypeGroupConfig, s.Name("g")}.set("consumer.assignment.interval.ms", "0"))
		s.Sync()
		talk(s, member{group: s.group("g"), id: "a"}, s.missingTopic())
	})
}

// matching is a heartbeat that sets a regular expression.
func matching(request *kmsg.ConsumerGroupHeartbeatRequest, regex string) *kmsg.ConsumerGroupHeartbeatRequest {
	request.SubscribedTopicRegex = &regex
	return request
}

func (s *session) awaitEpoch(g group, epoch int32) {
	await(s, g.coordinator, g.describeConsumers(), func(r *kmsg.ConsumerGroupDescribeResponse) bool { return r.Groups[0].Epoch >= epoch })
}

// leaveMatch has a member match a topic, and then join again in a static member's place, without its expression.
func (s *session) leaveMatch(a member, matched, missing topic) member {
	away := member{group: a.group, id: "b", instance: new("i")}
	s.consumer(away, missing)
	do(s, a.coordinator, away.inGeneration(-2).beat())
	a = s.consumer(a, missing)
	do(s, a.coordinator, matching(a.beat(), matched.name))
	s.awaitEpoch(a.group, a.generation+1)
	a.instance = away.instance
	return s.consumer(a, missing)
}

func init() {
	addMixed("tied-assignors", func(s *session, a member, t topic) {
		a = s.consumer(a, t)
		b := member{group: a.group, id: "b"}
		b.generation = do(s, a.coordinator, with(b.subscribe(t), func(r *kmsg.ConsumerGroupHeartbeatRequest) { r.ServerAssignor = new("uniform") })).MemberEpoch
		for _, m := range []*member{&a, &a, &b, &b} {
			m.generation = do(s, a.coordinator, m.beat()).MemberEpoch
		}
		do(s, a.coordinator, a.describeConsumers())
	})
	addMixed("pause-outlives-its-pattern", func(s *session, a member, _ topic) {
		t := s.topic()
		a = s.consumer(a, s.missingTopic())
		do(s, a.coordinator, matching(a.beat(), t.name))
		s.awaitEpoch(a.group, a.generation+1)
		a.generation = do(s, a.coordinator, matching(a.beat(), t.name+".*")).MemberEpoch
		do(s, a.coordinator, a.describeConsumers())
	})
	addMixed("member-turns-static", func(s *session, a member, _ topic) {
		t := s.topic()
		s.consumer(a, t)
		a.instance = new("i")
		do(s, a.coordinator, matching(a.subscribe(t), s.Name("none")))
	})
	addMixed("successor-takes-a-member-id", func(s *session, a member, missing topic) {
		t := s.topic()
		s.consumer(a, t)
		away := member{group: a.group, id: "b", instance: new("i")}
		s.consumer(away, missing)
		do(s, a.coordinator, away.inGeneration(-2).beat())
		a.instance = away.instance
		s.consumer(a, t)
	})
	addMixed("displaced-member-keeps-its-target", func(s *session, a member, missing topic) {
		t, b, away := s.placedTopic("t", slices.Repeat([][]int32{onlyFirst}, 4)), member{group: a.group, id: "b"}, member{group: a.group, id: "c", instance: new("i")}
		join := func(m member, t topic, assignor *string) {
			do(s, m.coordinator, with(m.subscribe(t), func(r *kmsg.ConsumerGroupHeartbeatRequest) { r.ServerAssignor = assignor }))
		}
		join(a, t, nil)
		join(b, t, nil)
		join(away, missing, new("range"))
		do(s, a.coordinator, away.inGeneration(-2).beat())
		a.instance = away.instance
		join(a, t, new("uniform"))
		do(s, a.coordinator, a.describeConsumers())
	})
	addMixed("displaced-member-still-votes", func(s *session, a member, _ topic) {
		t := s.placedTopic("t", slices.Repeat([][]int32{onlyFirst}, 4))
		subscribe := func(m member, assignor *string) {
			do(s, a.coordinator, with(m.subscribe(t), func(r *kmsg.ConsumerGroupHeartbeatRequest) { r.ServerAssignor = assignor }))
		}
		away := member{group: a.group, id: "c", instance: new("i")}
		subscribe(member{group: a.group, id: "b", instance: new("j")}, nil)
		subscribe(a, new("uniform"))
		subscribe(away, nil)
		do(s, a.coordinator, away.inGeneration(-2).beat())
		a.instance = away.instance
		do(s, a.coordinator, with(a.subscribe(t), func(r *kmsg.ConsumerGroupHeartbeatRequest) {
			r.ServerAssignor, r.SubscribedTopicNames = nil, []string{t.name, s.Name("missing")}
		}))
		do(s, a.coordinator, a.describeConsumers())
	})
	addMixed("displaced-member-still-subscribes", func(s *session, a member, _ topic) {
		first, second := s.topic(), s.placedTopic("second", [][]int32{onlyFirst})
		static := member{group: a.group, id: "b", instance: new("i")}
		s.consumer(static, second)
		do(s, a.coordinator, at(9, static.offering(subscription(second.name), "range")))
		s.consumer(a, first) // after an upgrade, the next heartbeat looks at the topics again
		a.instance = static.instance
		a = s.consumer(a, second)
		do(s, a.coordinator, a.describeConsumers())
	})
	addMixed("displaced-member-leaves-its-matches", func(s *session, a member, missing topic) {
		t := s.topic()
		a = s.leaveMatch(a, t, missing)
		do(s, a.coordinator, a.deleteOffset(t))
		do(s, a.coordinator, matching(a.beat(), t.name))
		do(s, a.coordinator, a.describeConsumers())
	})
	for _, assignor := range []string{"uniform", "range"} {
		addMixed("left-match-goes-to-nobody-by-"+assignor, func(s *session, a member, missing topic) {
			t, other := s.topic(), s.placedTopic("other", slices.Repeat([][]int32{onlyFirst}, 2))
			a = s.leaveMatch(a, t, missing)
			do(s, a.coordinator, a.describeConsumers())
			do(s, a.coordinator, with(member{group: a.group, id: "c"}.subscribe(other), func(r *kmsg.ConsumerGroupHeartbeatRequest) { r.ServerAssignor = &assignor }))
			do(s, a.coordinator, a.describeConsumers())
			do(s, a.coordinator, with(a.beat(), func(r *kmsg.ConsumerGroupHeartbeatRequest) { r.SubscribedTopicNames = []string{other.name} }))
			do(s, a.coordinator, a.describeConsumers())
		})
	}
	addMixed("old-epoch-names-a-foreign-topic", func(s *session, a member, missing topic) {
		t := s.topic()
		a = s.consumer(a, missing)
		s.consumer(member{group: a.group, id: "b"}, missing)
		do(s, a.coordinator, a.beat())
		do(s, a.coordinator, a.owning(t))
	})
	addMixed("uniform-goes-topic-by-topic", func(s *session, a member, _ topic) {
		wide, narrow := s.placedTopic("wide", slices.Repeat([][]int32{onlyFirst}, 4)), s.wideTopic()
		b, c := member{group: a.group, id: "b", instance: new("i")}, member{group: a.group, id: "c"}
		s.consumer(a, wide)
		do(s, a.coordinator, with(b.subscribe(wide), func(r *kmsg.ConsumerGroupHeartbeatRequest) {
			r.ServerAssignor, r.SubscribedTopicNames = nil, []string{wide.name, narrow.name}
		}))
		do(s, a.coordinator, with(c.subscribe(narrow), func(r *kmsg.ConsumerGroupHeartbeatRequest) { r.ServerAssignor = new("uniform") }))
		do(s, a.coordinator, a.describeConsumers())
	})
	addMixed("newcomer-after-the-last-pattern", func(s *session, a member, _ topic) {
		t, b, c := s.wideTopic(), member{group: a.group, id: "b"}, member{group: a.group, id: "c"}
		other := s.placedTopic("other", [][]int32{onlyFirst})
		s.consumer(a, t)
		b = s.consumer(b, t)
		do(s, a.coordinator, matching(b.beat(), other.name))
		s.awaitEpoch(a.group, b.generation+1)
		do(s, a.coordinator, b.inGeneration(-1).beat())
		do(s, a.coordinator, with(c.subscribe(t), func(r *kmsg.ConsumerGroupHeartbeatRequest) { r.SubscribedTopicNames = []string{} }))
		do(s, a.coordinator, a.describeConsumers())
	})
	addMixed("newcomer-after-a-reassignment", func(s *session, a member, _ topic) {
		t, b, c := s.wideTopic(), member{group: a.group, id: "b"}, member{group: a.group, id: "c"}
		s.consumer(a, t)
		s.consumer(b, t)
		s.moveTo(t, 2, 1)
		do(s, a.coordinator, b.inGeneration(-1).beat())
		do(s, a.coordinator, with(c.subscribe(t), func(r *kmsg.ConsumerGroupHeartbeatRequest) { r.SubscribedTopicNames = []string{} }))
		do(s, a.coordinator, a.describeConsumers())
	})
	addMixed("uniform-tie-in-one-bucket", func(s *session, a member, _ topic) {
		wide, narrow := s.placedTopic("wide", slices.Repeat([][]int32{onlyFirst}, 6)), s.placedTopic("narrow", [][]int32{onlyFirst})
		for _, m := range []struct {
			id string
			t  topic
		}{{"client1b", wide}, {"client3b", wide}, {"client2a", wide}, {"client1b", narrow}} {
			do(s, a.coordinator, with(member{group: a.group, id: m.id}.subscribe(m.t), func(r *kmsg.ConsumerGroupHeartbeatRequest) {
				if m.t == narrow {
					r.ServerAssignor = new("uniform")
				}
				if m.id != "client1b" {
					r.ServerAssignor = nil
				}
			}))
		}
		do(s, a.coordinator, a.describeConsumers())
	})
	addMixed("newcomer-without-topics", func(s *session, a member, _ topic) {
		t, b, c := s.wideTopic(), member{group: a.group, id: "b"}, member{group: a.group, id: "c"}
		s.consumer(a, t)
		s.consumer(b, t)
		do(s, a.coordinator, b.inGeneration(-1).beat())
		do(s, a.coordinator, with(c.subscribe(t), func(r *kmsg.ConsumerGroupHeartbeatRequest) { r.SubscribedTopicNames = []string{} }))
		do(s, a.coordinator, a.describeConsumers())
	})
	addMixed("static-successor-downgrades", func(s *session, a member, t topic) {
		a.instance = new("i")
		s.consumer(a, t)
		successor := s.joined(member{group: a.group, instance: a.instance})
		do(s, a.coordinator, successor.heartbeat())
		do(s, a.coordinator, successor.inGeneration(2).heartbeat())
	})
	addMixed("classic-successor-does-not-downgrade", func(s *session, a member, t topic) {
		s.consumer(a, t)
		a.instance = new("i")
		s.joined(member{group: a.group, instance: a.instance})
		a.instance = nil
		s.joined(a)
		s.joined(member{group: a.group, instance: new("i")})
		do(s, a.coordinator, a.describe())
	})
	for _, ids := range []string{"abc", "bac"} {
		addMixed("leader-after-a-downgrade-of-"+ids, func(s *session, a member, t topic) {
			var members []member
			for _, id := range ids {
				members = append(members, s.consumer(member{group: a.group, id: string(id), instance: new("i" + string(id))}, t))
			}
			for _, m := range append(members, members[2]) {
				do(s, m.coordinator, at(9, m.offering(subscription(t.name), "range")))
			}
		})
	}
	addMixed("classic-join-matches-patterns", func(s *session, a member, _ topic) {
		t, missing := s.topic(), s.Name("missing")
		a = s.consumer(a, topic{name: missing})
		do(s, a.coordinator, matching(a.beat(), t.name))
		s.awaitEpoch(a.group, a.generation+1)
		do(s, a.coordinator, matching(a.beat(), t.name+".*")) // too soon to be matched
		joined := do(s, a.coordinator, member{group: a.group, id: "b"}.offering(subscription(missing), "range"))
		s.awaitEpoch(a.group, joined.Generation+1)
		do(s, a.coordinator, a.describeConsumers())
	})
	addMixed("downgrade-without-a-common-protocol", func(s *session, a member, t topic) {
		s.consumer(a, t)
		do(s, a.coordinator, member{group: a.group}.offering(subscription(), "range", "range"))
		do(s, a.coordinator, a.inGeneration(-1).beat())
	})
	addMixed("upgrade-of-a-shared-partition", func(s *session, a member, _ topic) {
		t := s.topic()
		leader, follower := s.joinedPair(a.group)
		both := (&kmsg.ConsumerMemberAssignment{Topics: []kmsg.ConsumerMemberAssignmentTopic{{Topic: t.name, Partitions: []int32{0}}}}).AppendTo(nil)
		quietly(s, a.coordinator, with(leader.sync(leader, follower), func(r *kmsg.SyncGroupRequest) {
			r.GroupAssignment[0].MemberAssignment, r.GroupAssignment[1].MemberAssignment = both, both
		}))
		do(s, a.coordinator, a.subscribe(t))
	})
	addMixed("old-epoch-commits-nothing", func(s *session, a member, _ topic) {
		t := s.topic()
		a = s.consumer(a, s.missingTopic())
		do(s, a.coordinator, with(at(9, a.inGeneration(1).commit(t, 1)), func(r *kmsg.OffsetCommitRequest) {
			r.Topics[0].Partitions[0].Metadata = new(strings.Repeat("x", 4097))
		}))
	})
	addMixed("transaction-commits-below-any-epoch", func(s *session, a member, _ topic) {
		t, p := s.topic(), s.transactional("x")
		s.consumer(a, t)
		do(s, p.coordinator, p.addOffsets(a.group))
		do(s, a.coordinator, with(p.commitOffset(a.group, t, 1), func(r *kmsg.TxnOffsetCommitRequest) { r.Generation = -2 }))
	})
	addMixed("type-filter-with-a-space", func(s *session, a member, t topic) {
		s.consumer(a, t)
		do(s, a.coordinator, &kmsg.ListGroupsRequest{Version: 5, TypesFilter: []string{" consumer"}})
	})
}

func init() {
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

// A newcomer without topics is taken to be like the others, unless a change has made the group look again.
func init() {
	for name, change := range map[string]func(*session, topic){
		"retention": func(s *session, t topic) {
			quietly(s, 1, resource{kmsg.ConfigResourceTypeTopic, t.name}.set("retention.ms", "-1"))
		},
		"min-isr": func(s *session, t topic) {
			quietly(s, 1, resource{kmsg.ConfigResourceTypeTopic, t.name}.set("min.insync.replicas", "2"))
		},
		"passing-topic": func(s *session, _ topic) {
			quietly(s, 1, deleteTopics(5, s.placedTopic("missing", [][]int32{onlyFirst}).name))
		},
	} {
		addMixed("newcomer-after-"+name, func(s *session, a member, missing topic) {
			t, leaver := s.wideTopic(), member{group: a.group, id: "b"}
			do(s, a.coordinator, with(a.subscribe(t), func(r *kmsg.ConsumerGroupHeartbeatRequest) { r.SubscribedTopicNames = []string{t.name, missing.name} }))
			s.consumer(leaver, t)
			do(s, a.coordinator, leaver.inGeneration(-1).beat())
			change(s, t)
			s.Sync()
			do(s, a.coordinator, leaver.join())
			do(s, a.coordinator, a.describeConsumers())
		})
	}
}
