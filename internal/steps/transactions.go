package steps

import (
	"strings"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/steps/grammar"
)

const (
	transactionWord = "a transactional id"
	noTransaction   = "Dead"
)

func init() {
	roles["txn-coordinator"] = role{"txn-coordinator:ID", parseTxnCoordinator}
	define(Definition{
		Verb: "expire-txn", Group: Groups, Usage: "ID|all", Example: "expire-txn all",
		Summary: "Times out the open transaction of a transactional id, or every open one. Its coordinator aborts it and fences its producer.",
		Parse:   parseExpireTxn,
	})
	defineSubject(Subject{
		Name: "transaction", Usage: "ID", Example: "wait transaction billing-1 state=Ongoing partitions=orders/0",
		Summary: "A transactional id, which is Dead until it exists. `partitions` are those of its open or ending transaction.",
		Fields: []Field{
			{Name: "state", Kind: Text, Choices: []string{"Empty", "Ongoing", "PrepareCommit", "PrepareAbort", "CompleteCommit", "CompleteAbort", noTransaction}},
			{Name: "epoch"}, {Name: "partitions", Kind: Set}, {Name: "coordinator"},
		},
		Implied: &grammar.Token{Key: "state", Value: "Ongoing"},
		Parse:   parseTransactionProbe,
	})
}

func parseTxnCoordinator(a *Args, id string) Selector {
	if id == "" {
		a.Failf("a transactional id must follow txn-coordinator:")
	}
	return func(_ *Context, c *core.Cluster) ([]int32, error) {
		broker, err := c.TxnCoordinator(id)
		return []int32{broker}, err
	}
}

func parseExpireTxn(a *Args) Action {
	id, named := a.Lookup("id") // the way to name one that is called "all"
	if !named {
		id = a.Word(transactionWord + " or all")
	}
	return direct(func(_ *Context, c *core.Cluster) error {
		if !named && strings.EqualFold(id, "all") {
			return c.ExpireTransactions()
		}
		return c.ExpireTransaction(id)
	})
}

func parseTransactionProbe(a *Args) Probe {
	id := a.Word(transactionWord)
	return func(_ *Context, c *core.Cluster) (Observation, error) {
		t, missing := c.Transaction(id)
		detail := ""
		if missing != nil {
			t, detail = core.TransactionView{State: noTransaction, Epoch: -1, Coordinator: metadata.NoBroker}, missing.Error()
		}
		return Observation{"state": t.State, "epoch": t.Epoch, "partitions": t.Partitions, "coordinator": t.Coordinator, detailField: func() any { return detail }}, nil
	}
}
