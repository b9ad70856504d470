package workload

import (
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/simclient"
)

// transaction is a produce step that is one transaction, of a producer of its own.
type transaction struct {
	*production
	// open says that it has an epoch, and has not asked for the transaction's end.
	open, stopped bool
}

func (p *production) inTransaction(settings simclient.ProducerSettings) *transaction {
	t := &transaction{production: p}
	p.producer, p.onAnswered = simclient.NewProducer(p.all.cluster, settings), t.conclude
	p.headers = append(p.headers, p.all.Intents.Begin())
	p.producer.InitTransactions(func(refusal int16) {
		if t.open = refusal == code.None; t.open {
			p.emit()
		} else {
			t.finish(refusal)
		}
		if t.stopped {
			t.End(false)
		}
	})
	return t
}

// conclude ends the transaction, once no answer is missing.
func (t *transaction) conclude() {
	if !t.open {
		return
	}
	t.open = false
	commit := !t.Abort && t.Failed == 0
	if commit {
		t.all.Intents.Commit(t.headers[0])
	}
	t.producer.EndTransaction(commit, func(refusal int16) {
		switch {
		case refusal != code.None:
		case commit:
			t.Commits++
		default:
			t.Aborts++
		}
		t.finish(refusal)
	})
}

func (t *transaction) finish(refusal int16) {
	if t.Done = true; refusal != code.None {
		t.Error = code.Name(refusal)
	}
	t.all.cluster.Queue().After(nil, 0, t.producer.Close) // not from within its own callback
}

func (t *transaction) End(crash bool) {
	t.stopped = true
	t.timer.Stop()
	if crash {
		t.open, t.Done = false, true
		t.producer.Close()
	}
	t.review()
}

func (t *transaction) String() string {
	switch text := t.production.String(); {
	case t.Commits > 0:
		return text + "; committed"
	case t.Aborts > 0:
		return text + "; aborted"
	case t.Error == code.Name(code.None):
		return text + "; the transaction was left as it was"
	default:
		return text + "; the transaction failed with " + t.Error
	}
}
