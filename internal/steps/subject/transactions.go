package subject

import (
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/steps/grammar"
)

const noTransaction = "Dead"

// Transaction is the subject "transaction".
var Transaction = &Subject{
	Name: "transaction", Usage: "ID", Example: "wait transaction billing-1 state=Ongoing partitions=orders/0",
	Summary: "A transactional id, which is Dead until it exists. `partitions` are those of its open or ending transaction.",
	Fields: []Field{
		{Name: "state", Kind: Text, Choices: []string{"Empty", "Ongoing", "PrepareCommit", "PrepareAbort", "CompleteCommit",
			"CompleteAbort", noTransaction}},
		{Name: "epoch"}, {Name: "partitions", Kind: Set}, {Name: "coordinator"},
	},
	Implied: &grammar.Token{Key: "state", Value: "Ongoing"},
}

// ObserveTransaction finds an id that does not exist to be Dead.
func ObserveTransaction(c *core.Cluster, id string) (Observation, error) {
	t, missing := c.Transaction(id)
	detail := ""
	if missing != nil {
		t, detail = core.TransactionView{State: noTransaction, Epoch: -1, Coordinator: metadata.NoBroker}, missing.Error()
	}
	return Observation{"state": t.State, "epoch": t.Epoch, "partitions": t.Partitions, "coordinator": t.Coordinator,
		Detail: func() any { return detail }}, nil
}
