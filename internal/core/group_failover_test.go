package core_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/groups"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
)

func findGroupCoordinator(l *lab, broker int32, group string) kmsg.FindCoordinatorResponseCoordinator {
	l.t.Helper()
	return ask[*kmsg.FindCoordinatorResponse](l.dial(broker), &kmsg.FindCoordinatorRequest{Version: 6, CoordinatorKeys: []string{group}}).Coordinators[0]
}

func TestFindCoordinatorCreatesTheOffsetsTopicAndHashesAsJava(t *testing.T) {
	l := newLab(t)
	l.wantCode(findGroupCoordinator(l, 1, "g").ErrorCode, code.CoordinatorNotAvailable)
	// The hashes are 103, -1008770331, the lowest int32, and 1772899 from a surrogate pair.
	for group, index := range map[string]int32{"g": 3, "orders": 31, "polygenelubricants": 0, "😀": 49} {
		view, err := l.Partition(metadata.OffsetsTopic, index)
		l.must(err)
		l.equal("coordinator", findGroupCoordinator(l, 2, group).NodeID, view.Leader)
		m := groupLab{l}.newMember()
		req := m.commitRequest("t", 1)
		m.broker, req.Group = view.Leader, group
		m.wantOutcome(m.send(req), code.None)
		view, _ = l.Partition(metadata.OffsetsTopic, index)
		l.equal("records of "+group, view.HighWatermark, int64(1))
		m.broker = view.Leader%3 + 1
		m.wantOutcome(m.send(req), code.NotCoordinator)
	}
}

func TestNoCoordinatorWithTooFewBrokersOrWithoutALeader(t *testing.T) {
	small := newLab(t, "offsets.topic.replication.factor=4")
	for range 3 {
		small.wantCode(findGroupCoordinator(small, 1, "g").ErrorCode, code.CoordinatorNotAvailable)
		small.skip(time.Minute)
	}

	l := newGroupLab(t)
	l.must(l.Reassign(metadata.OffsetsTopic, 0, []int32{1}))
	l.wantOutcome(l.newMember().commit(4), code.None)
	l.must(l.Stop(1))
	l.wantCode(findGroupCoordinator(l.lab, 2, "g").ErrorCode, code.CoordinatorNotAvailable)
	l.equal("coordinator and commit", []any{l.group().Coordinator, l.group().Offsets[0].Committed}, []any{metadata.NoBroker, int64(4)})
}

func TestStableGroupSurvivesItsCoordinatorAndSessionsRestart(t *testing.T) {
	l := newGroupLab(t)
	a, b := l.pair()
	l.wantOutcome(a.commit(7), code.None)
	before := l.group()
	l.must(l.Kill(1))
	l.SkipUntil(time.Minute, func() bool { return l.group().Coordinator == 2 })
	l.equal("members", l.group().Members, before.Members)

	a.broker = 2
	a.wantOffset("t", 7)
	l.live(groupSession-time.Millisecond, a)
	l.wantGroup(groups.Stable, 2, a, b)
	l.skip(time.Millisecond)
	l.wantGroup(groups.PreparingRebalance, 2, a)
}

func TestSkippedTimeEndsNoRealClientsSession(t *testing.T) {
	l := newGroupLab(t)
	a := l.newMember()
	a.who = core.Client{Host: "192.0.2.1"}
	l.form(a)
	l.skip(time.Minute)
	l.must(l.MoveCoordinator("g", 2))
	l.must(l.Rebalance("g"))
	l.skip(time.Minute)
	l.wantGroup(groups.PreparingRebalance, 1, a)
	l.Elapse(groupSession, groupSession)
	l.wantGroup(groups.Empty, 2)
}

func TestResigningCoordinatorSendsWaitingRequestsAway(t *testing.T) {
	l := newGroupLab(t)
	a, _ := l.pair()
	l.stall(3)
	waiting := []*call{a.commit(1), a.heartbeat(), a.join()}
	l.must(l.MoveCoordinator("g", 2))
	for _, c := range append(waiting, a.heartbeat()) {
		l.wantOutcome(c, code.NotCoordinator)
	}
	// The new coordinator replays to the end of its log, so the refused commit takes effect.
	a.broker = 2
	a.wantOffset("t", -1)
	l.Heal()
	l.skip(time.Second)
	a.wantOffset("t", 1)
}

func TestNewCoordinatorCanAnswerWithAnOlderOffset(t *testing.T) {
	l := newGroupLab(t)
	a := l.newMember()
	l.wantOutcome(a.commit(1), code.None)
	l.wantOutcome(a.commit(2), code.None)
	l.must(l.Kill(3)) // still in the ISR, so the next leader cannot raise its high watermark
	l.must(l.MoveCoordinator("g", 2))
	a.broker = 2
	a.wantOffset("t", 1)
	l.settle()
	a.wantOffset("t", 2)
}

func TestCommitUnderMinISRTimesOutAndIsNotUndone(t *testing.T) {
	l := newGroupLab(t, "min.insync.replicas=2")
	a := l.newMember()
	l.must(l.Stop(2, 3))
	commit, stable := a.commit(5), a.fetchOffset("t", true)
	l.skip(5*time.Second - time.Millisecond)
	l.wantWaiting(commit)
	l.skip(time.Millisecond)
	l.wantOutcome(commit, code.CoordinatorNotAvailable)
	l.wantOutcome(stable, code.NotCoordinator)
	a.wantOffset("t", -1)
	l.equal("listed groups", len(ask[*kmsg.ListGroupsResponse](l.dial(1), &kmsg.ListGroupsRequest{}).Groups), 0)

	l.must(l.Start(2))
	l.settle()
	a.wantOffset("t", 5)
}

func TestStuckCommitHoldsUpAnotherGroupsHeartbeat(t *testing.T) {
	l := newGroupLab(t)
	a, _ := l.pair()
	l.stall(3)
	l.wantOutcome(a.heartbeat(), code.None)
	other := l.newMember().commitRequest("t", 1)
	other.Group = "other"
	l.dial(1).send(other)
	heartbeat := a.heartbeat()
	l.wantWaiting(heartbeat)
	l.skip(5 * time.Second)
	l.wantOutcome(heartbeat, code.CoordinatorNotAvailable)
}

func TestAssignmentThatIsNotCommittedStartsARebalance(t *testing.T) {
	l := newGroupLab(t)
	a, b := l.newMember(), l.newMember()
	l.gather(a, b)
	l.stall(3)
	follower, leader := b.sync(), a.sync(a, b)
	l.wantWaiting(leader)
	l.skip(5 * time.Second)
	l.wantOutcome(leader, code.CoordinatorNotAvailable)
	l.wantOutcome(follower, code.CoordinatorNotAvailable)
	l.wantGroup(groups.PreparingRebalance, 2, a, b)
}

func TestIsolatedCoordinatorAcknowledgesNoCommit(t *testing.T) {
	l := newGroupLab(t)
	a := l.newMember()
	l.wantOutcome(a.commit(1), code.None)
	l.fault(faults.Isolate{Brokers: []int32{1}})
	commit := a.commit(2)
	l.settle()
	l.wantOutcome(commit, code.CoordinatorNotAvailable)
	l.Heal()
	l.settle()
	l.must(l.MoveCoordinator("g", 1))
	a.wantOffset("t", 1)
}

func TestSlowLoadRefusesAllButHeartbeats(t *testing.T) {
	for name, end := range map[string]func(groupLab){
		"its time": func(l groupLab) { l.skip(time.Millisecond) },
		"heal":     func(l groupLab) { l.Heal() },
		"zero":     func(l groupLab) { l.EndSlowLoad() },
	} {
		t.Run(name, func(t *testing.T) {
			l := newGroupLab(t)
			a, b := l.pair()
			l.fault(faults.SlowLoad{Takes: time.Minute})
			l.wantOutcome(a.commit(1), code.None)
			l.must(l.MoveCoordinator("g", metadata.NoBroker))
			a.broker = 2
			l.skip(time.Minute - time.Millisecond)
			for _, c := range []*call{a.commit(2), a.join(), a.sync(), a.leave(), a.fetchOffset("t", false), a.send(&kmsg.ListGroupsRequest{})} {
				l.wantOutcome(c, code.CoordinatorLoadInProgress)
			}
			l.wantOutcome(a.heartbeat(), code.None)
			end(l)
			a.wantOffset("t", 1)
			l.wantGroup(groups.Stable, 2, a, b)
		})
	}
}
