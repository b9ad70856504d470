package node

import "github.com/ksim/ksim/internal/controller"

// producerIDs is the ids that a broker may hand out without asking the controller.
type producerIDs struct {
	proc      *Process
	next, end int64
	spare     []int64 // the first id of the next block, if it has one
	asking    bool
}

// NewProducerID fails while the broker waits for a block of ids.
func (p *Process) NewProducerID() (int64, bool) {
	ids := &p.producerIDs
	if ids.next == ids.end && len(ids.spare) > 0 {
		ids.next, ids.end, ids.spare = ids.spare[0], ids.spare[0]+controller.ProducerIDBlock, nil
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
	if ids.asking || len(ids.spare) > 0 {
		return
	}
	ids.asking = true
	var first int64
	ids.proc.Controller.Call(
		func(c *controller.Controller) { first = c.AllocateProducerIDs() },
		func() { ids.asking, ids.spare = false, []int64{first} },
	)
}
