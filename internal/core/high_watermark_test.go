package core_test

import (
	"testing"
	"time"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/code"
)

func TestRecordIsCommittedByTheFetchAfterTheOneThatDeliveredIt(t *testing.T) {
	l := newLab(t)
	l.fault(faults.Cut{From: []int32{3}, To: []int32{1}, OneWay: true})
	write := l.produce(1, -1, "a")
	l.wantValues(3, "a")
	l.wantWaiting(write)
	l.Heal()
	l.wantProduced(write, code.None)
}

func TestMinISRIsNoQuorum(t *testing.T) {
	l := newLab(t, "min.insync.replicas=2")
	l.stall(3)
	write := l.produce(1, -1, "a")
	l.wantValues(2, "a")
	l.wantWaiting(write)
	l.wantHighWatermark(1, 0)
}

func TestHighWatermarkStandsStillUnderMinISR(t *testing.T) {
	l := newLab(t, "min.insync.replicas=3")
	l.must(l.Stop(3))
	l.wantProduced(l.produce(1, -1, "refused"), code.NotEnoughReplicas)
	l.wantProduced(l.produce(1, 1, "a"), code.None)
	l.settle()
	l.wantValues(2, "a")
	l.equal("read", fetchedValues(l.fetch(1, 0)), []string{})
	l.must(l.Start(3))
	l.equal("read", fetchedValues(l.fetch(1, 0)), []string{"a"})
}

func TestLoweringMinISRReleasesTheHighWatermark(t *testing.T) {
	l := newLab(t, "min.insync.replicas=3")
	l.must(l.Stop(3))
	l.produce(1, 1, "a")
	l.configure("min.insync.replicas=2")
	l.wantHighWatermark(1, 1)
}

func TestMinISRIsCappedByTheReplicationFactor(t *testing.T) {
	l := newLab(t, "min.insync.replicas=2")
	l.must(l.Reassign("t", 0, []int32{1}))
	l.commit("a")
	l.wantHighWatermark(1, 1)
}

func TestLeaderAloneAcknowledgesWithTheDefaultMinISR(t *testing.T) {
	l := newLab(t)
	l.crash(2, 3)
	l.commit("a")
	l.wantValues(2)
	l.wantValues(3)
}

func TestCaughtUpFollowerOutsideTheISRHoldsBackTheHighWatermark(t *testing.T) {
	l := newLab(t, "broker.session.timeout.ms=600000")
	l.stall(2, 3)
	l.produce(1, 1, "a")
	l.settle()
	l.cutFromController(1)
	l.must(l.Unstall(2)) // its proposal stays open, so none is made for 3
	l.must(l.Unstall(3))
	l.stall(3)
	l.produce(1, 1, "b")
	l.wantValues(2, "a", "b")
	l.wantHighWatermark(1, 1)
	l.skip(11 * time.Second)
	l.produce(1, 1, "c")
	l.wantHighWatermark(1, 3)
}

func TestFollowersLearnTheHighWatermarkWhenTheirFetchRunsOut(t *testing.T) {
	l := newLab(t)
	l.commit("a")
	l.skip(499 * time.Millisecond)
	l.wantHighWatermark(2, 0)
	l.skip(time.Millisecond)
	l.wantHighWatermark(2, 1)
}

func TestHighWatermarkCanGoBackAcrossACleanElection(t *testing.T) {
	l := newLab(t)
	l.commit("a")
	l.equal("old leader's mark", l.fetch(1, 0).HighWatermark, int64(1))
	stall := l.stall(3)
	l.moveLeader(2)
	l.equal("new leader's mark", l.fetch(2, 0).HighWatermark, int64(0))
	l.wantValues(2, "a")

	l.wantCode(l.listOffset(2, 5, -1).ErrorCode, code.OffsetNotAvailable)
	l.wantCode(l.listOffset(2, 4, -1).ErrorCode, code.LeaderNotAvailable)
	l.wantCode(l.listOffset(2, 5, 0).ErrorCode, code.OffsetNotAvailable)
	l.wantCode(l.listOffset(2, 5, -2).ErrorCode, code.None)
	l.wantCode(l.fetch(2, 1).ErrorCode, code.None)
	l.wantProduced(l.produce(2, 1, "b"), code.None)

	l.RemoveFault(stall)
	l.equal("latest offset", l.listOffset(2, 5, -1).Offset, int64(2))
}

func TestSoleLeaderCommitsItsWholeLogAtOnce(t *testing.T) {
	l := newLab(t)
	l.stall(3)
	l.produce(1, 1, "a")
	l.must(l.Stop(1, 3))
	l.wantLeader(2, 2)
	l.wantHighWatermark(2, 1)
}

func TestADeadLeadersPartitionShowsWhatWasCommitted(t *testing.T) {
	l := newLab(t)
	l.produce(1, -1, "a", "b")
	l.must(l.Kill(1))
	p, err := l.Partition("t", 0)
	l.must(err)
	stable, err := l.LastStable("t", 0)
	l.must(err)
	checkpointed, _, err := l.Replica("t", 0, 1)
	l.must(err)
	l.equal("leader", p.Leader, int32(1))
	l.equal("the partition's, its last stable offset, and the disk's",
		[]int64{p.HighWatermark, stable, checkpointed.HighWatermark}, []int64{2, 2, 0})
}
