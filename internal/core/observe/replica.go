package observe

import (
	"sort"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
)

// observedReplica is what the observer keeps about one replica.
type observedReplica struct {
	*Observer
	broker int32
	part   *node.Replica
	traced trace.ReplicaID
	opened *ledger.Partition // see account
	// damaged says that a power loss or a recovery has ever cut its log back.
	damaged bool
	watched watched
}

// ReplicaCreated begins to watch one.
func (o *Observer) ReplicaCreated(broker int32, part *node.Replica) node.ReplicaObserver {
	return &observedReplica{Observer: o, broker: broker, part: part}
}

func observed(part *node.Replica) *observedReplica { return part.Observer.(*observedReplica) }

func inLedger(key node.Key) ledger.Key { return ledger.Key{TopicID: key.TopicID, Index: key.Index} }

// account returns the ledger's account of the partition, while the broker runs.
func (r *observedReplica) account() *ledger.Partition {
	if r.opened == nil {
		r.opened = r.Ledger.Partition(inLedger(r.part.Key), r.part.Topic)
	}
	return r.opened
}

func (r *observedReplica) RoleChanging() {
	part := r.part
	if r.Ledger.AnyOutage() || r.outages.anyTrouble() {
		r.outages.suspect(part.Key)
	}
	if part.State == nil && part.Proc.Image.TopicByID(part.Key.TopicID) != nil {
		r.auditRemoval(part.Log.Batches(), ledger.Reassignment)
	}
}

func (r *observedReplica) Appended(b *batch.Batch) {
	if id := r.part.Key.TopicID; r.opened == nil && r.controller.Image().TopicByID(id) == nil {
		// A stale leader writes to a deleted topic, of which the ledger had no account to close.
		r.account()
		r.Ledger.TopicDeleted(id)
	}
	r.account().Appended(r.part.Log, b)
	r.traceMarker(b)
}

func (r *observedReplica) Truncated(batches []*batch.Batch) { r.lost(batches, ledger.Truncation) }
func (r *observedReplica) StartMoved()                      { r.account().NoteStart(r.part.Log) }
func (r *observedReplica) CrossedMinISR()                   { r.outages.suspect(r.part.Key) }

func (r *observedReplica) Unloaded() {
	r.opened = nil
	r.Changed()
}

func (r *observedReplica) Deleted() {
	r.tellStore()
	if r.traced != 0 {
		r.Trace.SetMarks(r.now(), r.traced, trace.Marks{Gone: true})
		r.traced = 0
	}
}

// lost records that the replica no longer has these batches.
func (r *observedReplica) lost(batches []*batch.Batch, why ledger.Removal) {
	part := r.part
	r.auditRemoval(batches, why)
	if len(batches) > 0 {
		r.Record(trace.Event{
			Kind: trace.Truncation, Broker: r.broker, Topic: part.Topic, Partition: part.Key.Index,
			Offset: batches[0].Base, End: batches[len(batches)-1].Last + 1, Note: string(why),
		})
	}
	if !r.Trace.EventsOnly && !metadata.IsInternal(part.Topic) {
		r.Trace.KeepRemoved(r.name(), batches)
	}
	r.Changed()
}

func (r *observedReplica) auditRemoval(batches []*batch.Batch, why ledger.Removal) {
	if account := r.Ledger.Find(inLedger(r.part.Key)); account != nil {
		account.NoteStart(r.part.Log)
		account.Removed(r.broker, r.part.Log, batches, why)
	}
}

func (r *observedReplica) name() trace.ReplicaName {
	key := r.part.Key
	return trace.ReplicaName{
		Partition: trace.Partition{Topic: r.part.Topic, Index: key.Index}, TopicID: key.TopicID, Broker: r.broker,
	}
}

// Changed records what has changed about a replica. It must run between a truncation and the next append.
func (r *observedReplica) Changed() {
	r.tellStore()
	history, part, log := &r.Trace, r.part, r.part.Log
	if history.EventsOnly {
		return
	}
	m := trace.Marks{Start: log.Start(), HighWatermark: log.HighWatermark(), End: log.End(), Leads: part.Leader != nil}
	if r.traced == 0 {
		if m == (trace.Marks{}) {
			return
		}
		r.traced = history.AddReplica(r.name())
	}
	before, now := history.Marks(r.traced), r.now()
	if m.Epoch = before.Epoch; m.End > before.End {
		// One fetch can bring several epochs, and a change holds one.
		fresh := log.From(before.End)
		for i := 0; i < len(fresh); i = nextEpoch(fresh, i) {
			b := fresh[i]
			if epoch := b.LeaderEpoch(); epoch != m.Epoch {
				if i > 0 {
					history.SetMarks(now, r.traced, trace.Marks{
						Start: min(m.Start, b.Base), HighWatermark: min(m.HighWatermark, b.Base), End: b.Base,
						Epoch: m.Epoch,
					})
				}
				m.Epoch = epoch
			}
		}
	}
	history.SetMarks(now, r.traced, m)
	if h := coordinator.Groups.On(part); h != nil && h.Machine != nil {
		h.Machine.CatchUp() // or a commit would be traced only when someone next asks for it
	}
}

// nextEpoch returns the position of the first batch after i that has another epoch. A restored log is too long to walk.
func nextEpoch(batches []*batch.Batch, i int) int {
	epoch, rest := batches[i].LeaderEpoch(), batches[i+1:]
	return i + 1 + sort.Search(len(rest), func(j int) bool { return rest[j].LeaderEpoch() != epoch })
}
