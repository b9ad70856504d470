package steps

import (
	"strings"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/subject"
)

const transactionWord = "a transactional id"

func init() {
	roles["txn-coordinator"] = role{"txn-coordinator:ID", parseTxnCoordinator}
	define(Definition{
		Verb: "expire-txn", Group: Groups, Usage: "ID|all", Example: "expire-txn all",
		Summary: "Times out the open transaction of a transactional id, or every open one. Its coordinator aborts it and fences its producer.",
		Parse:   parseExpireTxn,
	})
	defineSubject(subject.Transaction, parseTransactionProbe)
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
	return func(_ *Context, c *core.Cluster) (subject.Observation, error) {
		return subject.ObserveTransaction(c, id)
	}
}
