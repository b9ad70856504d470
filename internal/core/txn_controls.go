package core

import (
	"errors"
	"fmt"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/txn"
)

// ExpireTransaction has the coordinator abort an open transaction as if it had timed out. It does not
// wait for followers that hold up the decision.
func (c *coordinatorControls) ExpireTransaction(id string) error {
	broker, err := c.TxnCoordinator(id)
	if err != nil {
		return err
	}
	n := c.nodes.Find(broker)
	if n == nil || n.State() != "running" {
		return fmt.Errorf("the coordinator of %q, broker %d, is not running", id, broker)
	}
	found, outcome := coordinator.OfTransaction(n.Proc, id)
	if found != nil {
		found.Expire(id, "a step timed it out", func(refusal int16) { outcome = refusal })
		c.Run()
	}
	switch outcome {
	case code.None:
		return nil
	case code.InvalidTxnState:
		s, _ := found.State(id)
		return fmt.Errorf("%q has no open transaction; its state is %s", id, s.Phase)
	}
	return fmt.Errorf("the coordinator of %q, broker %d, cannot abort it now: %s", id, broker, code.Name(outcome))
}

// ExpireTransactions is ExpireTransaction for all that are open.
func (c *coordinatorControls) ExpireTransactions() (err error) {
	all := coordinator.AllTransactions(c.nodes, c.Metadata())
	for _, id := range all.IDs() {
		if all[id].Phase == txn.Ongoing {
			err = errors.Join(err, c.ExpireTransaction(id))
		}
	}
	return err
}
