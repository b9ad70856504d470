package core_test

import (
	"testing"

	"github.com/ksim/ksim/audit"
)

func TestFoldingLeavesALossOpenWhileADiskHoldsTheRecord(t *testing.T) {
	l := newLab(t)
	l.stall(2, 3)
	l.produce(1, 1, "a")
	l.failOver(1)
	l.Heal()
	for minute := range 5 {
		l.produce(2, 1, "later")
		l.FoldAudit(minute)
	}
	l.FoldAudit(5)
	l.wantFound(audit.Lost, 1)
	l.must(l.Wipe(2, 3))
	l.must(l.Start(1))
	l.settle()
	l.must(l.Elect("t", 0, 1, true))
	l.equal("the first lost record's epoch", l.wantFound(audit.Lost, 5)[0].LeaderEpoch, int32(1))
}
