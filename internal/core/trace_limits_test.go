package core_test

import (
	"testing"

	"github.com/ksim/ksim/internal/testseed"
	"github.com/ksim/ksim/internal/trace"
)

func TestHistoryPastItsLimitStillEndsInThePresent(t *testing.T) {
	testseed.SkipUnderRace(t)
	l, log, name := &lab{t: t}, &trace.Log{}, trace.ReplicaName{Broker: 1}
	quiet, gone, busy := log.AddReplica(name), log.AddReplica(name), log.AddReplica(name)
	for _, m := range []trace.Marks{{End: 2}, {End: 5, Epoch: 1}, {End: 2, Epoch: 1}, {Start: 1, HighWatermark: 3, End: 4, Epoch: 2}} {
		log.SetMarks(1, quiet, m)
	}
	log.SetMarks(1, gone, trace.Marks{Gone: true})
	log.SetBroker(1, 2, trace.Condition{State: "down"})
	end := int64(0)
	grow := func() {
		end++
		log.SetMarks(2, busy, trace.Marks{End: end})
	}
	for i := range trace.LogCapacity {
		grow()
		log.SetBroker(2, 1, trace.Condition{State: "running", Fenced: i%2 == 0})
	}
	h, shapes := log.History(), make([]trace.Shape, 4)
	h.Logs.Replay(func(c trace.LogChange) { shapes[c.Replica].Apply(c.Marks) })
	l.equal("the quiet log", shapes[quiet], trace.Shape{Marks: log.Marks(quiet), Runs: []trace.Run{{Epoch: 0, From: 0}, {Epoch: 2, From: 2}}})
	l.equal("the busy log's end", shapes[busy].End, end)
	l.equal("changes kept", len(h.Logs.Changes), trace.LogCapacity)
	l.equal("horizon", h.Logs.Horizon, trace.Stamp{Sequence: 5, At: 1})
	l.equal("brokers", valuesAt(h.Brokers, log.Sequence()), map[int32]trace.Condition{1: {State: "running"}, 2: {State: "down"}})
	l.equal("the next id", log.AddReplica(name), gone)
	l.equal("allocations of a change", testing.AllocsPerRun(100, grow), 0.0)
}
