package core_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
)

func TestBadJoinsAreRefusedBeforeAnIDIsGiven(t *testing.T) {
	l := newGroupLab(t)
	a, b := l.pair()
	for _, c := range []struct {
		spoil func(*kmsg.JoinGroupRequest)
		want  int16
	}{
		{func(r *kmsg.JoinGroupRequest) { r.Group = "" }, code.InvalidGroupID},
		{func(r *kmsg.JoinGroupRequest) { r.SessionTimeoutMillis = 5999 }, code.InvalidSessionTimeout},
		{func(r *kmsg.JoinGroupRequest) { r.ProtocolType = "connect" }, code.InconsistentGroupProtocol},
		{func(r *kmsg.JoinGroupRequest) { r.Protocols[0].Name = "sticky" }, code.InconsistentGroupProtocol},
		{func(r *kmsg.JoinGroupRequest) { r.MemberID = "stranger" }, code.UnknownMemberID},
	} {
		req := l.newMember().joinRequest()
		c.spoil(req)
		resp := ask[*kmsg.JoinGroupResponse](l.dial(1), req)
		l.wantCode(resp.ErrorCode, c.want)
		l.equal("generation, protocol and id", []any{resp.Generation, resp.Protocol, resp.MemberID}, []any{int32(-1), (*string)(nil), req.MemberID})
	}
	l.wantGroup(groups.Stable, 2, a, b)
}

func TestGivenIDStartsNoRebalanceButHoldsOneUp(t *testing.T) {
	l := newGroupLab(t)
	a := l.newMember()
	l.form(a)
	l.newMember().getID()
	l.wantGroup(groups.Stable, 1, a)
	join := a.join()
	l.wantWaiting(join)
	l.skip(groupSession)
	l.equal("generation", a.joined(join).Generation, int32(2))
}

func TestOnlyTheLeaderOrNewMetadataMakesARejoinRebalance(t *testing.T) {
	l := newGroupLab(t)
	a, b := l.pair()
	l.equal("members told to a follower", len(b.joined(b.join()).Members), 0)
	l.wantGroup(groups.Stable, 2, a, b)

	b.topics = []string{"other"}
	join := b.join()
	l.wantOutcome(a.heartbeat(), code.RebalanceInProgress)
	l.wantOutcome(a.sync(), code.RebalanceInProgress)
	l.wantOutcome(a.commit(1), code.None)
	l.equal("members told to the leader", len(a.joined(a.join()).Members), 2)
	b.joined(join)
	l.equal("generation of a repeated join", a.joined(a.join()).Generation, int32(3))
	l.wantOutcome(a.commit(2), code.RebalanceInProgress)
}

func TestMembersVoteForAProtocolAndTheirOldListsCount(t *testing.T) {
	l := newGroupLab(t)
	a, b, c := l.newMember(), l.newMember(), l.newMember()
	a.protocols, b.protocols, c.protocols = []string{"range", "sticky"}, []string{"own", "sticky", "range"}, []string{"sticky", "range"}
	l.form(a, b, c)
	l.equal("protocol", l.group().Protocol, "sticky")

	l.must(l.Evict("g", ""))
	alone := l.newMember()
	alone.protocols = []string{"own"}
	l.form(alone)
	alone.protocols = []string{"range"}
	l.wantOutcome(alone.join(), code.InconsistentGroupProtocol)
}

func TestSyncsWaitForTheLeader(t *testing.T) {
	l := newGroupLab(t)
	a, b, left := l.newMember(), l.newMember(), l.newMember()
	l.gather(a, b, left)
	held := b.sync()
	l.wantWaiting(held)
	l.wantOutcome(b.heartbeat(), code.None)
	l.wantOutcome(a.send(&kmsg.SyncGroupRequest{Version: 5, Group: "g", Generation: 2, MemberID: a.id}), code.InconsistentGroupProtocol)
	l.wantOutcome(a.sync(a, b), code.None)
	l.equal("assignment", answerTo[*kmsg.SyncGroupResponse](l.lab, held).MemberAssignment, assignmentOf(1))
	l.equal("assignment of one left out", answerTo[*kmsg.SyncGroupResponse](l.lab, left.sync()).MemberAssignment, []byte{})
}

func TestUnknownMemberComesBeforeGenerationAndRebalance(t *testing.T) {
	l := newGroupLab(t)
	a, b := l.pair()
	l.must(l.Rebalance("g"))
	a.generation, b.generation, b.id = 1, 1, "stranger"
	for m, want := range map[*groupMember]int16{a: code.IllegalGeneration, b: code.UnknownMemberID} {
		for _, c := range []*call{m.heartbeat(), m.sync(), m.commit(1)} {
			l.wantOutcome(c, want)
		}
	}
}

func TestRebalanceTimeoutRemovesOnlyDynamicMembers(t *testing.T) {
	l := newGroupLab(t)
	a, dynamic, static := l.newMember(), l.newMember(), l.newStatic("s")
	l.form(a, dynamic, static)
	join := a.join()
	l.live(groupRebalance-time.Millisecond, dynamic, static)
	l.wantWaiting(join)
	l.skip(time.Millisecond)
	l.equal("members told to the leader", len(a.joined(join).Members), 2)
	l.wantGroup(groups.CompletingRebalance, 3, a, static)
}

func TestMemberThatNeverSyncsIsRemovedFromAStableGroup(t *testing.T) {
	l := newGroupLab(t)
	a, b := l.newMember(), l.newMember()
	l.gather(a, b)
	l.wantOutcome(a.sync(a, b), code.None)
	l.live(groupRebalance, a, b)
	l.wantGroup(groups.PreparingRebalance, 2, a)
}

func TestStaticMemberReturnsWithoutARebalance(t *testing.T) {
	l := newGroupLab(t)
	old, b := l.newStatic("s"), l.newMember()
	l.form(old, b)
	next := l.newStatic("s")
	next.topics = []string{"other"}
	l.equal("skips the assignment", next.joined(next.join()).SkipAssignment, true)
	l.equal("assignment", answerTo[*kmsg.SyncGroupResponse](l.lab, next.sync()).MemberAssignment, assignmentOf(0))
	l.wantOutcome(old.heartbeat(), code.FencedInstanceID)
	l.wantOutcome(old.commit(1), code.FencedInstanceID)

	third := l.newStatic("s")
	req := third.joinRequest()
	req.Version = 8
	l.equal("leader told at version 8", third.joined(third.send(req)).LeaderID, next.id)
	l.must(l.MoveCoordinator("g", 2))
	l.wantGroup(groups.Stable, 2, third, b)

	third.broker, next.broker, next.id = 2, 2, ""
	held := third.join()
	next.join()
	l.wantOutcome(held, code.FencedInstanceID)
}

func TestLeavingAnswersEachMemberAndEmptiesTheGroup(t *testing.T) {
	l := newGroupLab(t)
	a, static := l.newMember(), l.newStatic("s")
	l.form(a, static)
	held := a.join()
	resp := ask[*kmsg.LeaveGroupResponse](l.dial(1), &kmsg.LeaveGroupRequest{
		Version: 5, Group: "g", Members: []kmsg.LeaveGroupRequestMember{{MemberID: a.id}, {MemberID: "stranger"}, {InstanceID: static.instanceID}},
	})
	for i, want := range []int16{code.None, code.UnknownMemberID, code.None} {
		l.wantCode(resp.Members[i].ErrorCode, want)
	}
	l.wantOutcome(held, code.UnknownMemberID)
	l.wantGroup(groups.Empty, 3)
}

func TestFirstRebalanceWaitsWhileNewcomersArrive(t *testing.T) {
	l := newGroupLab(t, "group.initial.rebalance.delay.ms=3000", "group.max.size=2")
	a, b := l.newMember(), l.newMember()
	first := a.join()
	l.skip(2 * time.Second)
	b.join()
	l.wantOutcome(l.dial(1).send(l.newMember().joinRequest()), code.GroupMaxSizeReached)
	l.skip(4*time.Second - time.Millisecond)
	l.wantWaiting(first)
	l.skip(time.Millisecond)
	l.wantGroup(groups.CompletingRebalance, 1, a, b)
}

func TestExpireClientsSparesAMemberWithAnOpenConnection(t *testing.T) {
	l := newGroupLab(t)
	a, b := l.pair()
	for _, c := range append(a.clients[1:], b.clients...) {
		c.conn.Close()
	}
	a.heartbeat()
	l.must(l.ExpireClients())
	l.wantGroup(groups.PreparingRebalance, 2, a)
}
