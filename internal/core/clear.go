package core

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/core/coordinator"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/registrylink"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/txn"
)

// quickRepair outlasts the old session of a broker that was killed, with the default settings.
const quickRepair = 30 * time.Second

// Clear mends the cluster, empties its topics but for those to keep, and begins the audit anew. All that a live client
// knows stays true: ids, epochs, offsets, sequence numbers, memberships and schemas.
func (c *Cluster) Clear(keep []string) error {
	if err := c.repair(); err != nil {
		return err
	}
	c.abortAbandoned()
	c.converge()
	err := c.emptyTopics(keep)
	c.seeded = 0
	c.observer.Clear()
	return err
}

// repair ends all faults, and brings back every broker and every partition.
func (c *Cluster) repair() error {
	c.restoresCancelled++
	for _, n := range c.views.nodes.All() {
		n.MendBatches() // before any broker starts, and cuts its log at one
	}
	c.Heal()
	servers := append([]int32{faults.Controller}, c.BrokerIDs()...)
	err := c.Resume(servers...)
	for _, n := range c.views.nodes.All() {
		if n.Proc != nil && n.Proc.DiskFailed {
			n.Proc.End(false, "is killed for the repair of its disk")
		}
	}
	if c.spoiltCerts {
		err = errors.Join(err, c.RotateCert(ValidCert))
	}
	if err = errors.Join(err, c.Start(servers...)); err != nil {
		return err
	}
	if c.converge() {
		return nil
	}
	for _, topic := range c.Metadata().Topics() {
		for index, state := range topic.Partitions {
			if state.Leader == metadata.NoBroker {
				_ = c.Elect(topic.Name, int32(index), metadata.NoBroker, true) // emptyTopics tells of one that has none
			}
		}
	}
	for _, n := range c.views.nodes.All() {
		if n.Proc == nil {
			return fmt.Errorf("broker %d does not start, so nothing was emptied; the trace says why", n.ID)
		}
	}
	return nil
}

// converge skips the time that it takes for all replicas to be in sync, which is none in a healthy cluster. It reports
// false if the cluster comes to rest in another state.
func (c *Cluster) converge() bool {
	c.eachLeader((*node.Replica).HurryFollowers)
	whole := func() bool {
		return !slices.ContainsFunc(c.Brokers(), func(b BrokerView) bool { return b.State != "running" || b.Fenced }) &&
			len(c.Unconverged()) == 0
	}
	if !c.SkipUntil(quickRepair, whole) {
		_ = c.SettleUnless(whole) // the caller goes by the state that it ends in
	}
	return whole()
}

func (c *Cluster) eachLeader(act func(*node.Replica)) {
	for _, n := range c.views.nodes.All() {
		for _, part := range n.Replicas.List {
			if part.Leader != nil {
				act(part)
			}
		}
	}
	c.Run()
}

// abortAbandoned ends the transactions that would hold up committed readers, and that nobody is going to end: those
// whose producer has gone, and those that hang.
func (c *Cluster) abortAbandoned() {
	c.eachLeader(func(part *node.Replica) {
		if part.Topic == metadata.TransactionsTopic && part.Coordinator != nil {
			part.Coordinator.ExpireDisconnected()
		}
	})
	coordinated := map[int64][]txn.Partition{}
	for _, s := range coordinator.AllTransactions(c.views.nodes, c.Metadata()) {
		coordinated[s.Producer.ID] = append(coordinated[s.Producer.ID], s.Partitions...)
	}
	c.eachLeader(func(part *node.Replica) {
		here := txn.Partition{Topic: part.Topic, Index: part.Key.Index}
		for _, p := range part.Log.Producers() {
			if p.TransactionStart >= 0 && !slices.Contains(coordinated[p.ID], here) {
				abort := batch.Marker{ProducerID: p.ID, Epoch: p.Epoch, CoordinatorEpoch: p.CoordinatorEpoch}
				coordinator.WriteMarker(part.Proc, abort, txn.Version1, here, func(int16) {})
			}
		}
	})
}

func (c *Cluster) emptyTopics(keep []string) error {
	empties := func(topic string) bool {
		return !metadata.IsInternal(topic) && topic != registrylink.Topic && !slices.Contains(keep, topic)
	}
	for _, n := range c.views.nodes.All() {
		for _, part := range n.Replicas.List {
			if part.Log.Flush(); part.State != nil && empties(part.Topic) {
				part.Empty()
			}
		}
	}
	c.Run()
	for _, topic := range c.Metadata().Topics() {
		for index := range int32(len(topic.Partitions)) {
			if p, _ := c.Partition(topic.Name, index); empties(topic.Name) && (p.LogEnd < 0 || p.LogStart < p.LogEnd) {
				return fmt.Errorf("%s/%d was not emptied, as too few of its replicas are left; reassign it, or use reset",
					topic.Name, index)
			}
		}
	}
	return nil
}
