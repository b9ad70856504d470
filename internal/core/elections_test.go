package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

func TestElectionGoesByAssignmentOrderNotLogLength(t *testing.T) {
	l := newLab(t)
	l.commit("a")
	l.stall(2)
	l.wantProduced(l.produce(1, 1, "lost"), code.None)
	l.wantValues(3, "a", "lost")
	l.crash(1)
	l.wantLeader(2, 2, 3)
	l.wantEpoch(1)
	l.wantValues(3, "a")
	l.commit("b")
	l.must(l.Start(1))
	l.wantValues(1, "a", "b")
}

func TestELRHoldsOnlyThoseWhoLeftOnTheWayUnderMinISR(t *testing.T) {
	l := newLab(t, "min.insync.replicas=2")
	l.crash(3)
	l.wantELR()
	l.crash(2)
	l.wantELR(2)
	l.must(l.Start(3))
	l.wantLeader(1, 1, 3)
	l.wantELR()

	l = newLab(t, "min.insync.replicas=2")
	l.stall(2, 3)
	l.produce(1, 1, "a")
	l.settle()
	l.wantELR(2, 3)
}

func TestEligibleReplicaLeadsWhenTheISRIsEmpty(t *testing.T) {
	l := newLab(t, "min.insync.replicas=2")
	l.commit("a")
	l.stall(2, 3)
	l.produce(1, 1, "unreplicated")
	l.settle()
	l.crash(1)
	l.wantLeader(2, 2)
	l.wantELR(1, 3)
	l.wantValues(2, "a")
}

func TestCrashedLastLeaderWaitsForAnEligibleReplica(t *testing.T) {
	l := newLab(t, "min.insync.replicas=2")
	l.commit("a")
	l.must(l.Stop(3, 2))
	l.must(l.PowerLoss(1))
	l.skip(fencing)
	l.wantELR(1, 2)
	l.must(l.Start(1, 3))
	l.settle()
	l.wantLeader(-1)
	l.wantELR(2)
	l.must(l.Start(2))
	l.wantLeader(2, 1, 2, 3)
	l.wantValues(1, "a")
}

func TestLastKnownLeaderIsElectedUncleanlyWhateverTheSetting(t *testing.T) {
	l := newLab(t)
	l.commit("acknowledged")
	l.must(l.Stop(2, 3))
	l.must(l.PowerLoss(1))
	l.skip(fencing)
	l.must(l.Start(2, 3))
	l.wantLeader(-1)
	l.must(l.Start(1))
	l.settle()
	l.wantLeader(1, 1, 2, 3)
	l.wantValues(2)
	l.wantEpoch(2)
}

// offlineLab has lost broker 1, which alone holds the record "b".
func offlineLab(t *testing.T, brokerSettings ...string) *lab {
	l := newLab(t, brokerSettings...)
	l.commit("a")
	l.stall(2, 3)
	l.produce(1, -1, "b")
	l.settle()
	l.crash(1)
	l.Heal()
	return l
}

func TestUncleanElectionLosesRecordsAndReusesOffsets(t *testing.T) {
	l := offlineLab(t, "unclean.leader.election.enable=true")
	l.wantLeader(2, 2, 3)
	l.equal("offset", l.produced(l.produce(2, -1, "c")).BaseOffset, int64(1))
	l.wantHighWatermark(1, 2)
	l.must(l.Start(1))
	l.wantValues(1, "a", "c")
}

func TestEnablingUncleanElectionDoesNotElectAtOnce(t *testing.T) {
	for name, trigger := range map[string]func(*lab){
		"the periodic check": func(l *lab) { l.skip(5 * time.Minute) },
		"a request":          func(l *lab) { l.must(l.Elect("t", 0, metadata.NoBroker, true)) },
		"an unfenced broker": func(l *lab) { l.must(l.Stop(3)); l.must(l.Start(3)) },
	} {
		t.Run(name, func(t *testing.T) {
			l := offlineLab(t)
			l.configure("unclean.leader.election.enable=true")
			l.settle()
			l.wantLeader(-1)
			trigger(l)
			l.wantLeader(2, 2, 3)
		})
	}
}

func TestRequestedUncleanElectionIgnoresTheSetting(t *testing.T) {
	l := offlineLab(t)
	l.must(l.Stop(2, 3))
	l.wantRefusal(l.Elect("t", 0, metadata.NoBroker, true), code.EligibleLeadersNotAvailable)
	l.must(l.Start(3))
	l.must(l.Elect("t", 0, metadata.NoBroker, true))
	l.wantLeader(3, 3)
	l.wantELR()
}

func (l *lab) wantRefusal(err error, want int16) {
	l.t.Helper()
	if !strings.Contains(fmt.Sprint(err), code.Name(want)) {
		l.t.Fatalf("got %v, want %s", err, code.Name(want))
	}
}

func TestAnyUpdateOfMinISRClearsTheELR(t *testing.T) {
	for name, update := range map[string]func(*lab){
		"topic":   func(l *lab) { l.configure("min.insync.replicas=3") },
		"cluster": func(l *lab) { l.must(l.SetBrokerSettings(settings("min.insync.replicas=3"))) },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, "min.insync.replicas=2")
			l.must(l.Stop(3, 2))
			l.configure("retention.ms=1000000")
			l.wantELR(2)
			update(l)
			l.wantELR()
		})
	}
}

func TestMinISRCannotBeSetForOneBroker(t *testing.T) {
	l := newLab(t)
	l.equal("refused", l.SetBrokerSettings(settings("2:min.insync.replicas=2")) != nil, true)
}

func TestPreferredLeaderReturnsOnlyAtTheCheck(t *testing.T) {
	for enabled, leader := range map[bool]int32{true: 1, false: 2} {
		l := newLab(t, fmt.Sprint("auto.leader.rebalance.enable=", enabled))
		l.must(l.Stop(1))
		l.wantRefusal(l.Elect("t", 0, metadata.NoBroker, false), code.PreferredLeaderNotAvailable)
		l.must(l.Start(1))
		l.skip(299 * time.Second)
		l.wantLeader(2, 1, 2, 3)
		l.skip(time.Second)
		l.wantLeader(leader, 1, 2, 3)
	}
}

func TestReassignmentCompletesOnceTheNewReplicaIsInSync(t *testing.T) {
	l := newLab(t)
	l.commit("a")
	_, err := l.AddBroker()
	l.must(err)
	stall := l.stall(4)
	l.must(l.Reassign("t", 0, []int32{4, 2, 3}))
	l.equal("replicas", l.state().Replicas, []int32{4, 2, 3, 1})
	l.wantLeader(1, 1, 2, 3)
	l.wantEpoch(0)
	l.RemoveFault(stall)
	l.settle()
	l.equal("replicas", l.state().Replicas, []int32{4, 2, 3})
	l.wantLeader(4, 2, 3, 4)
	l.wantValues(4, "a")
	_, _, err = l.Replica("t", 0, 1)
	l.equal("the old log is deleted", err != nil, true)
}

func TestReorderingReplicasMovesNoLeader(t *testing.T) {
	l := newLab(t)
	l.must(l.Reassign("t", 0, []int32{3, 2, 1}))
	l.wantLeader(1, 1, 2, 3)
	l.wantEpoch(0)
	l.wantRefusal(l.Reassign("t", 0, []int32{1, 1}), code.InvalidReplicaAssignment)
	l.wantRefusal(l.Reassign("t", 0, []int32{1, 9}), code.InvalidReplicaAssignment)
}

func TestLoweringTheFactorWaitsForAllTargetReplicas(t *testing.T) {
	l := newLab(t)
	l.must(l.Stop(2))
	l.must(l.Reassign("t", 0, []int32{1, 2}))
	l.equal("replicas", l.state().Replicas, []int32{1, 2, 3})
	l.must(l.Start(2))
	l.equal("replicas", l.state().Replicas, []int32{1, 2})
	l.wantLeader(1, 1, 2)
	l.wantEpoch(1)
	l.commit("a")
}

func TestEpochBumpThatKeepsTheLeaderFailsNoWrite(t *testing.T) {
	l := newLab(t)
	stall := l.stall(2)
	write := l.produce(1, -1, "a")
	l.must(l.Reassign("t", 0, []int32{1, 2}))
	l.wantEpoch(1)
	l.wantWaiting(write)
	l.RemoveFault(stall)
	l.wantProduced(write, code.None)
}
