package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/txn"
)

func init() { serve(kmsg.EndTxn, 0, 5, (*process).endTxn) }

func (p *process) endTxn(r *Request, req *kmsg.EndTxnRequest) {
	done := func(next txn.Producer, refusal int16) {
		r.answer(&kmsg.EndTxnResponse{ErrorCode: spellFencing(refusal, req.Version >= 2), ProducerID: next.ID, ProducerEpoch: next.Epoch})
	}
	if c, refusal := p.txnCoordinator(req.TransactionalID); c == nil {
		done(txn.Nobody, refusal)
	} else {
		c.End(r.txnCaller(req.TransactionalID, req.ProducerID, req.ProducerEpoch, req.Version >= 5), req.Commit, done)
	}
}
