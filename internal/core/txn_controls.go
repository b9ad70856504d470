package core

import (
	"errors"
	"fmt"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/txn"
)

// ExpireTransaction has the coordinator abort an open transaction as if it had timed out. It does not
// wait for followers that hold up the decision.
func (c *Cluster) ExpireTransaction(id string) error {
	broker, err := c.TxnCoordinator(id)
	if err != nil {
		return err
	}
	n := c.node(broker)
	if n == nil || n.proc == nil || n.proc.state() != "running" {
		return fmt.Errorf("the coordinator of %q, broker %d, is not running", id, broker)
	}
	coordinator, outcome := n.proc.txnCoordinator(id)
	if coordinator != nil {
		coordinator.Expire(id, "a step timed it out", func(refusal int16) { outcome = refusal })
		c.Run()
	}
	switch outcome {
	case code.None:
		return nil
	case code.InvalidTxnState:
		s, _ := coordinator.State(id)
		return fmt.Errorf("%q has no open transaction; its state is %s", id, s.Phase)
	}
	return fmt.Errorf("the coordinator of %q, broker %d, cannot abort it now: %s", id, broker, code.Name(outcome))
}

// ExpireTransactions is ExpireTransaction for all that are open.
func (c *Cluster) ExpireTransactions() (err error) {
	all := c.allTransactions()
	for _, id := range all.IDs() {
		if all[id].Phase == txn.Ongoing {
			err = errors.Join(err, c.ExpireTransaction(id))
		}
	}
	return err
}

func (h *txnHost) expireDisconnected() {
	for _, id := range h.states().IDs() {
		if !h.transactions.Connected(id) {
			h.transactions.Expire(id, "its client has disconnected", func(int16) {})
		}
	}
}
