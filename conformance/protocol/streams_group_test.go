package protocol

import (
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Membership.
func init() {
	plain.addStreams("every-version", func(s *session, a *thread, _ topic) {
		for _, v := range s.versions(kmsg.StreamsGroupHeartbeat) {
			inVersion := func(r *streamsBeat) { r.Version = v }
			a.enter(inVersion).obey(inVersion)
			do(s, a.coordinator, with(at(v, a.describeStreams()), func(r *kmsg.StreamsGroupDescribeRequest) {
				r.IncludeAuthorizedOperations, r.IncludeTopologyDescription = true, true
			}))
			a.say(a.idle(), inVersion, withEpoch(-1))
			a.show()
		}
		do(s, a.coordinator, &kmsg.StreamsGroupTopologyDescriptionUpdateRequest{Group: a.name, MemberID: a.id})
	})
	plain.addStreams("refused", func(s *session, a *thread, t topic) {
		first := func(r *streamsBeat) *subtopology {
			r.Topology.Subtopologies = []subtopology{reads("0", t)}
			return &r.Topology.Subtopologies[0]
		}
		for _, change := range []func(*streamsBeat){
			func(r *streamsBeat) { r.MemberID = " " },
			func(r *streamsBeat) { r.Group = "" },
			func(r *streamsBeat) { r.InstanceID = new("") },
			func(r *streamsBeat) { r.RackID = new("") },
			func(r *streamsBeat) { r.RebalanceTimeoutMillis = -1 },
			func(r *streamsBeat) { r.ActiveTasks = tasks("0", 0) },
			func(r *streamsBeat) { r.WarmupTasks = nil },
			func(r *streamsBeat) { r.Topology = nil },
			func(r *streamsBeat) { r.MemberEpoch = 1 },
			func(r *streamsBeat) { r.MemberEpoch, r.Topology = -2, nil },
			func(r *streamsBeat) { r.MemberEpoch, r.Topology = -3, nil },
			func(r *streamsBeat) { r.MemberEpoch, r.Topology, r.StandbyTasks = 1, nil, nil },
			func(r *streamsBeat) { first(r).SourceTopicRegex = []string{".*"} },
			func(r *streamsBeat) { first(r).SourceTopics = []string{"no good"} },
			func(r *streamsBeat) { first(r).RepartitionSinkTopics = []string{"__consumer_offsets"} },
			func(r *streamsBeat) { first(r).StateChangelogTopics = []kmsg.TopicInfo{{Topic: "c", NumPartitions: 2}} },
			func(r *streamsBeat) { first(r).SourceTopics = nil },
			func(r *streamsBeat) { first(r).RepartitionSourceTopics = []kmsg.TopicInfo{{Topic: s.Name("r")}} },
			func(r *streamsBeat) { first(r).CopartitionGroups = []copartitioned{{SourceTopics: []int16{5}}} },
			func(r *streamsBeat) { r.Topology.Subtopologies = []subtopology{reads("0", t), reads("0", t)} },
			func(r *streamsBeat) {
				r.Topology.Subtopologies = []subtopology{{
					SubtopologyID: "0", RepartitionSinkTopics: []string{s.Name("r")},
					RepartitionSourceTopics: []kmsg.TopicInfo{{Topic: s.Name("r")}},
				}}
			},
		} {
			a.enter(change)
		}
		a.show()
	})
	plain.addStreams("unknown-group-and-coordinator", func(s *session, a *thread, _ topic) {
		a.say(a.idle(), withEpoch(1))
		a.say(a.idle(), withEpoch(-1))
		a.show()
		do(s, another(a.coordinator), a.joining())
		do(s, another(a.coordinator), with(a.joining(), func(r *streamsBeat) { r.Topology = nil }))
		do(s, another(a.coordinator), a.describeStreams())
		do(s, a.coordinator, group{}.describeStreams())
	})
	plain.addStreams("hands-over-a-task", func(_ *session, a *thread, _ topic) {
		b := a.enter().peer("b").enter()
		all := a.active
		a.say(a.idle())
		a.say(a.owns(all, nil))
		b.obey()
		a.show()
		a.obey()
		b.say(b.idle())
		a.show()
		a.say(a.idle(), withEpoch(-1))
		b.show()
		b.obey()
	})
	plain.addStreams("fenced", func(_ *session, a *thread, _ topic) {
		old := a.enter().generation
		a.say(a.idle(), withEpoch(9))
		stranger := a.peer("stranger")
		stranger.say(stranger.idle(), withEpoch(old))
		stranger.say(stranger.idle(), withEpoch(-1))
		a.say(a.owns(tasks("0", 2), nil))
		a.say(a.owns(nil, tasks("odd", 0)))
		a.peer("b").enter()
		a.obey()
		a.obey()
		a.say(a.idle(), withEpoch(old))
		a.say(a.owns(tasks("0", 0, 1), nil), withEpoch(old))
		a.obey(withEpoch(old))
		a.obey(withEpoch(old - 1))
		a.enter()
	})
	plain.addStreams("static-member", func(_ *session, a *thread, _ topic) {
		b := a.peer("b")
		a.instance, b.instance, b.process = new("i"), new("i"), a.process
		a.enter()
		b.enter()
		a.say(a.idle(), func(r *streamsBeat) { r.InstanceID = new("other") })
		a.say(a.idle(), withEpoch(-2))
		a.show()
		b.enter()
		a.say(a.idle())
		a.say(a.idle(), withEpoch(-1))
		b.show()
		b.say(b.idle(), withEpoch(-2))
		a.process = "new"
		a.enter()
		a.say(a.idle(), withEpoch(-1))
		a.show()
	})
	plain.addStreams("changes-of-a-member", func(_ *session, a *thread, _ topic) {
		a.enter()
		for _, change := range []func(*streamsBeat){
			func(r *streamsBeat) { r.RackID = new("r") },
			func(r *streamsBeat) { r.RackID = new("r") },
			func(r *streamsBeat) { r.RebalanceTimeoutMillis = 200_000 },
			func(r *streamsBeat) {
				r.ClientTags = []kmsg.StreamsGroupHeartbeatRequestClientTag{{Key: "z", Value: "1"}}
			},
			func(r *streamsBeat) { r.TaskOffsets = []kmsg.TaskOffset{{SubtopologyID: "0", Partition: 1, Offset: 7}} },
			func(r *streamsBeat) {
				r.TaskEndOffsets = []kmsg.TaskOffset{{SubtopologyID: "0", Partition: 1, Offset: 9}}
			},
		} {
			a.obey(change)
		}
		a.show()
		a.set("streams.rack.aware.assignment.tags", "z,y")
		a.set("streams.heartbeat.interval.ms", "6000")
		a.obey()
		a.obey(func(r *streamsBeat) { r.Version = 0 })
	})
	plain.addStreams("shutdown", func(_ *session, a *thread, _ topic) {
		shutdown := func(r *streamsBeat) { r.ShutdownApplication = true }
		b := a.enter().peer("b").enter()
		b.say(b.idle(), withEpoch(-1), shutdown)
		a.obey()
		b.enter()
		a.say(a.idle(), withEpoch(-1))
		b.say(b.idle(), withEpoch(-1))
		a.enter().obey(shutdown)
	})
	plain.addStreams("initial-delay", func(_ *session, a *thread, _ topic) {
		a.set("streams.initial.rebalance.delay.ms", "600000")
		a.enter().obey()
		a.peer("b").enter().show()
	})
	plain.addStreams("assignment-interval", func(_ *session, a *thread, _ topic) {
		a.set("streams.assignment.interval.ms", "15000")
		b := a.enter().peer("b").enter()
		a.obey()
		a.show()
		a.say(a.idle(), withEpoch(-1))
		b.say(b.idle(), withEpoch(-1))
		a.enter()
	})
	plain.addStreams("standbys", func(_ *session, a *thread, _ topic) {
		a.keepState()
		a.set("streams.num.standby.replicas", "1")
		b := a.enter().peer("b").enter()
		for range 2 {
			a.obey()
			b.obey()
		}
		a.show()
		a.set("streams.num.standby.replicas", "0")
		a.obey()
		a.obey()
		a.set("streams.num.standby.replicas", "2")
		a.obey()
		b.obey()
		a.say(a.idle(), withEpoch(-1))
		b.obey()
		b.obey()
	})
	plain.addStreams("no-standby-in-the-same-process", func(_ *session, a *thread, _ topic) {
		a.keepState()
		a.set("streams.num.standby.replicas", "1")
		b := a.enter().peer("b")
		b.process = a.process
		b.enter().show()
	})
	plain.addStreams("endpoints", func(_ *session, a *thread, _ topic) {
		serves := func(host string) func(*streamsBeat) {
			return func(r *streamsBeat) {
				r.UserEndpoint = &kmsg.StreamsGroupHeartbeatRequestUserEndpoint{Host: host, Port: 80}
			}
		}
		knows := func(epoch int32) func(*streamsBeat) {
			return func(r *streamsBeat) { r.EndpointInformationEpoch = epoch }
		}
		a.keepState()
		a.set("streams.num.standby.replicas", "1")
		a.enter(serves("a")).obey()
		a.obey(knows(7))
		b := a.peer("b").enter(serves("b"))
		a.obey()
		a.obey()
		b.obey(knows(b.say(b.idle()).EndpointInformationEpoch))
		b.obey(serves("c"))
		b.show()
		b.say(b.idle(), withEpoch(-1))
		a.obey()
		a.enter()
	})
}

// Topologies.
func init() {
	plain.addStreams("creates-internal-topics", func(s *session, a *thread, t topic) {
		through, fixed, changelog := s.Name("through"), s.Name("fixed"), s.Name("changelog")
		a.topology[0].RepartitionSinkTopics = []string{through, fixed}
		a.topology = append(a.topology,
			subtopology{SubtopologyID: "1", RepartitionSourceTopics: []kmsg.TopicInfo{{Topic: through}}},
			subtopology{
				SubtopologyID:           "2",
				RepartitionSourceTopics: []kmsg.TopicInfo{{Topic: fixed, NumPartitions: 3, ReplicationFactor: 2}},
				StateChangelogTopics: []kmsg.TopicInfo{{
					Topic: changelog, ReplicationFactor: 1, Configs: []kmsg.TopicInfoConfig{{Key: "retention.ms", Value: "77"}},
				}},
			})
		a.enter()
		s.awaitTopics(through, fixed, changelog)
		a.show()
		a.obey()
		a.show()
		do(s, 1, resource{kmsg.ConfigResourceTypeTopic, changelog}.describe("retention.ms", "cleanup.policy"))
	})
	plain.addStreams("cannot-create-a-topic", func(_ *session, a *thread, _ topic) {
		a.topology[0].StateChangelogTopics = []kmsg.TopicInfo{{Topic: a.s.Name("changelog"), ReplicationFactor: 4}}
		a.enter().obey()
		a.show()
	})
	plain.addStreams("missing-source", func(s *session, a *thread, _ topic) {
		a.topology = append(a.topology, reads("1", topic{name: s.Name("late")}))
		a.enter().say(a.owns(tasks("odd", 9), nil))
		a.show()
		do(s, a.coordinator, &kmsg.ListGroupsRequest{Version: 5, StatesFilter: []string{"NotReady"}})
		late := s.placedTopic("late", [][]int32{onlyFirst})
		a.obey()
		quietly(s, 1, deleteTopics(5, late.name))
		s.Sync()
		a.obey()
		a.show()
		a.obey()
	})
	plain.addStreams("copartitioning", func(s *session, a *thread, t topic) {
		narrow, through := s.placedTopic("narrow", [][]int32{onlyFirst}), s.Name("through")
		a.topology = []subtopology{reads("0", t, narrow)}
		a.topology[0].CopartitionGroups = []copartitioned{{SourceTopics: []int16{0, 1}}}
		a.enter().show()

		a.group, a.topology = s.group("follows"), []subtopology{reads("0", t), reads("1", narrow)}
		a.set("streams.assignment.interval.ms", "0")
		a.topology[0].RepartitionSinkTopics = []string{through}
		a.topology[1].RepartitionSourceTopics = []kmsg.TopicInfo{{Topic: through}}
		a.topology[1].CopartitionGroups = []copartitioned{{SourceTopics: []int16{0}, RepartitionSourceTopics: []int16{0}}}
		a.enter()
		s.awaitTopics(through)
		a.obey()
		a.show()

		a.group, a.topology[1].RepartitionSourceTopics = s.group("fixed"), []kmsg.TopicInfo{{Topic: through, NumPartitions: 2}}
		a.enter()
	})
	plain.addStreams("follows-new-partitions", func(s *session, a *thread, t topic) {
		a.topology = []subtopology{reads("0", t, s.placedTopic("narrow", [][]int32{onlyFirst}))}
		a.enter()
		quietly(s, 1, t.grow(3, onlyFirst))
		s.Sync()
		a.obey()
	})
	plain.addStreams("source-outgrows-its-changelog", func(s *session, a *thread, t topic) {
		a.keepState()
		a.enter()
		quietly(s, 1, t.grow(3, onlyFirst))
		s.Sync()
		a.obey()
		a.obey()
		a.show()
	})
	plain.addStreams("other-topologies", func(_ *session, a *thread, t topic) {
		numbered := func(epoch int32) func(*streamsBeat) { return func(r *streamsBeat) { r.Topology.Epoch = epoch } }
		b := a.enter(numbered(1)).peer("b").enter(numbered(2))
		b.topology = []subtopology{reads("other", t)}
		b.enter(numbered(1))
		b.enter(numbered(0)).obey()
		a.say(a.idle(), withEpoch(-1))
		b.say(b.idle(), withEpoch(-1))
		b.enter(numbered(1))
	})
}

// Offsets, and the other types of group.
func init() {
	commitOn := func(m member, t topic, partition int32) *kmsg.OffsetCommitRequest {
		return with(at(9, m.commit(t, 1)), func(r *kmsg.OffsetCommitRequest) { r.Topics[0].Partitions[0].Partition = partition })
	}
	plain.addStreams("commits", func(s *session, a *thread, t topic) {
		other := s.placedTopic("other", [][]int32{onlyFirst})
		old := a.enter().member
		for _, m := range []member{old, old.inGeneration(9), a.peer("stranger").member, {group: a.group, generation: -1}} {
			do(s, a.coordinator, commitOn(m, t, 0))
		}
		do(s, a.coordinator, at(8, a.commit(t, 3)))
		do(s, a.coordinator, commitOn(old, other, 0))
		b := a.peer("b").enter()
		a.obey()
		a.obey()
		b.obey()
		for partition := range int32(2) {
			do(s, a.coordinator, commitOn(old, t, partition))
			do(s, a.coordinator, commitOn(b.inGeneration(old.generation), t, partition))
			do(s, a.coordinator, commitOn(a.member, t, partition))
		}
		do(s, a.coordinator, commitOn(old, other, 0))
		for _, m := range []member{a.member, old, a.peer("stranger").member} {
			do(s, a.coordinator, with(at(9, a.offsets(t, 0)), func(r *kmsg.OffsetFetchRequest) {
				r.Groups[0].MemberID, r.Groups[0].MemberEpoch = &m.id, m.generation
			}))
		}
		do(s, a.coordinator, a.deleteOffset(t))
		do(s, a.coordinator, a.deleteOffset(other))
		a.say(a.idle(), withEpoch(-1))
		b.say(b.idle(), withEpoch(-1))
		do(s, a.coordinator, a.group.commit(t, 4))
		do(s, a.coordinator, a.deleteOffset(t))
		do(s, a.coordinator, a.delete())
		a.show()
		a.enter()
	})
	plain.addStreams("commits-in-a-transaction", func(s *session, a *thread, t topic) {
		p, old := s.transactional("x"), a.enter().member
		a.peer("b").enter()
		a.obey()
		a.obey()
		quietly(s, p.coordinator, p.addOffsets(a.group))
		for _, v := range []int16{4, 6} {
			for _, m := range []member{a.member, old, old.inGeneration(9), {id: "stranger", generation: 1}, {generation: -1}} {
				for partition := range int32(2) {
					do(s, a.coordinator, with(at(v, p.commitOffset(a.group, t, 5)), func(r *kmsg.TxnOffsetCommitRequest) {
						r.MemberID, r.Generation, r.Topics[0].Partitions[0].Partition = m.id, m.generation, partition
					}))
				}
			}
		}
		s.finish(p, p.end(commit))
		do(s, a.coordinator, a.allOffsets())
	})
	plain.addStreams("seen-by-the-other-apis", func(s *session, a *thread, t topic) {
		a.enter()
		do(s, a.coordinator, &kmsg.ListGroupsRequest{Version: 5})
		do(s, a.coordinator, at(6, a.describe()))
		do(s, a.coordinator, a.describeConsumers())
		do(s, a.coordinator, a.delete())
		do(s, a.coordinator, a.heartbeat())
		do(s, a.coordinator, a.sync())
		do(s, a.coordinator, a.leave())
		do(s, a.coordinator, member{group: a.group}.join())
		do(s, a.coordinator, a.subscribe(t))
	})
	plain.addStreams("to-and-from-classic", func(s *session, a *thread, t topic) {
		classic := s.stableMember(a.group)
		do(s, a.coordinator, classic.commit(t, 5))
		a.enter().show()
		do(s, a.coordinator, classic.leave())
		a.say(a.idle(), withEpoch(1))
		a.enter()
		do(s, a.coordinator, a.allOffsets())
		a.say(a.idle(), withEpoch(-1))
		s.stableMember(a.group)
		a.show()
		do(s, a.coordinator, a.allOffsets())
	})
	plain.addStreams("to-and-from-consumer", func(s *session, a *thread, t topic) {
		a.enter().say(a.idle(), withEpoch(-1))
		do(s, a.coordinator, a.subscribe(t))
		a.group = s.group("other")
		do(s, a.coordinator, s.consumer(a.member, t).inGeneration(-1).beat())
		a.enter()
	})
}

// What the differential search has found.
func init() {
	serves := func(r *streamsBeat) {
		r.UserEndpoint = &kmsg.StreamsGroupHeartbeatRequestUserEndpoint{Host: "h", Port: 80}
	}
	plain.addStreams("found-first-heartbeat-is-forgotten", func(s *session, a *thread, t topic) {
		a.keepState()
		do(s, a.coordinator, a.group.commit(t, 5))
		a.enter(serves, func(r *streamsBeat) {
			r.ShutdownApplication, r.TaskOffsets = true, []kmsg.TaskOffset{{SubtopologyID: "0", Offset: 1}}
		}).show()
		a.obey()
		a.show()
		do(s, a.coordinator, a.join())
	})
	plain.addStreams("found-revoking-member-rejoins-in-another-process", func(_ *session, a *thread, _ topic) {
		a.keepState()
		a.set("streams.num.standby.replicas", "1")
		b := a.enter().peer("b")
		b.process = a.process
		b.enter()
		a.obey() // it is told to give a task up, and has not yet
		a.process = "another"
		a.enter().show()
	})
	plain.addStreams("twin-in-another-process", func(_ *session, a *thread, _ topic) {
		twin := a.enter().peer(a.id)
		twin.process = "another"
		twin.enter().show()
		a.obey()
		twin.obey()
		a.show()
	})
	plain.addStreams("rejoins-beside-its-standby", func(_ *session, a *thread, _ topic) {
		a.keepState()
		a.set("streams.num.standby.replicas", "1")
		b := a.enter().peer("b").enter()
		a.obey()
		a.obey()
		b.obey()
		a.process = b.process
		a.enter().show()
		b.obey()
		b.obey()
		a.show()
	})
	plain.addStreams("rejoins-beside-a-standby-before-the-next-assignment", func(_ *session, a *thread, _ topic) {
		a.keepState()
		a.set("streams.num.standby.replicas", "2")
		b := a.enter().peer("b").enter()
		c := a.peer("c").enter()
		a.set("streams.assignment.interval.ms", "15000")
		a.process = c.process
		a.enter().show() // its target has a standby of a task that it has run, and that c has too
		b.obey()
		c.say(c.idle(), withEpoch(-1))
		a.obey()
		a.show()
	})
	plain.addStreams("found-successor-of-the-only-member-ends-a-shutdown", func(_ *session, a *thread, _ topic) {
		b := a.peer("b")
		a.instance, b.instance, b.process = new("i"), new("i"), a.process
		a.enter().obey(func(r *streamsBeat) { r.ShutdownApplication = true })
		a.say(a.idle(), withEpoch(-2))
		b.enter().obey()
	})
	plain.addStreams("found-stranger-asks-for-shutdown", func(_ *session, a *thread, _ topic) {
		stranger := a.enter().peer("stranger")
		stranger.say(stranger.idle(), withEpoch(-1), func(r *streamsBeat) { r.ShutdownApplication = true })
		a.obey()
	})
	plain.addStreams("found-endpoint-without-source", func(s *session, a *thread, _ topic) {
		a.topology = []subtopology{reads("0", topic{name: s.Name("late")})}
		a.enter(serves).show()
		late := s.placedTopic("late", [][]int32{onlyFirst})
		a.enter(serves).obey()
		quietly(s, 1, deleteTopics(5, late.name))
		s.Sync()
		a.obey()
		a.obey()
		a.show()
	})
}

// Permissions, and the feature.
func init() {
	onGroup := func(op kmsg.ACLOperation, a *thread) rule { return allow(op, kmsg.ACLResourceTypeGroup, a.name) }
	secured.addStreams("permissions", func(s *session, a *thread, t topic) {
		changelog := topic{name: s.Name("changelog")}
		a.topology[0].StateChangelogTopics = []kmsg.TopicInfo{{Topic: changelog.name}}
		try := func() {
			a.enter()
			do(s, a.coordinator, with(a.describeStreams(), func(r *kmsg.StreamsGroupDescribeRequest) {
				r.IncludeAuthorizedOperations = true
			}))
			do(s, a.coordinator, &kmsg.StreamsGroupTopologyDescriptionUpdateRequest{Group: a.name, MemberID: a.id})
		}
		s.asAlice(nil, try)
		s.asAlice([]rule{onGroup(kmsg.ACLOperationRead, a), t.allow(kmsg.ACLOperationDescribe)}, try)
		s.asAlice([]rule{changelog.allow(kmsg.ACLOperationDescribe)}, try)
		s.showTopic(changelog.name)
		s.asAlice([]rule{changelog.allow(kmsg.ACLOperationCreate)}, func() { a.obey() })
		s.awaitTopics(changelog.name)
		a.obey()
	})
	secured.addStreams("describe-hides-topics", func(s *session, a *thread, _ topic) {
		a.enter()
		s.asAlice([]rule{onGroup(kmsg.ACLOperationRead, a)}, func() {
			a.show()
			a.obey()
			a.enter(func(r *streamsBeat) { r.Topology.Subtopologies = []subtopology{reads("0", topic{name: "no good"})} })
		})
	})
	secured.addAlone("streams-group/feature-off-and-on", func(s *session) {
		s.need(&streamsBeat{})
		a := &thread{member: member{group: s.group("g"), id: "a"}, s: s, topology: []subtopology{reads("0", s.topic())}}
		do(s, 1, updateFeature(2, "streams.version", 0, downgrade))
		s.Sync()
		a.enter().show()
		do(s, a.coordinator, &kmsg.StreamsGroupTopologyDescriptionUpdateRequest{Group: a.name, MemberID: a.id})
		do(s, 1, updateFeature(2, "streams.version", 1, upgrade))
		s.Sync()
		a.enter()
	})
}
