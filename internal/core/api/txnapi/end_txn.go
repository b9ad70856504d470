package txnapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/txn"
)

var endTxnAPI = &frontend.API{
	Key:        kmsg.EndTxn,
	Versions:   frontend.Versions(0, 5),
	Shape:      &protocol.Shape{TransactionalID: protocol.Fields{"TransactionalID"}},
	Permission: frontend.Needs(frontend.OnTransactions(frontend.OpWrite)),
	Handler:    frontend.Handle(endTxn),
}

func endTxn(p *node.Process, r *frontend.Request, req *kmsg.EndTxnRequest) {
	done := func(next txn.Producer, refusal int16) {
		r.Answer(&kmsg.EndTxnResponse{
			ErrorCode: coordinator.SpellFencing(refusal, req.Version >= 2), ProducerID: next.ID,
			ProducerEpoch: next.Epoch,
		})
	}
	if c, refusal := coordinator.OfTransaction(p, req.TransactionalID); c == nil {
		done(txn.Nobody, refusal)
	} else {
		c.End(r.TxnCaller(req.TransactionalID, req.ProducerID, req.ProducerEpoch, req.Version >= 5), req.Commit, done)
	}
}
