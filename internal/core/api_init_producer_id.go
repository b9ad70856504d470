package core

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/txn"
)

func init() { serve(kmsg.InitProducerID, 0, 5, (*process).initProducerID) }

// producerIDs is the ids that a broker may hand out without asking the controller.
type producerIDs struct {
	next, end int64
	spare     []int64 // the first id of the next block, if it has one
	asking    bool
}

func (p *process) initProducerID(r *Request, req *kmsg.InitProducerIDRequest) {
	done := func(given txn.Producer, refusal int16) {
		r.answer(&kmsg.InitProducerIDResponse{ErrorCode: spellFencing(refusal, req.Version >= 4), ProducerID: given.ID, ProducerEpoch: given.Epoch})
	}
	switch timeout := clock.Millis(req.TransactionTimeoutMillis); {
	case req.Version >= 3 && (req.ProducerID == -1) != (req.ProducerEpoch == -1):
		done(txn.Nobody, code.InvalidRequest)
	case req.TransactionalID == nil:
		if id, ok := p.newProducerID(); ok {
			done(txn.Producer{ID: id}, code.None)
		} else {
			done(txn.Nobody, code.CoordinatorLoadInProgress)
		}
	case *req.TransactionalID != "" && (timeout <= 0 || timeout > p.setting("transaction.max.timeout.ms").Millis()):
		done(txn.Nobody, code.InvalidTransactionTimeout)
	default:
		from := r.txnCaller(*req.TransactionalID, req.ProducerID, req.ProducerEpoch, false)
		if req.Version < 3 {
			from.Producer = txn.Nobody
		}
		if c, refusal := p.txnCoordinator(from.TransactionalID); c == nil {
			done(txn.Nobody, refusal)
		} else {
			c.Init(from, timeout, done)
		}
	}
}

// newProducerID fails while the broker waits for a block of ids.
func (p *process) newProducerID() (int64, bool) {
	ids := &p.producerIDs
	if ids.next == ids.end && len(ids.spare) > 0 {
		ids.next, ids.end, ids.spare = ids.spare[0], ids.spare[0]+controller.ProducerIDBlock, nil
	}
	if ids.end-ids.next <= controller.ProducerIDBlock/10 {
		p.prefetchProducerIDs()
	}
	if ids.next == ids.end {
		return 0, false
	}
	ids.next++
	return ids.next - 1, true
}

func (p *process) prefetchProducerIDs() {
	ids := &p.producerIDs
	if ids.asking || len(ids.spare) > 0 {
		return
	}
	ids.asking = true
	var first int64
	p.callController(
		func(c *controller.Controller) { first = c.AllocateProducerIDs() },
		func() { ids.asking, ids.spare = false, []int64{first} },
	)
}
