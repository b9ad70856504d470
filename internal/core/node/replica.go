package node

import (
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/replication"
)

// Replica is one broker's replica of a partition.
//
// Invariants:
//   - Only key, topic, log and observer are on the disk. The rest belongs to the running process, and is zero until
//     that has its metadata.
//   - It never both leads and follows, and has a coordinator only while it leads.
//   - activateSlots comes before any change to a leader that an idle follower would notice.
type Replica struct {
	Key      Key
	Topic    string
	Log      *replication.Log
	Observer ReplicaObserver

	Proc        *Process
	State       *metadata.Partition // as this broker knows it; nil once the replica is deleted
	waiters     []*Waiter
	overWaiters int // among them

	Leader      *replication.Leader // nil unless this broker believes that it leads
	slots       []*slot             // of the followers that fetch from here
	Coordinator Coordinator
	underMin    bool     // as the observer was last told
	lock        *logLock // nil until its disk is slow

	// These say whether it is in the lists of isrWatch and upkeep.
	lagging, unsaved, awaitingUpkeep, unsavedStart bool
	dueAt                                          clock.Time

	following  *slot
	backingOff bool
	failedIn   *metadata.Partition // see failed
	refusedAt  int64               // one above the offset of the last damaged batch that it was sent
}

// Coordinator lives on a partition of an internal topic while its broker leads that partition.
type Coordinator interface {
	Resign()
	TopicDeleted(name string, id metadata.TopicID)
	FaultsChanged()
	// ExpireDisconnected times out what it keeps for clients that have no open connection.
	ExpireDisconnected()
}

// unload keeps only what is on the disk.
func (part *Replica) unload() {
	loaded := part.Proc != nil
	*part = Replica{Key: part.Key, Topic: part.Topic, Log: part.Log, Observer: part.Observer}
	if loaded {
		part.Observer.Unloaded()
	}
}

func (part *Replica) reconfigure(settings *config.Topic) {
	part.Log.Config, part.dueAt = settings, clock.Never // its ticker may have changed
	part.scheduleUpkeep()
	if part.Leader != nil {
		part.Leader.Reconfigure()
		part.raiseHighWatermark()
	}
}

// takeRole makes the replica lead, follow or do nothing, as its state now says.
func (part *Replica) takeRole() {
	p, led := part.Proc, part.Leader != nil
	part.activateSlots()
	part.Observer.RoleChanging()
	if part.State != nil && part.State.Leader == p.ID && !p.DiskFailed {
		part.lead()
	} else {
		part.resign()
		part.follow()
	}
	part.Observer.Changed()
	part.wakeFollowers()
	part.notifyAllBut(led && part.Leader != nil)
}

func (part *Replica) lead() {
	p := part.Proc
	part.unfollow()
	elected := part.Leader == nil
	if elected {
		part.Leader = replication.NewLeader(p.ID, part.Log, p.Tuning.MaxLag, p.isrWatch.mayJoin)
	}
	part.Leader.Update(part.State, p.Queue.Now())
	part.watchLag()
	part.raiseHighWatermark()
	if elected {
		part.Coordinator = p.set.NewCoordinator(part)
	}
}

func (part *Replica) resign() {
	part.Leader = nil
	if c := part.Coordinator; c != nil {
		part.Coordinator = nil
		c.Resign()
	}
}

// AppendFromClient stores a prepared batch on the leader.
func (part *Replica) AppendFromClient(b *batch.Batch) (replication.Written, *code.Error) {
	if !part.Proc.tryWrite() {
		return replication.Written{}, &code.Error{Code: code.KafkaStorageError}
	}
	part.activateSlots()
	written, err := part.Leader.AppendFromClient(b, part.Proc.Queue.Now())
	if err == nil && !written.Duplicate {
		part.Proc.Env.NoteChange()
		part.appended(b)
	} else if err == nil {
		part.raiseHighWatermark() // as in Kafka; it may have waited for a follower that has since fallen behind
	}
	return written, err
}

// AppendOwn stores a batch that the broker made itself, on the leader, and reports whether the disk took it. A slow
// disk stores it at once too, and holds up those who call AfterAppends.
func (part *Replica) AppendOwn(b *batch.Batch) bool {
	if !part.Proc.tryWrite() {
		return false
	}
	if part.IsSlow() {
		part.TakeTurn(func() bool { return true }, func() {})
	}
	part.Append(b)
	return true
}

// Append stores a batch on the leader, whatever the state of its disk.
func (part *Replica) Append(b *batch.Batch) replication.Written {
	part.activateSlots()
	if !part.isFutile(b, part.Log.HighWatermark()) {
		part.Proc.Env.NoteChange()
	}
	written := part.Leader.Append(b, part.Proc.Queue.Now())
	part.appended(b)
	return written
}

// isFutile reports whether the log's next batch is a coordinator's, behind some that are not committed. A coordinator
// tries again for as long as the ISR cannot shrink, which without a controller is for ever. That is a cluster at rest.
func (part *Replica) isFutile(b *batch.Batch, highWatermark int64) bool {
	return highWatermark < part.Log.End() && (b.IsControl() || metadata.IsInternal(part.Topic))
}

func (part *Replica) appended(b *batch.Batch) {
	env := part.Proc.Env
	part.Observer.Appended(b)
	part.scheduleUpkeep()
	for i := range part.Leader.Followers {
		if stall := StallOf(&env.Faults, part.Leader.Followers[i].ID, part.Topic); stall != nil {
			stall.Hit()
		}
	}
	part.watchLag()
	part.raiseHighWatermark()
	for _, s := range part.slots {
		s.stream.poke()
	}
}

func (part *Replica) raiseHighWatermark() {
	if under := part.Leader.UnderMin(); under != part.underMin {
		part.underMin = under
		part.Observer.CrossedMinISR()
	}
	if part.Leader.RaiseHighWatermark(part.Proc.Queue.Now()) {
		part.activateSlots() // followers learn of it when their fetch ends; it does not end one
		part.highWatermarkMoved()
	}
}

func (part *Replica) highWatermarkMoved() {
	if u := &part.Proc.upkeep; !part.unsaved {
		part.unsaved, u.unsaved = true, append(u.unsaved, part)
		u.checkpoint.Wake()
	}
	part.scheduleUpkeep()
	part.notify()
}
