package core_test

import (
	"testing"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/code"
)

// endTwice ends a transaction with a retry, and has the first request arrive within the next one.
func (p *txnProducer) endTwice(commit bool) {
	p.write("t", "first")
	p.fault(faults.Inject{API: "end-txn", Hold: true, Count: 1})
	p.beginEnd(commit)
	p.wantEnd(commit, code.None)
	p.write("t", "second")
	p.wantFound(audit.MisappliedTransaction, 0)
	p.must(p.LetGo(nil))
}

func TestAuditFindsALateEndThatCommitsTheNextTransaction(t *testing.T) {
	inBothVersions(t, func(l txnLab, p *txnProducer) {
		p.endTwice(true)
		if p.version == 1 {
			l.wantCommitted("t", "first", "second")
			l.wantCause(l.wantFound(audit.MisappliedTransaction, 1)[0], "late request")
		} else {
			l.wantCommitted("t", "first")
			l.must(l.Audit().Err())
		}
	})
}

func TestAuditCountsWhatALateAbortTakesFromACommit(t *testing.T) {
	l := newTxnLab(t)
	p := l.producer("x", 1)
	p.endTwice(false)
	p.write("u", "third")
	p.wantEnd(true, code.None)
	l.wantCommitted("t")
	l.wantFound(audit.MisappliedTransaction, 1)
	l.wantFound(audit.Lost, 1)
	l.wantFound(audit.Aborted, 1)
}
