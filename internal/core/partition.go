package core

import (
	"slices"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
	"github.com/ksim/ksim/replication"
)

// partition is one broker's replica of a partition.
type partition struct {
	key    partitionKey
	topic  string
	log    *replication.Log
	traced trace.ReplicaID // see traceLog
	// damaged says that a power loss has ever cut its log back.
	damaged bool

	// The rest belongs to the running process, and is zero until that has its metadata.
	proc        *process
	state       *metadata.Partition // as this broker knows it; nil once the replica is deleted
	waiters     []*waiter
	overWaiters int // among them

	leader          *replication.Leader // nil unless this broker believes that it leads
	slots           []*slot             // of the followers that fetch from here
	coordinator     coordinator
	uneven, unsaved bool // whether it is in the process's lists of those names

	tended, unsavedStart bool // likewise, see upkeep
	dueAt                clock.Time

	opened   *ledger.Partition // see account
	underMin bool              // as the audit last saw it

	following  *slot
	backingOff bool
	failedIn   *metadata.Partition // see failed
}

// coordinator lives on a partition of an internal topic while its broker leads that partition.
type coordinator interface {
	resign()
	topicDeleted(name string, id metadata.TopicID)
}

// newCoordinator holds, by internal topic, how to start its coordinator.
var newCoordinator = map[string]func(*partition) coordinator{}

// release keeps only what is on the disk.
func (part *partition) release() {
	p := part.proc
	*part = partition{key: part.key, topic: part.topic, log: part.log, traced: part.traced, damaged: part.damaged}
	if p != nil {
		p.traceLog(part)
	}
}

func (part *partition) reconfigure(settings *config.Topic) {
	part.log.Config, part.dueAt = settings, clock.Never // its keeper may have changed
	part.tend()
	if part.leader != nil {
		part.leader.Reconfigure()
		part.raiseHighWatermark()
	}
}

// takeRole makes the replica lead, follow or do nothing, as its state now says.
func (part *partition) takeRole() {
	p, led := part.proc, part.leader != nil
	part.activateSlots()
	part.auditRole()
	if part.state != nil && part.state.Leader == p.id && !p.diskFailed {
		part.lead()
	} else {
		part.resign()
		part.follow()
	}
	p.traceLog(part)
	part.rouseFollowers()
	part.notifyAllBut(led && part.leader != nil)
}

func (part *partition) lead() {
	p := part.proc
	part.unfollow()
	elected := part.leader == nil
	if elected {
		part.leader = replication.NewLeader(p.id, part.log, p.tuning.MaxLag, p.mayJoin)
	}
	part.leader.Update(part.state, p.queue.Now())
	part.watchLag()
	part.raiseHighWatermark()
	if start := newCoordinator[part.topic]; elected && start != nil {
		part.coordinator = start(part)
	}
}

func (part *partition) resign() {
	part.leader = nil
	if c := part.coordinator; c != nil {
		part.coordinator = nil
		c.resign()
	}
}

// appendFromClient stores a prepared batch on the leader.
func (part *partition) appendFromClient(b *batch.Batch) (replication.Written, *code.Error) {
	part.activateSlots()
	written, err := part.leader.AppendFromClient(b, part.proc.queue.Now())
	if err == nil && !written.Duplicate {
		part.appended(b)
	}
	return written, err
}

// append stores a batch that the broker made itself, on the leader.
func (part *partition) append(b *batch.Batch) replication.Written {
	part.activateSlots()
	written := part.leader.Append(b, part.proc.queue.Now())
	part.appended(b)
	return written
}

func (part *partition) appended(b *batch.Batch) {
	c := part.proc.cluster
	if part.opened == nil && c.controller.Image().TopicByID(part.key.topicID) == nil {
		// A stale leader writes to a deleted topic, of which the ledger had no account to close.
		part.account()
		c.ledger.TopicDeleted(part.key.topicID)
	}
	part.account().Appended(part.log, b)
	c.lastChange = c.Now()
	part.tend()
	for i := range part.leader.Followers {
		if stall := c.stallOf(part.leader.Followers[i].ID, part.topic); stall != nil {
			stall.hits++
		}
	}
	part.watchLag()
	part.raiseHighWatermark()
	for _, s := range part.slots {
		s.stream.poke()
	}
}

func (part *partition) raiseHighWatermark() {
	if under := part.leader.UnderMin(); under != part.underMin {
		part.underMin = under
		part.proc.cluster.suspectOutage(part.key)
	}
	if part.leader.RaiseHighWatermark(part.proc.queue.Now()) {
		part.activateSlots() // followers learn of it when their fetch ends; it does not end one
		part.highWatermarkMoved()
	}
}

func (part *partition) highWatermarkMoved() {
	if p := part.proc; !part.unsaved {
		part.unsaved, p.unsaved = true, append(p.unsaved, part)
		p.checkpoint.Wake()
	}
	part.tend()
	part.notify()
}

func (p *process) saveHighWatermarks() (again bool) {
	for _, part := range p.unsaved {
		if part.unsaved = false; !p.diskFailed {
			part.log.SaveHighWatermark()
		}
	}
	p.unsaved = slices.Delete(p.unsaved, 0, len(p.unsaved))
	return false
}

const lostToLeader = ledger.Truncation

// lose records that a replica no longer has these batches.
func (n *node) lose(part *partition, batches []*batch.Batch, why ledger.Removal) {
	n.auditRemoval(part, batches, why)
	defer n.traceLoss(part, batches) // after the event that explains it
	if len(batches) == 0 {
		return
	}
	c := n.cluster
	c.lastChange = c.Now()
	c.Record(trace.Event{Kind: trace.Truncation, Broker: n.id, Topic: part.topic, Partition: part.key.index, Offset: batches[0].Base, End: batches[len(batches)-1].Last + 1, Note: string(why)})
}
