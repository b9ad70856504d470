package core_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

func (l txnLab) stallOn(topic string, ids ...int32) {
	l.fault(faults.Stall{Brokers: ids, Topic: topic})
}

func (l txnLab) cut(from, to int32) { l.fault(faults.Cut{From: []int32{from}, To: []int32{to}}) }

func (l txnLab) recover() {
	l.Heal()
	l.settle()
}

func TestCommitSucceedsWhileAPartitionUnderMinISRBlocksTheProducer(t *testing.T) {
	inBothVersions(t, func(l txnLab, p *txnProducer) {
		l.configure("min.insync.replicas=2")
		p.write("t", "a")
		p.write("u", "a")
		l.stallOn("t", 2, 3)
		l.produce(1, 1, "lagging")
		l.skip(20 * time.Second)
		p.wantEnd(true, code.None)
		l.skip(time.Hour)
		p.wantState("PrepareCommit")
		l.wantCommitted("u", "a")
		l.wantCommitted("t")
		l.wantFound(audit.PartialTransaction, 0)

		l.wantCode(p.add("u")[0], code.ConcurrentTransactions)
		l.wantCode(l.newProducer("x", 1).init(), code.ConcurrentTransactions)
		next := p.try("u", "b")
		l.skip(100 * time.Millisecond)
		l.wantProduced(next, p.pick(code.NotEnoughReplicas, code.ConcurrentTransactions))

		l.recover()
		p.wantState("CompleteCommit")
		l.wantCommitted("t", "a", "lagging")
	})
}

func TestTransactionIsOpenUntilItsMarkerIsReplicated(t *testing.T) {
	l := newTxnLab(t)
	p := l.producer("x", 2)
	p.write("t", "a")
	l.stallOn("t", 3)
	p.wantEnd(true, code.None)
	l.equal("log end", l.state().LogEnd, int64(2))
	l.wantLastStable(0)

	next := p.try("t", "b")
	l.wantWaiting(next)
	l.Heal()
	l.skip(20 * time.Millisecond)
	l.wantProduced(next, code.None)
	l.wantLastStable(2)
}

func TestCoordinatorUnderMinISRRefusesAtOnce(t *testing.T) {
	inBothVersions(t, func(l txnLab, p *txnProducer) {
		p.write("t", "a")
		l.stallOn(metadata.TransactionsTopic, 1, 3)
		commit := p.beginEnd(true)
		l.skip(txnTimeout - time.Millisecond)
		l.wantWaiting(commit)
		l.skip(time.Millisecond)
		l.wantCode(p.ended(commit), code.CoordinatorNotAvailable)
		p.wantState("Ongoing")
		p.wantEnd(true, code.CoordinatorNotAvailable)
	})
}

func TestDecisionThatWasReportedAsFailedTakesEffectAfterFailover(t *testing.T) {
	l := newTxnLab(t)
	p := l.producer("x", 1)
	p.write("t", "a")
	l.stallOn(metadata.TransactionsTopic, 1)
	commit := p.beginEnd(true)
	l.must(l.Elect(metadata.TransactionsTopic, 0, 3, false))
	l.wantCode(p.ended(commit), code.NotCoordinator)
	l.wantCommitted("t", "a")
}

func TestNewCoordinatorResumesTheMarkers(t *testing.T) {
	inBothVersions(t, func(l txnLab, p *txnProducer) {
		p.write("u", "b")
		l.cut(2, 3)
		commit := p.beginEnd(true)
		l.skip(20 * time.Second)
		l.wantCode(p.ended(commit), code.None)
		p.wantState("PrepareCommit")
		l.crash(2)
		l.skip(time.Second)
		p.wantState("CompleteCommit")
		l.wantCommitted("u", "b")
	})
}

func TestMarkerFollowsALeaderThatDies(t *testing.T) {
	l := newTxnLab(t)
	p := l.producer("x", 2)
	p.write("t", "a")
	l.stallOn("t", 2, 3)
	p.wantEnd(true, code.None)
	l.must(l.Kill(1))
	l.Heal()
	l.skip(fencing + time.Second)
	p.wantState("CompleteCommit")
	l.wantCommitted("t", "a")
}

func TestMarkerPassesOverADeletedTopic(t *testing.T) {
	l := newTxnLab(t)
	p := l.producer("x", 2)
	p.write("t", "a")
	p.write("u", "a")
	ask[*kmsg.DeleteTopicsResponse](l.dial(1), &kmsg.DeleteTopicsRequest{Version: 5, TopicNames: []string{"u"}, TimeoutMillis: 1000})
	p.wantEnd(true, code.None)
	p.wantState("CompleteCommit")
	l.wantFound(audit.PartialTransaction, 0)
}

func TestTroubleWithTheCoordinatorShowsAsNotEnoughReplicas(t *testing.T) {
	for name, trouble := range map[string]func(txnLab){
		"dead":        func(l txnLab) { l.must(l.Kill(2)) },
		"unreachable": func(l txnLab) { l.cut(1, 2) },
		"loading": func(l txnLab) {
			l.fault(faults.SlowLoad{Takes: time.Hour})
			l.must(l.Elect(metadata.TransactionsTopic, 0, 3, false))
		},
		"moved": func(l txnLab) {
			l.fault(faults.FreezeMetadata{Brokers: []int32{1}})
			l.must(l.Elect(metadata.TransactionsTopic, 0, 3, false))
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newTxnLab(t)
			p := l.producer("x", 1)
			p.add("t")
			trouble(l)
			first := p.try("t", "a")
			l.skip(30 * time.Second)
			l.wantProduced(first, code.NotEnoughReplicas)
			l.recover()
			l.wantProduced(p.try("t", "a"), code.None)
		})
	}
}

func TestLaterBatchCannotOvertakeOneThatTheCoordinatorTurnedBack(t *testing.T) {
	l := newTxnLab(t)
	p := l.producer("x", 1)
	l.wantProduced(p.try("t", "a"), code.TransactionAbortable)
	p.add("t")
	p.sequences["t"]++
	l.wantProduced(p.try("t", "b"), code.OutOfOrderSequenceNumber)
}

func TestMarkerVoidsAWriteThatIsBeingVerified(t *testing.T) {
	l := newTxnLab(t)
	p := l.producer("x", 1)
	p.add("t")
	l.fault(faults.Latency{From: []int32{1}, To: []int32{2}, Delay: time.Second})
	late := p.try("t", "late")
	l.skip(time.Second)
	abort := kmsg.WriteTxnMarkersRequestMarker{ProducerID: p.producerID, Topics: []kmsg.WriteTxnMarkersRequestMarkerTopic{{Topic: "t", Partitions: []int32{0}}}}
	l.dial(1).send(&kmsg.WriteTxnMarkersRequest{Version: 1, Markers: []kmsg.WriteTxnMarkersRequestMarker{abort}})
	l.skip(time.Second)
	l.wantProduced(late, code.InvalidTxnState)
}

func TestAuditTellsAbortedFromLost(t *testing.T) {
	inBothVersions(t, func(l txnLab, p *txnProducer) {
		l.stallOn("t", 2, 3)
		l.produce(1, 1, "lagging")
		l.skip(20 * time.Second)
		p.write("t", "a", "b")
		p.write("u", "c")
		p.wantEnd(false, code.None)
		l.must(l.Elect("t", 0, 2, true))
		l.recover()
		l.wantFound(audit.Aborted, 3)
		l.wantFound(audit.Lost, 1)
		l.wantFound(audit.PartialTransaction, 0)
	})
}

func TestAuditFindsATransactionThatWasPartlyApplied(t *testing.T) {
	for topic, cause := range map[string]string{"t": "took effect on u/0", metadata.OffsetsTopic: "took effect on t/0"} {
		t.Run(topic, func(t *testing.T) {
			l := newTxnLab(t)
			p := l.producer("x", 2)
			l.stallOn(topic, 2, 3)
			l.produce(1, 1, "lagging")
			l.newMember().commit(0)
			l.skip(20 * time.Second)
			p.write("t", "a")
			p.write("u", "b")
			p.commitOffset(1)
			p.wantEnd(true, code.None)
			l.wantFound(audit.PartialTransaction, 0)
			l.must(l.Elect(topic, 0, 2, true))
			found := l.wantFound(audit.PartialTransaction, 1)[0]
			l.equal("topic", found.Topic, topic)
			l.wantCause(found, cause)
		})
	}
}

func TestLostMarkerLeavesATransactionHanging(t *testing.T) {
	l := newTxnLab(t)
	p := l.producer("x", 2)
	p.write("t", "a")
	p.write("u", "b")
	l.stallOn("t", 2, 3)
	p.wantEnd(true, code.None)
	l.skip(20 * time.Second)
	p.wantState("CompleteCommit")
	l.must(l.Elect("t", 0, 2, true))
	l.recover()
	l.wantLastStable(0)
	l.wantCause(l.wantFound(audit.PartialTransaction, 1)[0], "has lost its marker")
}

func TestAuditTakesARecordSentAgainAfterAnAbortForNoDuplicate(t *testing.T) {
	l := newTxnLab(t)
	p := l.producer("x", 2)
	l.stallOn("t", 3)
	p.try("t", "a")
	p.clients[len(p.clients)-1].conn.Close()
	l.recover()
	p.wantEnd(false, code.None)
	p.write("t", "a")
	p.wantEnd(true, code.None)
	l.wantFound(audit.Duplicated, 0)
}
