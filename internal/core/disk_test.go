package core_test

import (
	"strings"
	"testing"
	"time"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
)

func TestWhatSurvivesEachWayOfEnding(t *testing.T) {
	for name, c := range map[string]struct {
		end           func(*core.Cluster, ...int32) error
		values        []string
		highWatermark int64
		elr           []int32
	}{
		"clean stop": {(*core.Cluster).Stop, []string{"a", "b", "c"}, 3, []int32{1}},
		"kill":       {(*core.Cluster).Kill, []string{"a", "b", "c"}, 2, nil},
		"power loss": {(*core.Cluster).PowerLoss, []string{"a"}, 1, nil},
		"new disk":   {(*core.Cluster).Wipe, nil, 0, nil},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, "min.insync.replicas=3")
			l.commit("a")
			l.must(l.Flush(1))
			l.commit("b")
			l.skip(5 * time.Second)
			l.commit("c")
			l.must(c.end(l.Cluster, 1))
			l.stall(1)
			l.skip(fencing)
			l.must(l.Start(1))
			l.wantValues(1, c.values...)
			l.wantHighWatermark(1, c.highWatermark)
			l.wantELR(c.elr...)
		})
	}
}

func TestAcknowledgementImpliesNoFsync(t *testing.T) {
	l := newLab(t, "min.insync.replicas=2")
	l.commit("a")
	l.must(l.PowerLoss(1, 2, 3))
	l.must(l.Start(1, 2, 3))
	l.settle()
	l.equal("ISR", l.state().ISR, []int32{1, 2, 3})
	l.equal("log end", l.state().LogEnd, int64(0))
}

func TestFlushMessagesSyncsInsideTheAppendOnEveryReplica(t *testing.T) {
	l := newLab(t, "log.flush.interval.messages=2")
	l.commit("a", "b", "c")
	l.must(l.PowerLoss(1, 2, 3))
	l.wantValues(1, "a", "b")
	l.wantValues(3, "a", "b")
}

func TestFlushMsBoundsWhatAPowerLossTakes(t *testing.T) {
	l := newLab(t, "log.flush.interval.ms=1000", "log.flush.scheduler.interval.ms=100")
	l.commit("a")
	l.skip(time.Second)
	l.commit("b")
	l.skip(999 * time.Millisecond)
	l.must(l.PowerLoss(1))
	l.wantValues(1, "a")
}

func TestFlushMsWaitsForTheNextScheduledCheck(t *testing.T) {
	l := newLab(t, "log.flush.interval.ms=1000", "log.flush.scheduler.interval.ms=60000")
	l.commit("a")
	l.skip(time.Minute - time.Millisecond)
	l.must(l.PowerLoss(3))
	l.skip(time.Millisecond)
	l.must(l.PowerLoss(1))
	l.wantValues(3)
	l.wantValues(1, "a")
}

func TestFlushMsAloneSavesNothingAndThePowerLossSaysSo(t *testing.T) {
	for settings, warnings := range map[string]int{
		"":                        0,
		"log.flush.interval.ms=0": 1,
		"log.flush.interval.ms=0 log.flush.scheduler.interval.ms=3600000": 0,
	} {
		l := newLab(t, strings.Fields(settings)...)
		l.commit("a")
		l.skip(time.Minute)
		l.must(l.PowerLoss(1))
		l.wantValues(1)
		l.equal("warnings with "+settings, strings.Count(l.story(), "unless log.flush.scheduler.interval.ms is set"), warnings)
	}
}

func TestNewFlushMsLeavesFlushedRecordsOnDisk(t *testing.T) {
	l := newLab(t, "log.flush.interval.ms=1000", "log.flush.scheduler.interval.ms=100")
	l.commit("a")
	l.skip(time.Minute)
	l.configure("flush.ms=3600000")
	l.must(l.PowerLoss(1))
	l.wantValues(1, "a")
}

func TestFailedDiskMovesLeadershipAndLeavesTheBrokerUnfenced(t *testing.T) {
	l := newLab(t)
	l.commit("a")
	l.must(l.FailDisk(1))
	l.wantLeader(2, 2, 3)
	l.skip(time.Minute)
	l.equal("fenced", l.Brokers()[0].Fenced, false)
	l.wantProduced(l.produce(1, 1, "b"), code.KafkaStorageError)
	l.wantCode(l.fetch(1, 0).ErrorCode, code.KafkaStorageError)
	old := fetchRequest("t", 0)
	old.Version = 5
	l.wantCode(l.fetchWith(1, old).ErrorCode, code.NotLeaderOrFollower)
	l.equal("offline", l.describeT(2).OfflineReplicas, []int32{1})

	l.must(l.Stop(1))
	l.must(l.Start(1))
	l.wantLeader(2, 1, 2, 3)
}

func TestBrokerHaltsIfItCannotReportItsFailedDisk(t *testing.T) {
	l := newLab(t)
	l.cutFromController(1)
	l.must(l.FailDisk(1))
	l.skip(29 * time.Second)
	l.equal("state", l.Brokers()[0].State, "running")
	l.skip(time.Second)
	l.equal("state", l.Brokers()[0].State, "down")
}

func TestBrokerHaltsIfItsOnlyDirectoryFails(t *testing.T) {
	l := newLab(t, "log.dirs=/data")
	l.must(l.FailDisk(1))
	l.equal("state", l.Brokers()[0].State, "down")
	l.wantLeader(1, 1, 2, 3)
}
