package core_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core"
)

// drawMove returns something that a test could do to a cluster. It draws nothing when it runs, so it
// can be done to two clusters.
func drawMove(t *rapid.T) func(*lab) {
	broker := func(label string) int32 { return rapid.Int32Range(1, 3).Draw(t, label) }
	id := broker("broker")
	ids := []int32{id}
	// Round durations make events coincide, which is where their order could differ.
	duration := time.Duration(rapid.SampledFrom([]int{1, 250, 500, 700, 1000, 2000, 5000, 9000, 10_000, 16_000, 400_000}).Draw(t, "ms")) * time.Millisecond
	controls := map[string]func(*core.Cluster, ...int32) error{
		"kill": (*core.Cluster).Kill, "stop": (*core.Cluster).Stop, "start": (*core.Cluster).Start, "pause": (*core.Cluster).Pause,
		"resume": (*core.Cluster).Resume, "powerloss": (*core.Cluster).PowerLoss, "wipe": (*core.Cluster).Wipe, "fail-disk": (*core.Cluster).FailDisk,
	}
	applied := map[string]faults.Fault{
		"stall": faults.Stall{Brokers: ids}, "isolate": faults.Isolate{Brokers: ids}, "lag": faults.Lag{Brokers: ids, By: duration},
		"freeze": faults.FreezeMetadata{Brokers: ids}, "latency": faults.Latency{From: ids, Delay: duration / 10},
		"cut":       faults.Cut{From: ids, To: []int32{id%3 + 1, faults.Controller}, OneWay: true},
		"cut-in":    faults.Cut{From: []int32{faults.Controller}, To: ids, OneWay: true},
		"fill-disk": faults.FillDisk{Brokers: ids}, "slow-disk": faults.SlowDisk{Brokers: ids, Takes: duration},
		"ahead": faults.Skew{Brokers: ids, By: duration}, "behind": faults.Skew{Brokers: ids, By: -duration},
		"briefly": faults.Timed{For: duration, Fault: faults.Isolate{Brokers: ids}},
	}
	switch name := rapid.SampledFrom([]string{
		"skip", "produce", "skip", "produce", "skip", "produce", "heal", "start", "start", "resume", "elect", "controller", "controller", "upgrade",
		"kill", "stop", "pause", "powerloss", "wipe", "fail-disk", "stall", "isolate", "lag", "freeze", "latency", "cut", "cut-in", "briefly",
		"fill-disk", "slow-disk", "ahead", "behind",
	}).Draw(t, "move"); name {
	case "skip":
		return func(l *lab) { l.skip(duration) }
	case "heal":
		return (*lab).Heal
	case "controller":
		control := controls[rapid.SampledFrom([]string{"kill", "pause", "start", "resume", "stop"}).Draw(t, "control")]
		return func(l *lab) { l.must(control(l.Cluster, faults.Controller)) }
	case "upgrade":
		version := rapid.SampledFrom([]string{"4.4", "4.4", "3.9"}).Draw(t, "version")
		return func(l *lab) { l.must(l.Upgrade(version, true, id)) }
	case "elect":
		return func(l *lab) { _ = l.Elect("t", 0, id, false) }
	case "produce":
		acks := rapid.SampledFrom([]int16{-1, 1, 0}).Draw(t, "acks")
		return func(l *lab) {
			if l.Accepts(id) {
				l.dial(id).send(produceRequest("t", acks, l.keyedBatch(batch.Options{}, fmt.Sprint(acks, "=", l.Now()))))
			}
		}
	default:
		if f := applied[name]; f != nil {
			return func(l *lab) { l.fault(f) }
		}
		return func(l *lab) { l.must(controls[name](l.Cluster, id)) }
	}
}

// drawLogMove is drawMove, and half of the time something that deletes records of "t" or lets it be done.
func drawLogMove(t *rapid.T) func(*lab) {
	if rapid.Bool().Draw(t, "other") {
		return drawMove(t)
	}
	switch rapid.SampledFrom([]string{"write", "configure", "write", "wait", "write", "trim", "compact", "configure", "wait", "recreate"}).Draw(t, "log move") {
	case "write":
		pairs := rapid.SampledFrom([]string{"a=1", "a=2 b=2", "b", "a c=3"}).Draw(t, "pairs")
		return func(l *lab) {
			if leader := l.state().Leader; leader > 0 && l.Accepts(leader) {
				l.dial(leader).send(produceRequest("t", 1, l.keyedBatch(batch.Options{}, pairs)))
			}
		}
	case "configure":
		chosen := rapid.SliceOfN(rapid.SampledFrom([]string{
			"cleanup.policy=compact,delete", segmentPerBatch, "retention.ms=20000", "cleanup.policy=compact", "delete.retention.ms=1000",
			"retention.bytes=100", "segment.ms=1000", "min.compaction.lag.ms=16000", "max.compaction.lag.ms=30000",
			"min.cleanable.dirty.ratio=0.9", "cleanup.policy=delete",
		}), 2, 5).Draw(t, "settings")
		return func(l *lab) {
			if l.ControllerState() == "running" {
				l.configure(chosen...)
			}
		}
	case "wait":
		seconds := rapid.SampledFrom([]time.Duration{15, 22, 60}).Draw(t, "seconds")
		return func(l *lab) { l.skip(seconds * time.Second) }
	case "trim":
		back := rapid.Int64Range(0, 2).Draw(t, "back")
		return func(l *lab) { _ = l.Trim("t", 0, l.state().HighWatermark-back) }
	case "compact":
		return func(l *lab) { _ = l.Compact("t") }
	}
	return func(l *lab) { _ = l.Recreate("t") }
}

// drawDiskMove is drawLogMove, and now and then damage, which can strand a replica for good.
func drawDiskMove(t *rapid.T) func(*lab) {
	if rapid.IntRange(0, 9).Draw(t, "damage") < 9 {
		return drawLogMove(t)
	}
	id, back := rapid.Int32Range(1, 3).Draw(t, "broker"), rapid.Int64Range(1, 2).Draw(t, "back")
	return func(l *lab) { _ = l.Corrupt("t", 0, l.state().LogEnd-back, id) }
}

func (l *lab) replicaViews() (views []core.ReplicaView) {
	for _, id := range l.BrokerIDs() {
		view, _, err := l.Replica("t", 0, id)
		l.must(err)
		views = append(views, view)
	}
	return views
}

func drawLabs(t *rapid.T, eager ...bool) (labs []*lab) {
	values := settings(
		fmt.Sprint("min.insync.replicas=", rapid.IntRange(1, 3).Draw(t, "min ISR")),
		fmt.Sprint("unclean.leader.election.enable=", rapid.Bool().Draw(t, "unclean")),
		"log.retention.check.interval.ms=20000",
	)
	for _, e := range eager {
		l := newLabWith(t, core.Options{Brokers: 3, Settings: values, Eager: e})
		l.topic("t")
		l.topic("idle")
		labs = append(labs, l)
	}
	return labs
}

func TestSkippingIdlePeriodsChangesNoOutcome(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		labs := drawLabs(t, false, true)
		lazy, eager := labs[0], labs[1]
		for range rapid.IntRange(10, 40).Draw(t, "moves") {
			move := drawDiskMove(t)
			move(lazy)
			move(eager)
			lazy.equal("trace", lazy.story(), eager.story())
			lazy.equal("replicas", lazy.replicaViews(), eager.replicaViews())
			lazy.equal("logs", []string{lazy.shape(1), lazy.shape(2), lazy.shape(3)}, []string{eager.shape(1), eager.shape(2), eager.shape(3)})
			lazy.equal("partition", lazy.state(), eager.state())
		}
	})
}

func (l *lab) endFaults() {
	l.Heal()
	l.must(l.Resume(1, 2, 3, faults.Controller))
	l.must(l.Start(faults.Controller))
	for _, b := range l.Brokers() {
		if b.KafkaVersion != "4.4" {
			l.must(l.Upgrade("4.4", false, b.ID))
		}
		if b.DiskFailed {
			l.must(l.Kill(b.ID))
		}
	}
	l.must(l.Start(1, 2, 3))
	l.settle()
}

// wantConverged checks that all replicas of t/0 are back in sync.
func (l *lab) wantConverged() core.PartitionView {
	state := l.state()
	l.equal("ISR", state.ISR, []int32{1, 2, 3})
	l.equal("high watermark", state.HighWatermark, state.LogEnd)
	return state
}

func TestDeletionsNeitherStrandAReplicaNorCountAsLosses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := drawLabs(t, false)[0]
		defer func() { t.Log(l.story()) }()
		for range rapid.IntRange(20, 60).Draw(t, "moves") {
			drawLogMove(t)(l)
		}
		l.endFaults()
		if strings.Contains(l.story(), "inside a batch of its leader") {
			t.Skip("Kafka strands this replica too")
		}
		end := l.wantConverged().LogEnd
		for _, view := range l.replicaViews() {
			l.equal("log end", view.LogEnd, end)
		}
		for _, f := range l.Audit().Findings {
			l.equal("a failure explains "+f.String(), f.Kind != audit.Lost || f.Offset < 0 || strings.HasPrefix(f.Cause, "at "), true)
		}
	})
}

func TestReplicasConvergeOnceFaultsEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		l := drawLabs(t, false)[0]
		defer func() { t.Log(l.story()) }()
		for range rapid.IntRange(10, 40).Draw(t, "moves") {
			drawMove(t)(l)
		}
		l.endFaults()
		state := l.wantConverged()
		for _, id := range state.Replicas {
			l.wantValues(id, l.values(state.Leader)...)
		}
		l.wantProduced(l.produce(state.Leader, -1, "last"), 0)
	})
}
