package node

import "github.com/ksim/ksim/internal/controller"

// producerIDs is the ids that a broker may hand out without asking the controller.
type producerIDs struct {
	proc      *Process
	next, end int64
	// spare is the first id of the next block, if hasSpare says that it has arrived.
	spare            int64
	asking, hasSpare bool
}

// NewProducerID fails while the broker waits for a block of ids.
func (p *Process) NewProducerID() (int64, bool) {
	ids := &p.producerIDs
	if ids.next == ids.end && ids.hasSpare {
		ids.next, ids.end, ids.hasSpare = ids.spare, ids.spare+controller.ProducerIDBlock, false
	}
	if ids.end-ids.next <= controller.ProducerIDBlock/10 {
		ids.prefetch()
	}
	if ids.next == ids.end {
		return 0, false
	}
	ids.next++
	return ids.next - 1, true
}

func (ids *producerIDs) prefetch() {
	if ids.asking || ids.hasSpare {
		return
	}
	ids.asking = true
	var first int64
	ids.proc.Controller.Call(
		func(c *controller.Controller) { first = c.AllocateProducerIDs() },
		func() { ids.asking, ids.spare, ids.hasSpare = false, first, true },
	)
}
