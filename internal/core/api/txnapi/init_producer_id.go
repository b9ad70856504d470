package txnapi

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
	"github.com/ksim/ksim/internal/txn"
)

var initProducerIDAPI = &frontend.API{
	Key:        kmsg.InitProducerID,
	Versions:   frontend.Versions(0, 5),
	Shape:      &protocol.Shape{TransactionalID: protocol.Fields{"TransactionalID"}},
	Permission: frontend.Needs(frontend.Rule(mayInitProducer, frontend.TransactionalID)),
	Handler:    frontend.Handle(initProducerID),
}

func initProducerID(p *node.Process, r *frontend.Request, req *kmsg.InitProducerIDRequest) {
	done := func(given txn.Producer, refusal int16) {
		r.Answer(&kmsg.InitProducerIDResponse{
			ErrorCode: coordinator.SpellFencing(refusal, req.Version >= 4), ProducerID: given.ID,
			ProducerEpoch: given.Epoch,
		})
	}
	switch timeout := clock.Millis(req.TransactionTimeoutMillis); {
	case req.Version >= 3 && (req.ProducerID == -1) != (req.ProducerEpoch == -1):
		done(txn.Nobody, code.InvalidRequest)
	case req.TransactionalID == nil:
		if id, ok := p.NewProducerID(); ok {
			done(txn.Producer{ID: id}, code.None)
		} else {
			done(txn.Nobody, code.CoordinatorLoadInProgress)
		}
	case *req.TransactionalID != "" && (timeout <= 0 || timeout > p.Setting("transaction.max.timeout.ms").Millis()):
		done(txn.Nobody, code.InvalidTransactionTimeout)
	default:
		from := r.TxnCaller(*req.TransactionalID, req.ProducerID, req.ProducerEpoch, false)
		if req.Version < 3 {
			from.Producer = txn.Nobody
		}
		if c, refusal := coordinator.OfTransaction(p, from.TransactionalID); c == nil {
			done(txn.Nobody, refusal)
		} else {
			c.Init(from, timeout, done)
		}
	}
}

// mayInitProducer gives an id for idempotence to anyone who could write to some topic.
func mayInitProducer(g *frontend.Guard, _ protocol.Entry, _ protocol.Subject) *code.Error {
	if id := g.Request.Body.(*kmsg.InitProducerIDRequest).TransactionalID; id != nil {
		return g.Require(frontend.OpWrite, acl.TransactionalID(*id))
	}
	if g.Access.AllowsSome(frontend.OpWrite, kmsg.ACLResourceTypeTopic) {
		return nil
	}
	return g.Require(frontend.OpIdempotentWrite, acl.Cluster)
}
