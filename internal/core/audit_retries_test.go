package core_test

import (
	"encoding/binary"
	"hash/crc32"
	"testing"
	"time"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/code"
)

func (l *lab) dropNextAnswer() { l.fault(faults.Inject{API: "produce", DropResponse: true, Count: 1}) }

// writeOn sends each value in a batch of its own.
func (l *lab) writeOn(producer *client, values ...string) {
	for _, value := range values {
		producer.send(produceRequest("t", -1, l.batchOf(value)))
	}
}

func (l *lab) produceNumbered(sequence int32, values ...string) *call {
	options := batch.Options{Producer: &batch.Producer{ID: 7, Sequence: sequence}}
	return l.dial(1).send(produceRequest("t", -1, l.batch(options, values...)))
}

func TestAuditFindsDuplicatesInARetryThatWasBatchedAnew(t *testing.T) {
	l := newLab(t)
	l.dropNextAnswer()
	l.produce(1, -1, "a", "b")
	l.wantFound(audit.Duplicated, 0)
	producer := l.dial(1)
	write := func(values ...string) { producer.send(produceRequest("t", -1, l.batchOf(values...))) }
	write("a")
	write("b", "c")
	found := l.wantFound(audit.Duplicated, 2)
	l.equal("offsets", []int64{found[0].Offset, found[0].LastOffset}, []int64{2, 3})
	l.equal("acknowledged", l.Audit().Acknowledged, 3)

	write("a", "b") // on purpose
	l.wantFound(audit.Duplicated, 2)
	l.wantFound(audit.Reordered, 0)
}

func TestAuditFindsNoDuplicateIfOnlyOneCopyIsLeft(t *testing.T) {
	l := newLab(t)
	l.stall(2, 3)
	l.produce(1, -1, "a")
	l.failOver(1)
	l.produce(2, -1, "a")
	l.wantFound(audit.Duplicated, 0)
	l.wantFound(audit.Truncated, 1)
}

func TestAuditFindsNoLossIfAnEarlierCopyIsLeft(t *testing.T) {
	l := newLab(t)
	l.dropNextAnswer()
	l.produce(1, 1, "a")
	l.stall(2, 3)
	l.produce(1, 1, "a", "b")
	l.failOver(1)
	l.equal("offset", l.wantFound(audit.Lost, 1)[0].Offset, int64(2))
	l.wantSure(audit.Lost, 1, 1) // the second "a" may be another record
	l.wantFound(audit.Duplicated, 0)
}

func TestAuditFindsACopyThatArrivesAfterItsRetry(t *testing.T) {
	l := newLab(t)
	l.fault(faults.Inject{API: "produce", Hold: true, Count: 1})
	first := l.dial(1)
	first.send(produceRequest("t", 1, l.batchOf("a")))
	first.conn.Close()
	l.produce(1, 1, "a")
	l.must(l.LetGo(nil))
	l.wantFound(audit.Duplicated, 1)
	l.wantValues(1, "a", "a")
}

func TestAuditAcknowledgesAnIdempotentRetryOnce(t *testing.T) {
	l := newLab(t)
	l.dropNextAnswer()
	for range 3 {
		l.produceNumbered(0, "a", "b")
	}
	l.produceNumbered(2, "a", "b")
	l.equal("acknowledged", l.Audit().Acknowledged, 4)
	l.wantFound(audit.Duplicated, 0)
	l.wantFound(audit.Mismatched, 0)
}

func TestAuditFindsOtherRecordsUnderAUsedSequence(t *testing.T) {
	l := newLab(t)
	l.produceNumbered(0, "a", "b")
	l.wantProduced(l.produceNumbered(0, "a", "other"), code.None)
	l.equal("offset", l.wantFound(audit.Mismatched, 1)[0].Offset, int64(1))
	l.wantFound(audit.Lost, 1)
	l.equal("acknowledged", l.Audit().Acknowledged, 3)
}

func TestAuditIsUndecidedAboutARepeatOfADeletedBatch(t *testing.T) {
	for firstFails, doubted := range map[bool]int{false: 2, true: 0} {
		l := newLab(t)
		if firstFails {
			l.fault(faults.Inject{API: "produce", Error: "REQUEST_TIMED_OUT", AfterApply: true, Count: 1})
		}
		l.produceNumbered(0, "a", "b")
		l.must(l.Trim("t", 0, 2))
		l.wantProduced(l.produceNumbered(0, "a", "b"), code.None)
		l.wantSure(audit.Lost, 0, doubted)
	}
}

func TestAuditTellsWhatBecameOfAFailedWrite(t *testing.T) {
	for cause, fault := range map[string]faults.Inject{
		"was not stored, and the broker's verdict was NOT_ENOUGH_REPLICAS": {Error: "NOT_ENOUGH_REPLICAS"},
		"was stored, but the answer was REQUEST_TIMED_OUT":                 {Error: "REQUEST_TIMED_OUT", AfterApply: true},
		"was not stored, and no answer reached the client":                 {DropRequest: true},
		"was stored, but no answer reached the client":                     {DropResponse: true},
		"stored, but no answer reached the client":                         {Delay: time.Second}, // after it has gone
	} {
		l := newLab(t)
		fault.API = "produce"
		l.fault(fault)
		producer := l.dial(1)
		producer.writeStamped("a", 0)
		producer.conn.Close()
		l.skip(time.Second)
		found := l.wantFound(audit.Refused, 1)
		l.equal("findings", len(found), 1)
		l.wantCause(found[0], cause)
	}
}

func TestAuditFindsARetryThatWasOvertaken(t *testing.T) {
	for order, reordered := range map[[2]string]int{{"b", "a"}: 1, {"a", "b"}: 0} {
		l := newLab(t)
		l.fault(faults.Inject{API: "produce", Error: "NOT_ENOUGH_REPLICAS", Count: 1})
		l.writeOn(l.dial(1), "a", order[0], order[1])
		l.wantFound(audit.Reordered, reordered)
		l.wantFound(audit.Duplicated, 0)
	}
}

func TestAuditFindsBatchesThatAreResentBehindAFailedOne(t *testing.T) {
	for name, story := range map[string]struct {
		sent       []string // the first is refused
		duplicated int
		suspected  int
	}{
		"going back":               {[]string{"a", "b", "c", "a", "b", "c", "d"}, 2, 0},
		"retrying alone":           {[]string{"a", "b", "c", "a", "d"}, 0, 0},
		"equal before the retry":   {[]string{"a", "b", "b", "a", "b"}, 0, 1},
		"equal after moving on":    {[]string{"a", "b", "a", "c", "b"}, 0, 1},
		"equal after going back":   {[]string{"a", "b", "a", "b", "b"}, 1, 0},
		"always the same, at that": {[]string{"a", "a", "a", "a"}, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.fault(faults.Inject{API: "produce", Error: "NOT_ENOUGH_REPLICAS", Count: 1})
			producer := l.dial(1)
			for _, value := range story.sent {
				producer.send(produceRequest("t", -1, l.batchOf(value)))
			}
			l.wantFound(audit.Duplicated, story.duplicated)
			records := len(story.sent) - 1 - story.duplicated
			l.equal("acknowledged", l.Audit().Acknowledged, records)
			l.must(l.Wipe(1, 2, 3))
			l.wantFound(audit.Lost, records-story.suspected)
		})
	}
}

func TestAuditFindsARetryThatComesBeforeTheFirstAttemptEnds(t *testing.T) {
	for givesUp, duplicated := range map[bool]int{true: 2, false: 0} {
		l := newLab(t)
		l.fault(faults.Inject{API: "produce", Hold: true, AfterApply: true, Count: 1})
		first := l.dial(1)
		first.send(produceRequest("t", 1, l.batchOf("a", "b")))
		l.produce(1, 1, "a")
		l.produce(1, 1, "b")
		if givesUp {
			first.conn.Close()
		}
		l.must(l.LetGo(nil))
		l.wantFound(audit.Duplicated, duplicated)
		l.wantFound(audit.Reordered, 0)
		l.equal("acknowledged", l.Audit().Acknowledged, 4-duplicated)
	}
}

func TestAuditFindsAnEarlyRetryThatWasOvertaken(t *testing.T) {
	for order, reordered := range map[[2]string]int{{"b", "a"}: 1, {"a", "b"}: 0} {
		l := newLab(t)
		l.fault(faults.Inject{API: "produce", Hold: true, Count: 1})
		first := l.dial(1)
		first.send(produceRequest("t", -1, l.batchOf("a")))
		first.send(produceRequest("t", -1, l.batchOf("b")))
		l.writeOn(l.dial(1), order[0], order[1])
		first.conn.Close()
		l.wantFound(audit.Reordered, reordered)
	}
}

func TestAuditComparesARepeatWithABatchWhoseOffsetDeltasAreWrong(t *testing.T) {
	const crcAt, afterCRC, firstOffsetDeltaAt = 17, 21, 64
	for value, mismatched := range map[string]int{"a": 0, "other": 1} {
		l := newLab(t)
		odd := l.batch(batch.Options{Producer: &batch.Producer{ID: 7}}, "a")
		odd[firstOffsetDeltaAt] = 2 * 9
		binary.BigEndian.PutUint32(odd[crcAt:], crc32.Checksum(odd[afterCRC:], crc32.MakeTable(crc32.Castagnoli)))
		l.wantProduced(l.dial(1).send(produceRequest("t", -1, odd)), code.None)
		l.wantProduced(l.produceNumbered(0, value), code.None)
		l.wantFound(audit.Mismatched, mismatched)
	}
}

// After an abort an application sends everything again: both what was acknowledged and what had failed.
func TestAuditFindsNoReorderingInATransactionThatIsDoneAgain(t *testing.T) {
	inBothVersions(t, func(l txnLab, p *txnProducer) {
		p.write("t", "a")
		l.dropNextAnswer()
		p.try("t", "b")
		again := l.newProducer("x", p.version)
		l.wantCode(again.init(), code.ConcurrentTransactions)
		l.wantCode(again.init(), code.None)
		again.write("t", "a", "b")
		again.wantEnd(true, code.None)
		l.wantCommitted("t", "a", "b")
		l.wantFound(audit.Reordered, 0)
		l.wantFound(audit.Duplicated, 0)
	})
}

func TestAuditRemembersThatADeletedCopyWasAborted(t *testing.T) {
	inBothVersions(t, func(l txnLab, p *txnProducer) {
		p.write("t", "a")
		l.dropNextAnswer()
		p.try("t", "b")
		p.wantEnd(false, code.None)
		l.must(l.Trim("t", 0, -1))
		again := l.producer("x", p.version)
		again.write("t", "a", "b")
		again.wantEnd(true, code.None)
		l.wantFound(audit.Duplicated, 0)
	})
}

func TestAuditGoesByAnIdempotentProducersOwnOrder(t *testing.T) {
	l := newLab(t)
	l.produceNumbered(0, "a")
	l.wantProduced(l.produceNumbered(2, "c"), code.OutOfOrderSequenceNumber) // no broker has read the one before
	l.produceNumbered(1, "b")
	l.wantProduced(l.produceNumbered(2, "c"), code.None)
	l.wantFound(audit.Reordered, 0)
}

func TestAuditAllowsForUnreadBatchesAfterALostConnection(t *testing.T) {
	l := newLab(t)
	l.dropNextAnswer()
	l.produce(1, -1, "a")
	l.writeOn(l.dial(1), "c", "a", "unread", "c")
	l.wantFound(audit.Reordered, 1)
	l.wantFound(audit.Duplicated, 2)
	l.equal("acknowledged", l.Audit().Acknowledged, 3)
}

func TestAuditAllowsForAnAnswerThatALostConnectionSwallowed(t *testing.T) {
	for sameConnection, duplicated := range map[bool]int{true: 2, false: 1} {
		l := newLab(t)
		producer := l.dial(1)
		producer.send(produceRequest("t", -1, l.batchOf("a")))
		if l.dropNextAnswer(); !sameConnection {
			producer = l.dial(1)
		}
		producer.send(produceRequest("t", -1, l.batchOf("b")))
		l.produce(1, -1, "a")
		l.produce(1, -1, "b")
		l.wantFound(audit.Duplicated, duplicated)
	}
}

func TestAnEqualRecordWithOtherAcksMayBeNoRetry(t *testing.T) {
	for acks, want := range map[int16]struct{ duplicated, undecided int }{-1: {1, 0}, 1: {0, 1}} {
		l := newLab(t)
		l.fault(faults.Inject{API: "produce", DropResponse: true, Count: 1})
		l.dial(1).send(produceRequest("t", acks, l.batchOf("a")))
		l.writeOn(l.dial(1), "a")
		l.wantSure(audit.Duplicated, want.duplicated, want.undecided)
	}
}
