package core_test

import (
	"testing"
	"time"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/batch"
)

func TestAuditTellsARemovedBrokerFromAWipedOne(t *testing.T) {
	l := newLab(t)
	l.produce(1, -1, "a")
	l.must(l.Wipe(2, 3))
	l.settle()
	l.must(l.RemoveBroker(1))
	lost := l.wantFound(audit.Lost, 1)[0]
	l.wantCause(lost, "broker 1 was removed")
	l.wantCause(lost, "the disks of brokers 2 and 3 were wiped")
}

func TestAuditDoesNotLoseWhatWasCompactedAway(t *testing.T) {
	for compacts, left := range map[bool]int{true: 2, false: 5} {
		for _, destroy := range []func(*lab){
			func(l *lab) { l.must(l.Wipe(1, 2, 3)) },
			func(l *lab) {
				l.must(l.Start(3))
				l.must(l.Elect("t", 0, 3, true))
			},
		} {
			l := newLab(t, "log.cleanup.policy=compact")
			l.must(l.Stop(3))
			for _, pairs := range []string{"a=1", "a=2 b=1 a=3", "a=4"} {
				l.dial(1).send(produceRequest("t", -1, l.keyedBatch(batch.Options{}, pairs)))
			}
			if compacts {
				l.must(l.Compact("t"))
			}
			l.must(l.Stop(2, 1))
			destroy(l)
			l.wantFound(audit.Lost, left)
		}
	}
}

func TestAuditOpensAWindowWhileAFollowerHoldsUpWrites(t *testing.T) {
	for cause, fault := range map[string]faults.Fault{
		"is stalled":                 faults.Stall{Brokers: []int32{2}},
		"is cut off from the leader": faults.Isolate{Brokers: []int32{1}},
	} {
		l := newLab(t)
		l.fault(faults.Timed{For: 3 * time.Second, Fault: fault})
		call := l.produce(1, -1, "a")
		l.skip(2 * time.Second)
		l.wantWaiting(call)
		l.settle()
		window := l.wantFound(audit.Unwritable, 1)[0]
		l.wantCause(window, cause)
		l.equal("duration", window.Duration, 3*time.Second)
		l.wantFound(audit.Unreadable, 0)
	}
}

func TestAuditClosesTheWindowWhenTheFollowerLeavesTheISR(t *testing.T) {
	l := newLab(t)
	l.fault(faults.Cut{From: []int32{faults.Clients}, To: []int32{3}})
	l.skip(time.Second)
	l.wantFound(audit.Unwritable, 0)
	l.stall(2)
	call := l.produce(1, -1, "a")
	l.SkipUntil(time.Minute, func() bool { return call.done })
	waited := l.Now() - time.Second
	l.settle()
	l.equal("duration", l.wantFound(audit.Unwritable, 1)[0].Duration, waited)
}

func TestASlowAnswerThatOutlivesATrimBreaksNoInvariant(t *testing.T) {
	l := newLab(t)
	l.CheckInvariants()
	l.fault(faults.Inject{API: "produce", Hold: true, AfterApply: true, Count: 1})
	l.produce(1, -1, "trimmed")
	l.must(l.Trim("t", 0, 1))
	l.stall(2, 3)
	l.produce(1, 1, "never committed")
	l.must(l.LetGo(nil))
	l.failOver(1)
	l.produce(2, -1, "other")
	l.equal("breaches", len(l.BrokenInvariants()), 0)
}
