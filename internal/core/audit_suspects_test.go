package core_test

import (
	"testing"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/core"
)

// dialReal connects as a client with a socket, in which answers can stay unread.
func (l *lab) dialReal(broker int32) *client { return l.dialAs(broker, core.Client{Host: "192.0.2.1"}) }

// Each story stores one record twice, without proof that the second is a resend. It calls between after the first.
var suspectStories = map[string]func(l *lab, between func()){
	"after moving on": func(l *lab, between func()) {
		producer := l.dial(1)
		l.refuseNextWrite()
		producer.writeStamped("failed", 0)
		producer.writeStamped("twice", 1)
		producer.writeStamped("failed", 0)
		producer.writeStamped("fresh", 2)
		between()
		producer.writeStamped("twice", 1)
	},
	"by a retry of the suspect": func(l *lab, between func()) {
		producer := l.dial(1)
		l.refuseNextWrite()
		producer.writeStamped("failed", 0)
		producer.writeStamped("twice", 1)
		producer.writeStamped("failed", 0)
		producer.writeStamped("fresh", 2)
		between()
		l.refuseNextWrite()
		producer.writeStamped("twice", 1)
		producer.writeStamped("twice", 1)
	},
	"in a request that failed in part": func(l *lab, between func()) {
		l.topic("u")
		l.fault(faults.Inject{API: "produce", Topic: "u", Error: "NOT_ENOUGH_REPLICAS", Count: 1})
		request := produceRequest("t", 1, l.batchOf("twice"))
		request.Topics = append(request.Topics, produceRequest("u", 1, l.batchOf("other")).Topics...)
		l.dial(1).send(request)
		between()
		l.dial(1).writeStamped("twice", 1)
	},
	"after a hang-up": func(l *lab, between func()) {
		first := l.dial(1)
		l.refuseNextWrite()
		first.writeStamped("failed", 0)
		first.writeStamped("failed", 0)
		first.writeStamped("twice", 1)
		first.conn.Close()
		between()
		l.dial(1).writeStamped("twice", 1)
	},
	"before its first attempt was read": func(l *lab, between func()) {
		first, second := l.dialReal(1), l.dialReal(1)
		second.writeStamped("twice", 0)
		between()
		first.writeStamped("twice", 0)
		first.conn.Close()
		first.conn.Ended(true)
	},
}

func TestAuditIsUndecidedAboutTheLossOfASuspectedResend(t *testing.T) {
	for name, story := range suspectStories {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			story(l, func() { l.stall(2, 3) })
			l.wantSure(audit.Lost, 0, 0)
			l.wantSure(audit.Duplicated, 0, 1)
			l.failOver(1)
			l.wantSure(audit.Lost, 0, 1)
		})
	}
}

func TestAuditCountsOneLossIfASuspectAndItsLikeAreGone(t *testing.T) {
	for name, story := range suspectStories {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			l.stall(2, 3)
			story(l, func() {})
			stored := len(l.values(1))
			l.failOver(1)
			l.wantSure(audit.Lost, stored-1, 1)
		})
	}
}

// The second copy is found to be a retry only after it was kept for a resend, so the record has two accounts.
func TestAuditFindsNoLossIfTheLastOfThreeCopiesIsLeft(t *testing.T) {
	l := newLab(t)
	l.stall(2, 3)
	first, second := l.dialReal(1), l.dialReal(1)
	l.refuseNextWrite()
	first.writeStamped("failed", 0)
	first.writeStamped("a", 1)
	second.writeStamped("a", 2)
	first.conn.Close()
	first.conn.Ended(true)
	l.dropNextAnswer()
	second.writeStamped("unanswered", 3)
	l.failOver(1)
	l.dialReal(2).writeStamped("a", 2)
	l.wantSure(audit.Lost, 0, 2)
}

// Only a record's first copy can be out of order.
func TestAuditIsUndecidedAboutTheOrderOfASuspectsRetry(t *testing.T) {
	l := newLab(t)
	producer := l.dial(1)
	l.refuseNextWrite()
	producer.writeStamped("failed", 0)
	producer.writeStamped("twice", 1)
	producer.writeStamped("failed", 0)
	producer.writeStamped("fresh", 2)
	l.wantSure(audit.Reordered, 1, 0)
	l.refuseNextWrite()
	producer.writeStamped("twice", 1)
	producer.writeStamped("later", 3)
	producer.writeStamped("twice", 1)
	l.wantSure(audit.Reordered, 1, 1)
}

// The two accounts share only the copy that is lost, and each keeps one other.
func TestAuditDoubtsTheFirstAndLastOfThreeCopies(t *testing.T) {
	l := newLab(t)
	first, second := l.dialReal(1), l.dialReal(1)
	l.refuseNextWrite()
	first.writeStamped("failed", 0)
	first.writeStamped("a", 1)
	l.stall(2, 3)
	second.writeStamped("a", 2)
	first.conn.Close()
	first.conn.Ended(true)
	l.dropNextAnswer()
	second.writeStamped("unanswered", 3)
	l.failOver(1)
	l.dialReal(2).writeStamped("a", 2)
	l.equal("values", l.values(2), []string{"a", "a"})
	l.wantSure(audit.Duplicated, 0, 1)
}
