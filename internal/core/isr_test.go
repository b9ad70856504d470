package core_test

import (
	"testing"
	"time"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/code"
)

func TestStalledFollowerLeavesAfterTheLagWindowAndRejoins(t *testing.T) {
	l := newLab(t)
	stall := l.stall(3)
	write := l.produce(1, -1, "a")
	l.skip(10 * time.Second)
	l.wantLeader(1, 1, 2, 3)
	l.wantWaiting(write)
	l.skip(5 * time.Second)
	l.wantLeader(1, 1, 2)
	l.wantProduced(write, code.None)
	l.RemoveFault(stall)
	l.wantLeader(1, 1, 2, 3)
	l.wantValues(3, "a")
	l.wantEpoch(0)
}

func TestLaggingFollowersLeaveInOneStep(t *testing.T) {
	l := newLab(t)
	l.stall(2, 3)
	l.produce(1, 1, "a")
	l.settle()
	l.wantLeader(1, 1)
	l.equal("partition epoch", l.Metadata().Topic("t").Partitions[0].Epoch, int32(1))
}

func TestFollowerThatIsAlwaysOneFetchBehindStaysInSync(t *testing.T) {
	l := newLab(t)
	l.fault(faults.Lag{Brokers: []int32{3}, By: 2 * time.Second})
	for range 100 {
		l.produce(1, 1, "a")
		l.skip(400 * time.Millisecond)
		l.equal("behind", len(l.values(3)) < len(l.values(1)), true)
	}
	l.equal("partition epoch", l.Metadata().Topic("t").Partitions[0].Epoch, int32(0))
}

func TestIdleStalledFollowerStaysAndGetsNoFreshWindow(t *testing.T) {
	l := newLab(t)
	l.stall(3)
	l.skip(time.Hour)
	l.wantLeader(1, 1, 2, 3)
	l.produce(1, 1, "a")
	l.skip(5 * time.Second)
	l.wantLeader(1, 1, 2)
}

func TestNewLeaderEpochGivesMembersAWholeWindow(t *testing.T) {
	l := newLab(t)
	l.stall(3)
	l.produce(1, 1, "a")
	l.skip(9 * time.Second)
	l.moveLeader(2)
	l.skip(10 * time.Second)
	l.wantLeader(2, 1, 2, 3)
	l.skip(5 * time.Second)
	l.wantLeader(2, 1, 2)
}

func TestDeadBrokerLeavesIdlePartitionsByFencing(t *testing.T) {
	l := newLab(t)
	l.must(l.Kill(3))
	l.skip(fencing - time.Millisecond)
	l.wantLeader(1, 1, 2, 3)
	l.skip(time.Millisecond)
	l.wantLeader(1, 1, 2)
	l.wantEpoch(0)
}

func TestWritesStallUntilADeadFollowerIsFenced(t *testing.T) {
	l := newLab(t)
	l.must(l.Kill(3))
	write := l.produce(1, -1, "a")
	l.skip(fencing - time.Second)
	l.wantWaiting(write)
	l.skip(time.Second)
	l.wantProduced(write, code.None)
}

func TestJoiningNeedsTheHighWatermarkNotTheLogEnd(t *testing.T) {
	l := newLab(t, "min.insync.replicas=2")
	l.stall(2)
	stall := l.stall(3)
	l.produce(1, 1, "a")
	l.settle()
	l.fault(faults.Lag{Brokers: []int32{3}, By: time.Second})
	l.RemoveFault(stall)
	l.wantLeader(1, 1, 3)
	l.wantValues(3)
}

func TestJoiningNeedsTheEpochStart(t *testing.T) {
	l := newLab(t, "min.insync.replicas=3")
	stall := l.stall(3)
	l.produce(1, 1, "a")
	l.settle()
	l.moveLeader(2)
	l.fault(faults.Lag{Brokers: []int32{3}, By: time.Second})
	l.RemoveFault(stall)
	l.wantHighWatermark(2, 0)
	l.wantLeader(2, 1, 2)
	l.skip(time.Second)
	l.wantLeader(2, 1, 2, 3)
}

func TestFencedFollowerCopiesButCannotJoin(t *testing.T) {
	l := newLab(t)
	cut := l.cutFromController(3)
	l.skip(fencing)
	l.commit("a")
	l.settle()
	l.wantValues(3, "a")
	l.wantLeader(1, 1, 2)
	l.RemoveFault(cut)
	l.wantLeader(1, 1, 2, 3)
}

func TestLeaderWithoutTheControllerCannotShrinkItsISR(t *testing.T) {
	l := newLab(t, "broker.session.timeout.ms=600000")
	cut := l.cutFromController(1)
	l.stall(3)
	write := l.produce(1, -1, "a")
	l.skip(25 * time.Second)
	l.wantWaiting(write)
	l.wantLeader(1, 1, 2, 3)
	l.RemoveFault(cut)
	l.wantLeader(1, 1, 2)
	l.wantProduced(write, code.None)
}

func TestProposedJoinerHoldsBackTheHighWatermarkAtOnce(t *testing.T) {
	l := newLab(t, "broker.session.timeout.ms=600000")
	stall := l.stall(3)
	l.produce(1, 1, "a")
	l.settle()
	l.cutFromController(1)
	l.RemoveFault(stall)
	l.stall(3)
	l.produce(1, 1, "b")
	l.skip(time.Minute)
	l.produce(1, 1, "c")
	l.wantLeader(1, 1, 2)
	l.wantHighWatermark(1, 1)
}

func TestLeaderWithStaleMetadataGoesOnServing(t *testing.T) {
	l := newLab(t)
	l.commit("a")
	cut := l.cutFromController(1)
	l.skip(fencing)
	l.wantLeader(2, 2, 3)
	l.wantProduced(l.produce(1, 1, "doomed"), code.None)
	l.equal("read", fetchedValues(l.fetch(1, 0)), []string{"a"})
	write := l.produce(1, -1, "doomed too")
	l.skip(30 * time.Second)
	l.wantProduced(write, code.RequestTimedOut)
	l.commit("b")
	l.RemoveFault(cut)
	l.settle()
	l.wantValues(1, "a", "b")
}

func TestQuickRestartDoesNotAvoidFailover(t *testing.T) {
	l := newLab(t)
	before := l.Metadata().Broker(1).Epoch
	l.must(l.Kill(1))
	l.must(l.Start(1))
	l.skip(fencing - time.Second)
	l.equal("accepts connections", l.Accepts(1), false)
	l.wantLeader(1, 1, 2, 3)
	l.skip(3 * time.Second)
	l.wantLeader(2, 1, 2, 3)
	l.equal("new broker epoch", l.Metadata().Broker(1).Epoch > before, true)
}

func TestControlledShutdownHandsOverAtOnce(t *testing.T) {
	l := newLab(t)
	l.must(l.Stop(1))
	l.wantLeader(2, 2, 3)
	l.must(l.Start(1))
	l.wantLeader(2, 1, 2, 3)
	l.equal("time taken", l.Now(), time.Duration(0))
}

func TestStoppingBrokerWaitsUntilAllHaveSeenTheHandover(t *testing.T) {
	l := newLab(t)
	l.fault(faults.Timed{For: 3 * time.Second, Fault: faults.FreezeMetadata{Brokers: []int32{3}}})
	l.must(l.Stop(2))
	l.equal("time to stop a broker that leads nothing", l.Now(), time.Duration(0))
	l.must(l.Stop(1))
	l.equal("time to stop the leader", l.Now(), 4*time.Second)
}

func TestControlledShutdownProtectsNeitherMinISRNorAvailability(t *testing.T) {
	l := newLab(t, "min.insync.replicas=2")
	l.must(l.Stop(3, 2))
	l.wantProduced(l.produce(1, -1, "a"), code.NotEnoughReplicas)
	l.must(l.Stop(1))
	l.wantLeader(-1)
	l.equal("accepts connections", l.Accepts(1), false)
}
