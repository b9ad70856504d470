package core_test

import (
	"testing"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/code"
)

func TestInjectionsHitOldestFirstWhateverTheyName(t *testing.T) {
	l := newLab(t)
	aims := []faults.Inject{
		{Error: "1", Topic: "t", Partitions: []int32{0, 0}}, {Error: "2"}, {Error: "3", Client: "test"},
		{Error: "4", Topic: "t"}, {Error: "5", Brokers: []int32{2, 1}}, {Error: "6"}, {Error: "7", Partitions: []int32{0}},
		{Error: "8", Client: "test", Brokers: []int32{1}, Topic: "t"}, {Error: "9", Topic: "t"},
	}
	for _, aim := range aims {
		aim.API, aim.Count = "produce", 1
		l.fault(aim)
	}
	for i := range aims {
		l.wantProduced(l.produce(1, 1, "a"), int16(i+1))
	}
	l.wantProduced(l.produce(1, 1, "a"), code.None)
	l.equal("faults left", len(l.Faults()), 0)
}

func TestAnInjectionSparesARequestThatCameBeforeIt(t *testing.T) {
	l := newLab(t)
	l.fault(faults.Inject{API: "produce", Hold: true, Count: 1})
	held := l.produce(1, 1, "a")
	l.fault(faults.Inject{API: "produce", Error: "-1"})
	l.must(l.LetGo(nil))
	l.wantProduced(held, code.None)
}

func TestASpentHoldEndsOnceItsBrokerIsGone(t *testing.T) {
	l := newLab(t)
	f := l.fault(faults.Inject{API: "produce", Hold: true, Count: 1})
	l.produce(1, 1, "a")
	l.must(l.Kill(1))
	l.dial(2).send(fetchRequest("t", 0))
	l.equal("ended", f.Ended(), true)
}
