package core_test

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

func (m *groupMember) wantStable(want int16) {
	m.t.Helper()
	m.wantCode(answerTo[*kmsg.OffsetFetchResponse](m.lab, m.fetchOffset("t", true)).Topics[0].Partitions[0].ErrorCode, want)
}

func TestOffsetsArePendingUntilTheirMarker(t *testing.T) {
	inBothVersions(t, func(l txnLab, p *txnProducer) {
		m := l.newMember()
		p.commitOffset(5)
		m.wantOffset("t", -1)
		m.wantStable(code.UnstableOffsetCommit)
		p.wantEnd(true, code.None)
		m.wantOffset("t", 5)

		p.commitOffset(9)
		p.wantEnd(false, code.None)
		m.wantOffset("t", 5)
		m.wantStable(code.None)
	})
}

func TestPendingOffsetsSurviveAMoveOfTheGroupsCoordinator(t *testing.T) {
	inBothVersions(t, func(l txnLab, p *txnProducer) {
		p.commitOffset(3)
		p.wantEnd(false, code.None)
		p.commitOffset(5)
		l.must(l.Elect(metadata.OffsetsTopic, 0, 3, false))
		m := l.newMember()
		m.broker = 3
		m.wantOffset("t", -1)
		m.wantStable(code.UnstableOffsetCommit)
		p.wantEnd(true, code.None)
		m.wantOffset("t", 5)
	})
}

func TestLaterCommitWinsWhicheverEndsFirst(t *testing.T) {
	l := newTxnLab(t)
	m, first, second := l.newMember(), l.producer("first", 2), l.producer("second", 2)
	first.commitOffset(1)
	l.wantOutcome(m.commit(2), code.None)
	m.wantStable(code.UnstableOffsetCommit)
	first.wantEnd(true, code.None)
	m.wantOffset("t", 2)

	first.commitOffset(3)
	second.commitOffset(4)
	second.wantEnd(true, code.None)
	first.wantEnd(true, code.None)
	m.wantOffset("t", 4)
}

func TestTransactionalCommitChecksOnlyAMemberThatItNames(t *testing.T) {
	l := newTxnLab(t)
	p, m := l.producer("x", 2), l.newMember()
	as := func(member string, generation int32) *kmsg.TxnOffsetCommitRequest {
		req := p.offsetRequest(1)
		req.MemberID, req.Generation = member, generation
		return req
	}
	p.wantOffsetCommit(as("stranger", 1), code.IllegalGeneration)
	byID := as("stranger", 1)
	byID.Version = 6
	p.wantOffsetCommit(byID, code.UnknownTopicID)
	byID.Topics[0].TopicID = l.Metadata().Topic("t").ID
	p.wantOffsetCommit(byID, code.GroupIDNotFound)

	l.gather(m)
	p.wantOffsetCommit(as(m.id, m.generation), code.None)
	p.wantOffsetCommit(as("", -1), code.None)
	p.wantOffsetCommit(as(m.id, m.generation+1), code.IllegalGeneration)
	p.wantOffsetCommit(as("stranger", m.generation), code.UnknownMemberID)
}

func TestOffsetsMustBeAddedInVersion1(t *testing.T) {
	p := newTxnLab(t).producer("x", 1)
	p.wantOffsetCommit(p.offsetRequest(1), code.TransactionAbortable)
}

func TestPendingOffsetKeepsItsGroupUnlessThatIsDeleted(t *testing.T) {
	l := newTxnLab(t, "offsets.retention.minutes=1")
	p, m := l.producer("x", 2), l.newMember()
	p.who.Simulated = false
	l.wantOutcome(m.commit(1), code.None)
	p.commitOffset(2)
	l.skip(time.Hour)
	m.wantOffset("t", 1)

	l.wantOutcome(m.send(&kmsg.DeleteGroupsRequest{Groups: []string{"g"}}), code.None)
	p.wantEnd(true, code.None)
	m.wantOffset("t", -1)
}

func TestAuditJudgesOffsetsOnlyOfCommittedTransactions(t *testing.T) {
	l := newTxnLab(t)
	p := l.producer("x", 2)
	l.commit("never fetched")
	p.commitOffset(1)
	p.wantEnd(false, code.None)
	l.wantFound(audit.Skipped, 0)
	p.commitOffset(1)
	p.wantEnd(true, code.None)
	l.wantFound(audit.Skipped, 1)
}
