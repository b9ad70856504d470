package protocol

import (
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

const fromEarliest = "share.auto.offset.reset=earliest"

// letters is a batch with a record for each letter.
func letters(text string) []byte { return records(strings.Split(text, "")...) }

// addSharing adds a case with a member that has been given a partition, in which each word is a batch.
func addSharing(name, words string, talk func(*session, *sharer), settings ...string) {
	sharing.add("share/"+name, func(s *session) {
		t := s.topic()
		for word := range strings.FieldsSeq(words) {
			s.fill(t, letters(word))
		}
		talk(s, s.shareGroup(t, append([]string{fromEarliest}, settings...)...).awaitPartitions(1))
	})
}

// Membership.
func init() {
	sharing.add("share-group/join-and-leave", func(s *session) {
		a := s.shareGroup(s.wideTopic())
		a.beat()
		a.awaitPartitions(2).beat()
		do(s, a.coordinator, with(a.describeShare(), func(r *kmsg.ShareGroupDescribeRequest) {
			r.IncludeAuthorizedOperations = true
		}))
		do(s, a.coordinator, with(a.beatAt(a.epoch), func(r *kmsg.ShareGroupHeartbeatRequest) {
			r.SubscribedTopicNames, r.RackID = []string{a.t.name}, new("r")
		}))
		do(s, a.coordinator, a.beatAt(0))
		do(s, a.coordinator, a.describeShare())
		do(s, a.coordinator, a.beatAt(-1))
		do(s, a.coordinator, a.describeShare())
		do(s, a.coordinator, a.beatAt(-1))
		do(s, a.coordinator, a.beatAt(0))
	})
	sharing.add("share-group/members-share-a-partition", func(s *session) {
		a := s.shareGroup(s.topic()).awaitPartitions(1)
		b := a.other("b")
		b.beat()
		do(s, a.coordinator, a.describeShare())
		before := a.epoch
		a.beat()
		for _, epoch := range []int32{before, before - 1, 99, a.epoch} {
			do(s, a.coordinator, a.beatAt(epoch))
		}
		do(s, a.coordinator, a.other("stranger").beatAt(1))
		do(s, a.coordinator, with(b.beatAt(b.epoch), func(r *kmsg.ShareGroupHeartbeatRequest) {
			r.SubscribedTopicNames = []string{s.Name("missing")}
		}))
		do(s, a.coordinator, with(a.beatAt(a.epoch), func(r *kmsg.ShareGroupHeartbeatRequest) {
			r.SubscribedTopicNames = []string{}
		}))
	})
	sharing.add("share-group/refused", func(s *session) {
		a := s.shareGroup(s.topic())
		for _, change := range []func(*kmsg.ShareGroupHeartbeatRequest){
			func(r *kmsg.ShareGroupHeartbeatRequest) { r.MemberID = "" },
			func(r *kmsg.ShareGroupHeartbeatRequest) { r.GroupID = "" },
			func(r *kmsg.ShareGroupHeartbeatRequest) { r.RackID = new("") },
			func(r *kmsg.ShareGroupHeartbeatRequest) { r.SubscribedTopicNames = nil },
			func(r *kmsg.ShareGroupHeartbeatRequest) { r.SubscribedTopicNames = []string{} },
			func(r *kmsg.ShareGroupHeartbeatRequest) { r.MemberEpoch = -2 },
			func(r *kmsg.ShareGroupHeartbeatRequest) { r.MemberEpoch = -1 },
			func(r *kmsg.ShareGroupHeartbeatRequest) { r.MemberEpoch = 1 },
		} {
			do(s, a.coordinator, with(a.beatAt(0), change))
		}
		do(s, a.coordinator, a.describeShare())
		do(s, a.coordinator, group{}.describeShare())
		do(s, another(a.coordinator), a.beatAt(0))
		do(s, another(a.coordinator), a.describeShare())
	})
	sharing.add("share-group/seen-by-other-apis", func(s *session) {
		a := s.shareGroup(s.topic()).awaitPartitions(1)
		m := member{group: a.group, id: "a", generation: a.epoch}
		do(s, a.coordinator, &kmsg.ListGroupsRequest{Version: 5})
		do(s, a.coordinator, at(6, a.describe()))
		do(s, a.coordinator, a.describeConsumers())
		do(s, a.coordinator, m.subscribe(a.t))
		do(s, a.coordinator, member{group: a.group}.join())
		do(s, a.coordinator, m.heartbeat())
		do(s, a.coordinator, at(9, m.commit(a.t, 1)))
		do(s, a.coordinator, a.commit(a.t, 1))
		do(s, a.coordinator, a.offsets(a.t, 0))
		do(s, a.coordinator, a.deleteOffset(a.t))
		do(s, a.coordinator, a.delete())
	})
	sharing.add("share-group/name-is-taken", func(s *session) {
		a := s.shareGroup(s.topic())
		quietly(s, a.coordinator, a.commit(a.t, 1))
		do(s, a.coordinator, a.beatAt(0))
		do(s, a.coordinator, a.describeShare())
		do(s, a.coordinator, a.alterShareOffset(a.t, 0, 0))
		do(s, a.coordinator, a.deleteShareOffsets(a.t))
		do(s, a.coordinator, a.shareOffsets())
	})
	sharing.add("share-group/new-partitions-start-at-zero", func(s *session) {
		a := s.shareGroup(s.topic()).awaitPartitions(1)
		quietly(s, 1, a.t.grow(2, onlyFirst))
		s.Sync()
		a.awaitPartitions(2).beat()
		do(s, a.coordinator, a.shareOffsets())
	})
	sharing.add("share-group/settings", func(s *session) {
		g := resource{kmsg.ConfigResourceTypeGroupConfig, s.Name("g")}
		for _, value := range []string{"by_duration:PT1H", "by_duration:P1Y", "by_duration:-PT1H", "by_duration:PT", "none"} {
			do(s, 1, g.set("share.auto.offset.reset", value))
		}
		for _, value := range []string{"dlq.a", "other", "__dlq"} {
			do(s, 1, g.set("errors.deadletterqueue.topic.name", value))
		}
	})
}

// Sessions.
func init() {
	addSharing("every-version", "ab cd", func(s *session, a *sharer) {
		for _, v := range s.versions(kmsg.ShareFetch) {
			do(s, 1, at(v, a.take(1, 0)))
			do(s, 1, at(v, a.acknowledge(acks(int64(2*v-2), int64(2*v-1), accept))))
		}
		do(s, 1, a.peek())
	})
	addSharing("session-epochs", "ab", func(s *session, a *sharer) {
		for _, epoch := range []int32{1, -1, -2} {
			a.next = epoch
			do(s, 1, a.peek())
			a.next = epoch
			do(s, 1, a.acknowledge())
		}
		a.next = 0
		do(s, 1, a.fetch(acks(0, 0, accept)))
		a.next = 0
		do(s, 1, a.fetch())
		for _, epoch := range []int32{0, 5} {
			a.next = epoch
			do(s, 1, a.acknowledge(acks(0, 0, accept)))
		}
		do(s, 1, a.peek())
		a.next = 0
		do(s, 1, a.peek())
		do(s, 1, a.acknowledge(acks(0, 1, accept)))
	})
	addSharing("closing-releases", "abc", func(s *session, a *sharer) {
		do(s, 1, a.fetch())
		a.next = -1
		do(s, 1, a.acknowledge(acks(0, 0, accept)))
		b := a.other("b")
		s.awaitRecords(b)
		b.next = -1
		do(s, 1, b.fetch(acks(1, 1, accept)))
		s.awaitRecords(a)
	})
	addSharing("hanging-up-releases", "ab", func(s *session, a *sharer) {
		do(s, 1, a.fetch())
		waiting := send(s, 1, a.other("b").peek()) // without another session, the release races with the next load
		waiting.Wait()
		a.hangUp()
		s.awaitRecords(a.other("b"))
		do(s, 1, a.peek())
	})
	addSharing("forgotten-partition", "ab", func(s *session, a *sharer) {
		do(s, 1, a.fetch())
		s.fill(a.t, letters("c"))
		do(s, 1, with(a.fetch(), func(r *kmsg.ShareFetchRequest) { r.Topics = nil }))
		s.fill(a.t, letters("d"))
		do(s, 1, with(a.peek(), func(r *kmsg.ShareFetchRequest) {
			r.Topics = nil
			r.ForgottenTopicsData = []kmsg.ShareFetchRequestForgottenTopicsData{
				{TopicID: a.t.id, Partitions: []int32{0}},
			}
		}))
		do(s, 1, a.acknowledge(acks(0, 2, accept)))
		do(s, 1, a.fetch())
	})
	for name, end := range map[string]func(*session, *sharer){
		"closing": func(s *session, a *sharer) {
			a.next = -1
			do(s, 1, a.fetch())
		},
		"hanging-up": func(_ *session, a *sharer) { a.hangUp() },
	} {
		addSharing("found-"+name+"-leaves-a-forgotten-partition-locked", "ab", func(s *session, a *sharer) {
			do(s, 1, a.fetch())
			send(s, 1, a.other("b").peek()).Wait()
			do(s, 1, with(a.peek(), func(r *kmsg.ShareFetchRequest) {
				r.Topics = nil
				r.ForgottenTopicsData = []kmsg.ShareFetchRequestForgottenTopicsData{
					{TopicID: a.t.id, Partitions: []int32{0}},
				}
			}))
			end(s, a)
			c := a.other("c")
			do(s, 1, c.peek())
			do(s, 1, c.peek())
		})
	}
	addSharing("wrong-names", "a", func(s *session, a *sharer) {
		for _, change := range []func(*kmsg.ShareFetchRequest){
			func(r *kmsg.ShareFetchRequest) { r.GroupID = nil },
			func(r *kmsg.ShareFetchRequest) { r.MemberID = nil },
			func(r *kmsg.ShareFetchRequest) { r.MemberID = new("") },
			func(r *kmsg.ShareFetchRequest) { r.GroupID, r.MaxWaitMillis = new(s.Name("unknown")), 50_000 },
			func(r *kmsg.ShareFetchRequest) { r.Topics[0].Partitions[0].Partition = 7 },
		} {
			do(s, 1, with(a.other("b").peek(), change))
		}
		do(s, 1, a.fetch())
		for _, change := range []func(*kmsg.ShareAcknowledgeRequest){
			func(r *kmsg.ShareAcknowledgeRequest) { r.Topics[0].Partitions[0].Partition = 7 },
			func(r *kmsg.ShareAcknowledgeRequest) { r.GroupID = nil },
			func(r *kmsg.ShareAcknowledgeRequest) { r.MemberID = nil },
		} {
			do(s, 1, with(a.acknowledge(acks(0, 0, accept)), change))
		}
	})
	sharing.add("share/leader-moves", func(s *session) {
		t := s.replicatedTopic()
		s.fill(t, letters("abc"))
		a := s.shareGroup(t, fromEarliest).awaitPartitions(1)
		do(s, 3, a.other("c").peek())
		do(s, 1, a.fetch())
		do(s, 1, a.acknowledge(acks(1, 1, accept)))
		s.moveLeader(t)
		do(s, 1, a.acknowledge(acks(0, 0, accept)))
		do(s, 1, a.peek())
		do(s, 1, a.peek(acks(0, 0, accept)))
		do(s, 2, a.other("a").fetch())
	})
	sharing.add("share/found-leader-moves-under-a-fetch", func(s *session) {
		t := s.replicatedTopic()
		s.fill(t, letters("abc"))
		a := s.shareGroup(t, fromEarliest).awaitPartitions(1)
		do(s, 1, a.fetch())
		request := a.fetch(acks(0, 2, accept))
		request.MaxWaitMillis = 15_000
		parked := send(s, 1, request)
		await(s, a.coordinator, a.shareOffsets(t), func(r *kmsg.DescribeShareGroupOffsetsResponse) bool {
			return r.Groups[0].Topics[0].Partitions[0].Lag == 0
		})
		s.moveLeader(t)
		parked.Wait()
		do(s, 1, a.peek())
	})
	addSharing("found-acknowledgement-is-fenced", "abc", func(s *session, a *sharer) {
		do(s, 1, a.fetch())
		quietly(s, a.coordinator, a.beatAt(-1))
		quietly(s, a.coordinator, a.alterShareOffset(a.t, 0, 1))
		do(s, 1, a.peek(acks(0, 0, accept)))
		do(s, 1, a.fetch())
	})
}

// Quotas.
func init() {
	addSharing("throttled-fetch-keeps-its-locks", "", func(s *session, a *sharer) {
		s.fill(a.t, kilobytes(20))
		client := s.limitedClient("c", "consumer_byte_rate", 100)
		first := s.dialAs(client)
		exactly(s, first, a.fetch())
		s.probeMute(first)
		do(s, 1, a.other("b").peek())
		exactly(s, s.dialAs(client), a.acknowledge(acks(0, 0, giveBack)))
		s.roughly(s.dialAs(client), with(a.t.fetch(1), func(r *kmsg.FetchRequest) { r.MaxWaitMillis = 0 }))
	})
	addSharing("throttled-fetch-is-cut-to-the-window", "", func(s *session, a *sharer) {
		s.fill(a.t, kilobytes(4), kilobytes(4), kilobytes(4), kilobytes(4))
		exactly(s, s.dialAs(s.limitedClient("c", "consumer_byte_rate", 1000)), a.fetch())
	})
	addSharing("throttled-fetch-acknowledges", "a", func(s *session, a *sharer) {
		do(s, 1, a.fetch())
		s.fill(a.t, kilobytes(20))
		conn := s.dialAs(s.limitedClient("c", "consumer_byte_rate", 100))
		exactly(s, conn, with(a.fetch(acks(0, 0, accept)), func(r *kmsg.ShareFetchRequest) { r.Version = 1 }))
		do(s, a.coordinator, a.shareOffsets(a.t))
		do(s, 1, a.peek())
	})
}

// awaitRecords opens sessions until one gets records, and writes down that answer.
func (s *session) awaitRecords(m *sharer) {
	m.next = 0
	request := m.peek()
	s.Observe(request, replyOf(await(s, 1, request, func(r *kmsg.ShareFetchResponse) bool {
		return len(r.Topics) > 0 && len(r.Topics[0].Partitions[0].AcquiredRecords) > 0
	})))
}

// Acquiring.
func init() {
	addSharing("whole-batches", "abc de fgh ij kl", func(s *session, a *sharer) {
		do(s, 1, a.take(4, 0))
		do(s, 1, with(a.fetch(), func(r *kmsg.ShareFetchRequest) { r.MaxBytes = 1 }))
		do(s, 1, with(a.fetch(), func(r *kmsg.ShareFetchRequest) { r.MaxRecords, r.MaxWaitMillis = 0, 200 }))
		do(s, 1, a.acknowledge(acks(0, 4, giveBack), acks(6, 6, giveBack)))
		do(s, 1, a.fetch())
	})
	addSharing("batch-size", "ab cd e fgh ij", func(s *session, a *sharer) {
		do(s, 1, with(a.fetch(), func(r *kmsg.ShareFetchRequest) { r.BatchSize = 3 }))
		do(s, 1, a.acknowledge(acks(0, 9, giveBack)))
		do(s, 1, a.take(1, 0))
		do(s, 1, a.take(1, 1))
		do(s, 1, a.fetch())
	})
	addSharing("record-limit", "abcde fg", func(s *session, a *sharer) {
		b := a.other("b")
		do(s, 1, a.take(2, 1))
		do(s, 1, b.take(2, 1))
		do(s, 1, a.take(2, 1))
		do(s, 1, a.acknowledge(acks(0, 1, giveBack)))
		do(s, 1, b.take(1, 1))
		do(s, 1, b.fetch())
	})
	addSharing("poison-records", "abcdefgh", func(s *session, a *sharer) {
		for range 9 {
			var held []acked
			for _, r := range do(s, 1, a.fetch()).Topics[0].Partitions[0].AcquiredRecords {
				held = append(held, acks(r.FirstOffset, r.LastOffset, giveBack))
			}
			quietly(s, 1, a.acknowledge(held...))
		}
		do(s, a.coordinator, a.shareOffsets())
	})
	addSharing("delivery-limit", "ab c", func(s *session, a *sharer) {
		for range 2 {
			do(s, 1, a.fetch())
			do(s, 1, a.acknowledge(acks(0, 2, giveBack)))
		}
		do(s, 1, a.peek())
		do(s, a.coordinator, a.shareOffsets())
	}, "share.delivery.count.limit=2")
	addSharing("lock-limit", "", func(s *session, a *sharer) {
		s.fill(a.t, slices.Repeat([][]byte{letters(strings.Repeat("x", 40))}, 4)...)
		ranges := func(request *kmsg.ShareFetchRequest) {
			response := quietly(s, 1, request)
			for _, t := range response.Topics {
				t.Partitions[0].Records = nil
			}
			s.Observe(request, replyOf(response))
		}
		ranges(a.fetch())
		ranges(a.peek(acks(1, 99, accept)))
		do(s, 1, a.acknowledge(acks(100, 100, giveBack)))
		ranges(a.fetch())
		ranges(a.fetch(acks(0, 0, accept)))
	}, "share.partition.max.record.locks=100")
	addSharing("lock-expires", "ab", func(s *session, a *sharer) {
		do(s, 1, a.fetch())
		s.awaitRecords(a.other("b"))
		do(s, 1, a.acknowledge(acks(0, 1, accept)))
	}, "share.record.lock.duration.ms=1500")
	addSharing("latest", "ab", func(s *session, a *sharer) {
		request := a.peek() // an answer lists the partition once the leader has loaded its state
		s.Observe(
			request,
			replyOf(await(s, 1, request, func(r *kmsg.ShareFetchResponse) bool { return len(r.Topics) > 0 })),
		)
		do(s, a.coordinator, a.shareOffsets())
		waiting := send(s, 1, a.fetch())
		waiting.Within(moment)
		s.fill(a.t, letters("c"))
		waiting.Wait()
	}, "share.auto.offset.reset=latest")
	addSharing("by-duration", "ab", func(s *session, a *sharer) {
		s.fill(a.t, encode(plainBatch, stamped(3_600_000, "c"), stamped(5*3_600_000, "d")))
		do(s, 1, a.fetch())
	}, "share.auto.offset.reset=by_duration:PT2H")
	addSharing("log-start-moves", "abc def", func(s *session, a *sharer) {
		do(s, 1, a.take(1, 0))
		do(s, 1, a.acknowledge(acks(0, 1, giveBack)))
		quietly(s, 1, a.t.deleteRecords(0, 3))
		s.awaitRecords(a)
		do(s, 1, a.acknowledge(acks(2, 2, accept)))
	})
	for _, level := range []string{"read_committed", "read_uncommitted"} {
		addSharing(strings.ReplaceAll(level, "_", "-"), "a", func(s *session, a *sharer) {
			p := s.transactional("x")
			for i, commits := range []bool{false, true} {
				quietly(s, p.coordinator, p.addPartitions(a.t, 0))
				quietly(s, 1, p.write(a.t, int32(i), "b"))
				quietly(s, p.coordinator, p.end(commits))
				s.awaitMarkers(p)
			}
			quietly(s, p.coordinator, p.addPartitions(a.t, 0))
			quietly(s, 1, p.write(a.t, 2, "c"))
			do(s, 1, a.fetch())
			do(s, 1, a.peek())
		}, "share.isolation.level="+level)
	}
}

// Acknowledging.
func init() {
	addSharing("types-of-acknowledgement", "abcde", func(s *session, a *sharer) {
		do(s, 1, a.fetch())
		do(s, 1, a.acknowledge(acks(0, 3, giveBack, accept, reject, gap)))
		do(s, a.stateKeeper(), a.readState(0))
		do(s, a.coordinator, a.shareOffsets())
		do(s, 1, a.fetch())
		do(s, 1, a.acknowledge(acks(0, 0, accept), acks(4, 4, accept)))
		do(s, a.coordinator, a.shareOffsets())
		do(s, 1, a.acknowledge(acks(0, 4, accept)))
	})
	addSharing("wrong-acknowledgements", "abc de", func(s *session, a *sharer) {
		b := a.other("b")
		do(s, 1, a.take(1, 0))
		do(s, 1, b.fetch())
		for _, wrong := range [][]acked{
			{acks(1, 0, accept)}, {acks(1, 1, accept), acks(0, 0, accept)}, {acks(0, 1, accept), acks(1, 2, accept)},
			{acks(0, 2, accept, accept)}, {acks(0, 0)}, {acks(0, 0, 9)}, {acks(3, 9, accept)}, {acks(8, 9, accept)},
			{acks(2, 3, accept)}, {acks(0, 0, renew)}, {},
		} {
			do(s, 1, a.acknowledge(wrong...))
		}
		do(s, 1, a.peek(acks(3, 3, accept)))
		do(s, 1, a.peek(acks(1, 0, accept)))
		do(s, 1, a.peek(acks(1, 2, accept)))
		do(s, 1, a.acknowledge(acks(1, 1, accept)))
		do(s, 1, a.acknowledge(acks(0, 0, accept)))
		do(s, 1, b.acknowledge(acks(2, 3, accept)))
	})
	renewing := func(r *kmsg.ShareAcknowledgeRequest) { r.IsRenewAck = true }
	addSharing("renew", "ab", func(s *session, a *sharer) {
		do(s, 1, a.fetch())
		do(s, 1, with(a.acknowledge(acks(0, 1, renew, accept)), renewing))
		s.fill(a.t, letters("c"))
		do(s, 1, with(a.fetch(acks(0, 0, renew)), func(r *kmsg.ShareFetchRequest) {
			r.IsRenewAck, r.MaxWaitMillis, r.MinBytes, r.MaxBytes, r.MaxRecords = true, 0, 0, 0, 0
		}))
		do(s, 1, at(1, a.acknowledge(acks(0, 0, renew))))
		do(s, 1, with(a.peek(acks(0, 0, renew)), func(r *kmsg.ShareFetchRequest) { r.IsRenewAck = true }))
		do(s, 1, a.acknowledge(acks(0, 0, accept)))
	})
	addSharing("renew-forbidden", "a", func(s *session, a *sharer) {
		do(s, 1, a.fetch())
		do(s, 1, with(a.acknowledge(acks(0, 0, renew)), renewing))
	}, "share.renew.acknowledge.enable=false")
	for name, copies := range map[string]string{"dead-letters": "false", "dead-letters-with-copies": "true"} {
		sharing.add("share/"+name, func(s *session) {
			t := s.topic()
			dead := s.placedTopic("dead", [][]int32{onlyFirst}, "errors.deadletterqueue.group.enable=true")
			keyed := stamped(0, "a")
			keyed.Key, keyed.Headers = []byte("k"), []kmsg.Header{{Key: "h", Value: []byte("v")}}
			s.fill(t, encode(plainBatch, keyed, stamped(1, "b")))
			a := s.shareGroup(
				t,
				fromEarliest,
				"share.delivery.count.limit=2",
				"errors.deadletterqueue.topic.name="+dead.name,
				"errors.deadletterqueue.copy.record.enable="+copies,
			).awaitPartitions(
				1,
			)
			awaitLetter := func(offset int64) {
				do(
					s,
					1,
					with(dead.fetch(offset), func(r *kmsg.FetchRequest) { r.MinBytes, r.MaxWaitMillis = 1, 50_000 }),
				)
			}
			do(s, 1, a.fetch())
			do(s, 1, a.acknowledge(acks(0, 1, reject, giveBack)))
			awaitLetter(0)
			do(s, 1, a.fetch())
			do(s, 1, a.acknowledge(acks(1, 1, giveBack)))
			awaitLetter(1)
		})
	}
}

// Administration, and the share coordinator.
func init() {
	addSharing("describe-offsets", "abc de", func(s *session, a *sharer) {
		do(s, a.coordinator, a.shareOffsets(a.t, s.missingTopic()))
		do(s, 1, a.fetch())
		do(s, 1, a.acknowledge(acks(0, 2, accept)))
		do(s, a.coordinator, a.shareOffsets(a.t))
		do(s, 1, a.acknowledge(acks(4, 4, accept)))
		for _, v := range s.versions(kmsg.DescribeShareGroupOffsets) {
			do(s, a.coordinator, at(v, a.shareOffsets()))
		}
		do(s, another(a.coordinator), a.shareOffsets())
		do(s, another(a.coordinator), a.shareOffsets(a.t))
		unknown := s.group("unknown")
		do(s, unknown.coordinator, unknown.shareOffsets())
		do(s, unknown.coordinator, unknown.shareOffsets(a.t))
	})
	addSharing("alter-offsets", "abc", func(s *session, a *sharer) {
		do(s, 1, a.fetch())
		do(s, a.coordinator, a.alterShareOffset(a.t, 0, 1))
		do(s, a.coordinator, a.deleteShareOffsets(a.t))
		a.next = -1
		do(s, 1, a.acknowledge(acks(0, 2, accept)))
		a.leave()
		do(s, a.coordinator, a.alterShareOffset(a.t, 0, 1))
		do(s, a.coordinator, a.alterShareOffset(a.t, 7, 1))
		do(s, a.coordinator, a.alterShareOffset(s.missingTopic(), 0, 1))
		do(s, another(a.coordinator), a.alterShareOffset(a.t, 0, 1))
		do(s, a.coordinator, group{}.alterShareOffset(a.t, 0, 1))
		do(s, a.coordinator, a.shareOffsets())
		do(s, a.coordinator, a.describeShare())
		s.awaitRecords(a.awaitPartitions(1))
	})
	sharing.add("share/altering-creates-the-group", func(s *session) {
		a := s.shareGroup(s.topic())
		s.fill(a.t, letters("abc"))
		a.stateKeeper()
		do(s, a.coordinator, a.deleteShareOffsets(a.t))
		do(s, a.coordinator, a.alterShareOffset(a.t, 0, 2))
		do(s, a.coordinator, a.describeShare())
		a.beat()
		do(s, 1, a.fetch())
	})
	sharing.add("share/found-altering-no-topic-creates-no-group", func(s *session) {
		a := s.shareGroup(s.topic())
		do(s, a.coordinator, a.alterShareOffset(s.missingTopic(), 0, 2))
		do(s, a.coordinator, a.describeShare())
	})
	for name, erase := range map[string]func(*session, *sharer){
		"delete-offsets": func(s *session, a *sharer) {
			do(s, a.coordinator, a.deleteShareOffsets(s.missingTopic()))
			do(s, another(a.coordinator), a.deleteShareOffsets(a.t))
			do(s, a.coordinator, a.deleteShareOffsets(a.t))
			do(s, a.coordinator, a.deleteShareOffsets(a.t))
		},
		"delete-group": func(s *session, a *sharer) { do(s, a.coordinator, a.delete()) },
	} {
		addSharing(name, "ab", func(s *session, a *sharer) {
			do(s, 1, a.fetch())
			a.next = -1
			do(s, 1, a.acknowledge(acks(0, 1, accept)))
			a.leave()
			erase(s, a)
			do(s, a.coordinator, a.shareOffsets())
			do(s, a.coordinator, a.shareOffsets(a.t))
			do(s, a.coordinator, a.describeShare())
			s.awaitRecords(a.awaitPartitions(1))
		})
	}
	sharing.add("share/state", func(s *session) {
		a := s.shareGroup(s.topic())
		keeper := a.stateKeeper()
		do(s, keeper, a.readState(0))
		do(s, keeper, a.writeState(0, 0, 0))
		do(s, keeper, a.summary(1))
		do(s, keeper, a.deleteState())
		do(s, keeper, a.initializeState(3, 1))
		do(s, keeper, a.initializeState(2, 1))
		do(s, keeper, a.summary(1))
		do(s, keeper, a.readState(4))
		do(s, keeper, a.readState(3))
		do(s, keeper, a.writeState(2, 4, 1))
		do(s, keeper, a.writeState(3, 3, 1))
		do(s, keeper, at(0, a.writeState(3, 4, 1, stateBatch{FirstOffset: 1, LastOffset: 9, DeliveryCount: 1})))
		do(
			s,
			keeper,
			a.writeState(3, 4, 2, stateBatch{FirstOffset: 4, LastOffset: 5, DeliveryState: 2, DeliveryCount: 2}),
		)
		do(s, keeper, a.readState(4))
		do(s, keeper, a.summary(0))
		do(s, keeper, a.summary(1))
		do(s, another(keeper), a.readState(4))
		do(s, another(keeper), a.summary(1))
		do(s, keeper, a.deleteState())
		do(s, keeper, a.summary(1))
		do(s, 1, findCoordinator(6, shareKeyType, "odd"))
		do(s, 1, findCoordinator(5, shareKeyType, "g:AAAAAAAAAAAAAAAAAAAAAQ:0"))
		do(s, 1, resource{kmsg.ConfigResourceTypeTopic, "__share_group_state"}.describe(
			"cleanup.policy", "retention.ms", "segment.bytes", "min.insync.replicas", "compression.type"))
	})
	addSharing("denied", "a", func(s *session, a *sharer) {
		ask := func() {
			a.next = 0
			do(s, a.coordinator, a.beatAt(0))
			do(s, a.coordinator, a.describeShare())
			do(s, 1, a.peek())
			do(s, 1, a.peek(acks(0, 0, accept)))
			do(s, 1, a.acknowledge(acks(0, 0, accept)))
			do(s, a.coordinator, a.shareOffsets(a.t))
			do(s, a.coordinator, a.shareOffsets())
		}
		other := s.group("other")
		alter := func() {
			do(s, other.coordinator, other.alterShareOffset(a.t, 0, 0))
			do(s, other.coordinator, other.deleteShareOffsets(a.t))
		}
		s.asAlice(nil, func() {
			ask()
			alter()
			do(s, 1, a.initializeState(1, 0))
			do(s, 1, a.readState(0))
			do(s, 1, a.writeState(1, 0, 0))
			do(s, 1, a.summary(1))
			do(s, 1, a.deleteState())
		})
		s.asAlice([]rule{
			allow(kmsg.ACLOperationRead, kmsg.ACLResourceTypeGroup, a.name),
			allow(kmsg.ACLOperationAll, kmsg.ACLResourceTypeGroup, other.name),
		}, func() {
			ask()
			alter()
		})
	})
}
