package observe

import (
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/remedy"
	"github.com/ksim/ksim/isr"
)

// Crashed tells that a broker is killed, or that its disk fails or is full.
func (o *Observer) Crashed(n *node.Node) { o.Ledger.Failures.Add(n.ID, remedy.Crashed) }

// LostPower comes before a broker loses what it had not flushed.
func (o *Observer) LostPower(n *node.Node) { o.Ledger.Failures.Add(n.ID, remedy.LostPower) }

// LostUnflushed tells what that has cost one replica, whose log had ended at end.
func (*Observer) LostUnflushed(part *node.Replica, lost []*batch.Batch, end int64) {
	r := observed(part)
	r.damaged = r.damaged || part.Log.End() < end
	r.lost(lost, ledger.PowerLoss)
}

func (r *observedReplica) Corrupted() {
	r.Ledger.Partition(inLedger(r.part.Key), r.part.Topic).Corrupted()
	r.traceDamage()
}

// Recovered counts as the loss of a disk, since no flush would have saved the records.
func (r *observedReplica) Recovered(lost []*batch.Batch) {
	r.Ledger.Failures.Add(r.broker, remedy.LostDisk)
	r.damaged = true
	r.lost(lost, ledger.Recovery)
}

// LostDisk tells of the replicas that a broker had. retired says that the broker goes too.
func (o *Observer) LostDisk(n *node.Node, lost []*node.Replica, retired bool) {
	o.Ledger.Failures.Add(n.ID, remedy.LostDisk)
	o.eras.wiped = append(isr.Without(o.eras.wiped, n.ID), n.ID)
	why := ledger.Wipe
	if retired {
		why = ledger.Retirement
	}
	for _, part := range lost {
		observed(part).lost(part.Log.Batches(), why)
		part.Observer.Deleted()
	}
}

// BrokerRemoved follows the retirement of a broker.
func (o *Observer) BrokerRemoved(id int32) { delete(o.outages.impaired, id) }
