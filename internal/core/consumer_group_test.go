package core_test

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
)

func TestOddConsumerHeartbeatsCreateNothing(t *testing.T) {
	l := newConsumerLab(t, "message.max.bytes=1000")
	a := l.newConsumer("a")
	for want, changes := range map[int16][]func(*heartbeat){
		code.InvalidRequest: {
			func(h *heartbeat) { h.MemberID = "" },
			func(h *heartbeat) { h.Group = " " },
			func(h *heartbeat) { h.InstanceID = new("") },
			func(h *heartbeat) { h.RackID = new("") },
			func(h *heartbeat) { h.RebalanceTimeoutMillis = -1 },
			func(h *heartbeat) { h.Topics = nil },
			func(h *heartbeat) { h.Topics = make([]kmsg.ConsumerGroupHeartbeatRequestTopic, 1) },
			func(h *heartbeat) { h.SubscribedTopicNames = nil },
			func(h *heartbeat) { h.MemberEpoch = -2 },
			func(h *heartbeat) { h.MemberEpoch = -3 },
		},
		code.UnsupportedAssignor:      {func(h *heartbeat) { h.ServerAssignor = new("sticky") }},
		code.InvalidRegularExpression: {func(h *heartbeat) { h.SubscribedTopicRegex = new("(") }},
		code.GroupIDNotFound:          {func(h *heartbeat) { h.MemberEpoch = 1 }, func(h *heartbeat) { h.MemberEpoch = -1 }},
		code.UnknownServerError:       {func(h *heartbeat) { h.RackID = new(strings.Repeat("x", 1000)) }},
	} {
		for _, change := range changes {
			req := a.full()
			change(req)
			a.wantBeat(req, want)
		}
	}
	l.equal("groups", len(l.Groups()), 0)
}

func TestVersionZeroConsumerIsGivenAnID(t *testing.T) {
	a := newConsumerLab(t).newConsumer("")
	req := a.full()
	req.Version = 0
	a.beat(req)
	a.step(2, "w0", "w1", "w2", "w3")
}

func TestPartitionMovesOnlyAfterItsOwnerGaveItUp(t *testing.T) {
	l := newConsumerLab(t)
	a, b := l.newConsumer("a"), l.newConsumer("b")
	a.step(2, "w0", "w1", "w2", "w3")
	l.equal("a bare heartbeat gets no assignment", a.beat(a.bare()).Assignment == nil, true)
	l.equal("a full one does", a.beat(a.full()).Assignment != nil, true)
	ownsAll := a.full()

	b.step(2)
	l.wantGroup(groups.Assigning, 3, a.groupMember, b.groupMember)
	l.skip(assignmentInterval)
	b.step(3)
	for _, req := range []*heartbeat{a.bare(), a.bare(), ownsAll} {
		a.beat(req)
		l.equal("epoch and partitions", []any{a.generation, a.partitions()}, []any{int32(2), []string{"w0", "w1"}})
		b.step(3)
	}
	l.equal("described while it revokes", l.describeConsumers(1).Members[0].Assignment.TopicPartitions[0].Partitions, []int32{0, 1, 2, 3})
	a.step(3, "w0", "w1")
	l.wantGroup(groups.Reconciling, 3, a.groupMember, b.groupMember)
	b.beat(b.bare())
	l.wantGroup(groups.Stable, 3, a.groupMember, b.groupMember)
	l.equal("partitions", b.partitions(), []string{"w2", "w3"})
}

func TestWrongEpochIsFencedUnlessAnAnswerWasMissed(t *testing.T) {
	l := newConsumerLab(t)
	a, b := l.revokingPair()
	missed := a.full()
	a.step(3, "w0", "w1")
	a.wantBeat(a.at(4), code.FencedMemberEpoch)
	a.wantBeat(a.at(2), code.FencedMemberEpoch)
	l.equal("epoch", a.beat(missed).MemberEpoch, int32(3))
	missed.Topics[0].Partitions = []int32{0, 3}
	a.wantBeat(missed, code.FencedMemberEpoch)
	a.wantBeat(l.newConsumer("stranger").at(3), code.UnknownMemberID)

	a.generation, a.told = 0, nil
	a.step(3, "w0", "w1")
	l.wantGroup(groups.Reconciling, 3, a.groupMember, b.groupMember)
}

func TestConsumerThatDoesNotRevokeIsRemoved(t *testing.T) {
	l := newConsumerLab(t)
	a, b := l.revokingPair()
	l.skip(groupRebalance - time.Millisecond)
	a.beat(a.bare())
	l.skip(time.Millisecond)
	a.wantBeat(a.bare(), code.UnknownMemberID)
	b.step(4, "w0", "w1", "w2", "w3")
}

func TestSilentConsumerIsRemovedAndALeaverAtOnce(t *testing.T) {
	l := newConsumerLab(t)
	a, b := l.consumerPair()
	b.beat(b.bare())
	l.skip(consumerSession / 2)
	a.beat(a.bare())
	l.skip(consumerSession/2 - time.Millisecond)
	a.step(3, "w0", "w1")
	l.skip(time.Millisecond)
	a.step(4, "w0", "w1", "w2", "w3")
	a.beat(a.at(-1))
	l.wantGroup(groups.Empty, 5)
	l.newConsumer("c").step(6, "w0", "w1", "w2", "w3")
}

func TestRealConsumerWaitsForATargetOnlyWhileItsClockRuns(t *testing.T) {
	l := newConsumerLab(t)
	a, b, c := l.newConsumer("a"), l.newConsumer("b"), l.newConsumer("c")
	for _, m := range []*consumer{a, b, c} {
		m.who = core.Client{Host: "192.0.2.1"}
	}
	a.step(2, "w0", "w1", "w2", "w3")
	b.step(3)
	l.Elapse(time.Millisecond, time.Millisecond)
	c.step(3)
	a.step(2, "w0", "w1")

	l.skip(time.Hour)
	l.wantGroup(groups.Assigning, 4, a.groupMember, b.groupMember, c.groupMember)
	l.Elapse(groupRebalance, groupRebalance)
	l.wantGroup(groups.Assigning, 5, b.groupMember, c.groupMember)
}

func TestStaticConsumersSuccessorTakesItsPlace(t *testing.T) {
	l := newConsumerLab(t, "group.consumer.max.size=2")
	a, b, next := l.newConsumer("a"), l.newConsumer("b"), l.newConsumer("next")
	a.instanceID, next.instanceID = new("i"), new("i")
	l.converge(a, b)
	b.wantBeat(l.newConsumer("third").full(), code.GroupMaxSizeReached)
	next.wantBeat(next.full(), code.UnreleasedInstanceID)
	a.beat(a.at(-2))
	b.step(3, "w2", "w3")
	next.step(3, "w0", "w1")
	l.wantGroup(groups.Stable, 3, b.groupMember, next.groupMember)
	a.wantBeat(a.at(3), code.FencedInstanceID)

	leave := &kmsg.LeaveGroupRequest{Version: 5, Group: "g", Members: []kmsg.LeaveGroupRequestMember{{InstanceID: new("i")}, {MemberID: "a"}}}
	left := ask[*kmsg.LeaveGroupResponse](l.dial(1), leave).Members
	l.equal("errors", []int16{left[0].ErrorCode, left[1].ErrorCode}, []int16{code.None, code.UnknownMemberID})
	b.step(4, "w0", "w1", "w2", "w3")
}

func TestTopicChangesLeadToANewTarget(t *testing.T) {
	l := newConsumerLab(t)
	a := l.newConsumer("a")
	a.topics = []string{"later"}
	a.step(2)
	l.wideTopic("other", 1)
	l.skip(assignmentInterval)
	a.step(2)
	l.wideTopic("later", 1)
	a.step(3, "later0")
	l.skip(assignmentInterval)
	l.dial(1).send(&kmsg.CreatePartitionsRequest{Version: 3, TimeoutMillis: 1000, Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: "later", Count: 2}}})
	a.step(4, "later0", "later1")
	l.skip(assignmentInterval)
	l.must(l.Recreate("later"))
	a.step(4)
	a.step(5, "later0", "later1")

	a.topics = []string{"t"}
	a.step(5) // before there is a new target
	l.skip(assignmentInterval)
	a.step(6, "t0")
}

func TestRegexMatchesWholeNamesAfterTheHeartbeat(t *testing.T) {
	l := newConsumerLab(t)
	a := l.newConsumer("a")
	a.topics, a.regex = nil, new("t|t[12]")
	a.step(1)
	a.step(2, "t0")
	l.wideTopic("t1", 1)
	l.wideTopic("t11", 1)
	l.converge(a)
	a.step(2, "t0")
	l.skip(6 * time.Second)
	l.converge(a)
	a.step(3, "t0", "t10")
	a.regex = new("")
	a.step(3)
	a.step(4)
}

func TestMostAskedForAssignorIsUsed(t *testing.T) {
	l := newConsumerLab(t)
	a, b := l.newConsumer("a"), l.newConsumer("b")
	l.wideTopic("x", 2)
	a.topics, b.topics = []string{"w", "x"}, []string{"w", "x"}
	l.converge(b, a)
	l.equal("assignor and count", []any{l.group().Protocol, len(a.partitions())}, []any{"uniform", 3})
	b.assignor = new("range")
	l.converge(b, a)
	a.step(4, "w0", "w1", "x0")
	b.step(4, "w2", "w3", "x1")
}

func TestGroupsOwnSettingsOutrankTheBrokers(t *testing.T) {
	l := newConsumerLab(t)
	a := l.newConsumer("a")
	l.equal("interval", a.beat(a.full()).HeartbeatIntervalMillis, int32(5000))
	l.dial(1).send(&kmsg.IncrementalAlterConfigsRequest{Version: 1, Resources: []kmsg.IncrementalAlterConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeGroupConfig, ResourceName: "g",
		Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{
			{Name: "consumer.heartbeat.interval.ms", Value: new("6000")}, {Name: "consumer.session.timeout.ms", Value: new("50000")},
		},
	}}})
	l.equal("interval", a.beat(a.bare()).HeartbeatIntervalMillis, int32(6000))
	l.skip(49 * time.Second)
	l.wantGroup(groups.Stable, 2, a.groupMember)
	l.skip(time.Second)
	l.wantGroup(groups.Empty, 3)
}

func TestConsumerProtocolCanBeTurnedOff(t *testing.T) {
	a := newConsumerLab(t, "group.coordinator.rebalance.protocols=classic").newConsumer("a")
	a.wantBeat(a.full(), code.UnsupportedVersion)
	a.wantCode(a.describeConsumers(1).ErrorCode, code.UnsupportedVersion)

	b := newConsumerLab(t).newConsumer("b")
	b.send(&kmsg.UpdateFeaturesRequest{Version: 2, TimeoutMillis: 1000, FeatureUpdates: []kmsg.UpdateFeaturesRequestFeatureUpdate{{Feature: "group.version", UpgradeType: 2}}})
	b.wantBeat(b.full(), code.UnsupportedVersion)
}

func TestKafkaFourAssignsAtOnceAndWantsTheExactEpoch(t *testing.T) {
	l := groupLab{newLabWith(t, core.Options{Brokers: 3, KafkaVersion: "4.0"})}
	l.topic(metadata.OffsetsTopic)
	l.wideTopic("w", 4)
	a, b := l.newConsumer("a"), l.newConsumer("b")
	for _, m := range []*consumer{a, b, a, a} {
		m.beat(m.full())
	}
	l.equal("partitions", a.partitions(), []string{"w0", "w1"})
	l.wantOutcome(a.commitOn(a.generation, 0), code.None)
	l.wantOutcome(a.commitOn(a.generation-1, 0), code.StaleMemberEpoch)
}

func TestStepsActOnConsumerGroups(t *testing.T) {
	l := newConsumerLab(t)
	a, b := l.consumerPair()
	l.must(l.Rebalance("g"))
	a.step(4, "w0", "w1")
	l.equal("assigned", l.group().Members[1].Assigned, map[string][]int32{"w": {2, 3}})
	for _, c := range b.clients {
		c.conn.Close()
	}
	l.must(l.ExpireClients())
	l.wantGroup(groups.Assigning, 5, a.groupMember)
	l.must(l.Evict("g", "a"))
	a.wantBeat(a.bare(), code.UnknownMemberID)
}
