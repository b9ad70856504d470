package core_test

import (
	"fmt"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ksim/ksim/faults"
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
		"cut":     faults.Cut{From: ids, To: []int32{id%3 + 1, faults.Controller}, OneWay: true},
		"cut-in":  faults.Cut{From: []int32{faults.Controller}, To: ids, OneWay: true},
		"briefly": faults.Timed{For: duration, Fault: faults.Isolate{Brokers: ids}},
	}
	switch name := rapid.SampledFrom([]string{
		"skip", "produce", "skip", "produce", "skip", "produce", "heal", "start", "start", "resume", "elect",
		"kill", "stop", "pause", "powerloss", "wipe", "fail-disk", "stall", "isolate", "lag", "freeze", "latency", "cut", "cut-in", "briefly",
	}).Draw(t, "move"); name {
	case "skip":
		return func(l *lab) { l.skip(duration) }
	case "heal":
		return (*lab).Heal
	case "elect":
		return func(l *lab) { _ = l.Elect("t", 0, id, false) }
	case "produce":
		acks := rapid.SampledFrom([]int16{-1, 1, 0}).Draw(t, "acks")
		return func(l *lab) {
			if l.Accepts(id) {
				l.produce(id, acks, fmt.Sprint(l.Now()))
			}
		}
	default:
		if f := applied[name]; f != nil {
			return func(l *lab) { l.fault(f) }
		}
		return func(l *lab) { l.must(controls[name](l.Cluster, id)) }
	}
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
			move := drawMove(t)
			move(lazy)
			move(eager)
			lazy.equal("trace", lazy.story(), eager.story())
			lazy.equal("replicas", lazy.replicaViews(), eager.replicaViews())
			lazy.equal("partition", lazy.state(), eager.state())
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
		l.Heal()
		l.must(l.Resume(1, 2, 3))
		for _, b := range l.Brokers() {
			if b.DiskFailed {
				l.must(l.Kill(b.ID))
			}
		}
		l.must(l.Start(1, 2, 3))
		l.settle()

		state := l.state()
		l.equal("ISR", state.ISR, []int32{1, 2, 3})
		l.equal("high watermark", state.HighWatermark, state.LogEnd)
		for _, id := range state.Replicas {
			l.wantValues(id, l.values(state.Leader)...)
		}
		l.wantProduced(l.produce(state.Leader, -1, "last"), 0)
	})
}
