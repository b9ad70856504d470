package core

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/ledger"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/trace"
)

// eachNode checks all the ids, and then acts on the brokers at one instant.
func (c *Cluster) eachNode(ids []int32, act func(*node)) error {
	if err := c.CheckBrokers(ids...); err != nil {
		return err
	}
	for _, id := range ids {
		if n := c.node(id); n != nil {
			act(n)
		}
	}
	c.Run()
	return nil
}

// eachProcess passes over the brokers that are down.
func (c *Cluster) eachProcess(ids []int32, act func(*process)) error {
	return c.eachNode(ids, func(n *node) {
		if n.proc != nil {
			act(n.proc)
		}
	})
}

// Start starts the brokers that are down. Each rejoins once the controller lets it.
func (c *Cluster) Start(ids ...int32) error {
	return c.eachNode(ids, func(n *node) {
		if n.proc == nil {
			n.record("starts")
			n.start()
		}
	})
}

// Stop shuts brokers down one after another. That takes no time unless a fault holds up the
// handover, in which case the time until the broker exits is skipped.
func (c *Cluster) Stop(ids ...int32) error { return c.eachProcess(ids, c.stop) }

func (c *Cluster) stop(p *process) {
	if p.scope.Paused() {
		p.resume()
		c.Run()
	}
	if !p.scope.Ended() {
		p.stop()
		c.SkipUntil(shutdownTimeout, p.scope.Ended)
	}
}

// Kill ends the brokers' processes. Their page caches survive.
func (c *Cluster) Kill(ids ...int32) error {
	return c.eachProcess(ids, func(p *process) {
		c.ledger.Failed(p.id, ledger.Crashed)
		p.end(false, "is killed")
	})
}

// PowerLoss ends the brokers, which lose what they had not flushed.
func (c *Cluster) PowerLoss(ids ...int32) error {
	return c.eachNode(ids, func(n *node) {
		c.ledger.Failed(n.id, ledger.LostPower)
		if n.proc != nil {
			n.proc.end(false, "loses power")
		}
		warned := false
		for _, part := range n.replicas.list {
			end := part.log.End()
			lost := part.log.LosePower(c.Now())
			part.damaged = part.damaged || part.log.End() < end
			n.lose(part, lost, ledger.PowerLoss)
			if !warned && len(lost) > 0 && part.log.Config.IgnoresFlushInterval() {
				warned = true
				c.Notice(n.id, "has ignored the flush.ms of %s, as Kafka does unless log.flush.scheduler.interval.ms is set", part.topic)
			}
		}
	})
}

// Wipe kills the brokers and empties their disks.
func (c *Cluster) Wipe(ids ...int32) error {
	return c.eachNode(ids, func(n *node) {
		if n.proc != nil {
			n.proc.end(false, "is killed")
		}
		n.wipe(ledger.Wipe)
	})
}

func (n *node) wipe(why ledger.Removal) {
	n.cluster.ledger.Failed(n.id, ledger.LostDisk)
	lost := n.replicas.list
	n.replicas, n.cleanEpoch, n.wiped = replicaSet{}, -1, true
	for _, part := range lost {
		n.lose(part, part.log.Batches(), why)
		n.traceGone(part)
	}
}

// Pause freezes the brokers' processes. Connections stay open, and what arrives waits.
func (c *Cluster) Pause(ids ...int32) error {
	return c.eachProcess(ids, func(p *process) {
		if !p.scope.Paused() {
			p.pause()
		}
	})
}

// Resume undoes Pause.
func (c *Cluster) Resume(ids ...int32) error {
	return c.eachProcess(ids, func(p *process) {
		if p.scope.Paused() {
			p.resume()
		}
	})
}

// FailDisk takes the brokers' replicas offline until they restart.
func (c *Cluster) FailDisk(ids ...int32) error {
	return c.eachProcess(ids, func(p *process) {
		p.post(func() {
			if !p.diskFailed {
				c.ledger.Failed(p.id, ledger.Crashed)
				p.failDisk()
			}
		})
	})
}

// RestoreAfter undoes, after some cluster time, what was just done to brokers: one that is still
// paused resumes, one that is still down starts, and one whose disk has failed restarts.
func (c *Cluster) RestoreAfter(d time.Duration, ids ...int32) {
	for _, id := range ids {
		n := c.node(id)
		incarnation := n.incarnations
		c.queue.After(nil, d, func() {
			switch p := n.proc; {
			case c.node(id) != n || n.incarnations != incarnation:
			case p != nil && p.scope.Paused():
				p.resume()
			case p != nil && p.diskFailed:
				p.end(false, "is killed for the repair of its disk")
				fallthrough
			case p == nil:
				n.record("starts")
				n.start()
			}
		})
	}
}

// Flush writes the brokers' page caches to disk.
func (c *Cluster) Flush(ids ...int32) error {
	return c.eachNode(ids, func(n *node) {
		for _, part := range n.replicas.list {
			part.log.Flush()
		}
	})
}

// Disconnect closes the brokers' connections with clients.
func (c *Cluster) Disconnect(ids ...int32) error {
	return c.eachProcess(ids, (*process).disconnectAll)
}

// Readdress moves brokers to new ports while they run. Connections to the old ones close.
func (c *Cluster) Readdress(ids ...int32) error {
	var failures []error
	err := c.eachNode(ids, func(n *node) {
		endpoints, err := c.options.Network.Allocate(n.id)
		if err != nil {
			failures = append(failures, err)
			return
		}
		n.endpoints = endpoints
		c.options.Network.Listen(n.id, c.serving(n.id) != nil)
		if p := n.proc; p != nil {
			p.disconnectAll()
			c.controller.Readdress(n.id, endpoints)
		}
	})
	return errors.Join(append(failures, err)...)
}

// AddBroker starts a new, empty broker, and returns its id.
func (c *Cluster) AddBroker() (int32, error) {
	n, err := c.addNode()
	if err != nil {
		return metadata.NoBroker, err
	}
	c.Run()
	return n.id, nil
}

// RemoveBroker stops brokers for good and unregisters them. Replicas that were not reassigned first
// are gone, and their partitions stay under-replicated.
func (c *Cluster) RemoveBroker(ids ...int32) error {
	if !slices.ContainsFunc(c.nodes, func(n *node) bool { return !slices.Contains(ids, n.id) }) {
		return errors.New("a cluster must keep at least one broker")
	}
	return c.eachNode(ids, func(n *node) {
		if n.proc != nil {
			c.stop(n.proc)
		}
		n.wipe(ledger.Retirement)
		c.nodes = slices.DeleteFunc(c.nodes, func(other *node) bool { return other == n })
		c.controller.Unregister(n.id)
	})
}

// RollingRestart stops and starts each running broker in turn, and waits for it to be back in every
// ISR that it was in, skipping time if it must.
func (c *Cluster) RollingRestart() error {
	for _, n := range c.nodes {
		if n.proc == nil {
			continue
		}
		before := c.inSyncCount(n.id)
		c.stop(n.proc)
		if err := c.Start(n.id); err != nil {
			return err
		}
		if !c.SkipUntil(settleLimit, func() bool { return c.serving(n.id) != nil && c.inSyncCount(n.id) >= before }) {
			return fmt.Errorf("broker %d was not back in sync %v after its restart, so the restart of brokers %s ended there", n.id, settleLimit, trace.IDs(c.BrokerIDs()))
		}
	}
	return nil
}

func (c *Cluster) inSyncCount(id int32) (count int) {
	for _, topic := range c.controller.Image().Topics() {
		for _, p := range topic.Partitions {
			if slices.Contains(p.ISR, id) {
				count++
			}
		}
	}
	return count
}

// Provision gives the cluster SCRAM credentials and checked ACLs.
func (c *Cluster) Provision(credentials []metadata.SetCredential, entries []acl.Entry) {
	c.controller.SetCredentials(credentials)
	c.controller.AddACLs(entries)
	c.Run()
}
