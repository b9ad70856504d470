package core

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core/frontend"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/release"
)

// brokerControls starts, stops and damages brokers. Start, Stop, Restart, Kill, Pause and Resume also take
// faults.Controller.
type brokerControls struct {
	*views
	*timekeeper
	settings startSettings
	network  Network
	lastID   int32
	// spoiltCerts says that a broker, or the next to be added, may have a bad certificate.
	spoiltCerts bool
	// restoresCancelled grows to call off all that RestoreAfter has planned.
	restoresCancelled int
}

// addNode starts a broker with a saved disk or, with nil, an empty one.
func (c *brokerControls) addNode(kafka *release.Release, disk *node.Disk) (id int32, err error) {
	all := c.nodes.All()
	if len(all) >= MaxBrokers {
		return metadata.NoBroker, fmt.Errorf("a cluster has at most %d brokers", MaxBrokers)
	}
	spec := node.Spec{ID: c.lastID + 1, Kafka: kafka, Disk: disk}
	if spec.Endpoints, err = c.network.Allocate(spec.ID); err != nil {
		return metadata.NoBroker, err
	}
	spec.Static, spec.Given = c.settings.of(spec.ID, kafka)
	if given := c.settings.given; len(all) > 0 && all[0].Kafka == kafka &&
		len(given[spec.ID])+len(given[all[0].ID]) == 0 {
		spec.Tuning = all[0].Tuning // quicker than working it out again
	} else {
		spec.Tuning = config.Levels{Static: spec.Static}.Replication()
	}
	c.lastID++
	c.nodes.Add(spec)
	return spec.ID, nil
}

// eachNode checks all the ids, and then acts on the brokers at one instant.
func (c *brokerControls) eachNode(ids []int32, act func(*node.Node)) error {
	if err := c.CheckBrokers(ids...); err != nil {
		return err
	}
	for _, id := range ids {
		if n := c.nodes.Find(id); n != nil {
			act(n)
		}
	}
	c.Run()
	return nil
}

// eachProcess passes over the brokers that are down.
func (c *brokerControls) eachProcess(ids []int32, act func(*node.Process)) error {
	return c.eachNode(ids, ifUp(act))
}

func ifUp(act func(*node.Process)) func(*node.Node) {
	return func(n *node.Node) {
		if n.Proc != nil {
			act(n.Proc)
		}
	}
}

// Start starts the brokers that are down. Each rejoins once the controller lets it.
func (c *brokerControls) Start(ids ...int32) error {
	return c.eachServer(ids, c.startController, func(n *node.Node) {
		if n.Proc == nil {
			n.Restart()
		}
	})
}

// Stop shuts brokers down one after another. That takes no time unless a fault holds up the
// handover, in which case the time until the broker exits is skipped.
func (c *brokerControls) Stop(ids ...int32) error {
	return c.eachServer(ids, c.stopController, ifUp(c.stop))
}

func (c *brokerControls) stop(p *node.Process) {
	if p.Scope.Paused() {
		p.Resume()
		c.Run()
	}
	if !p.Scope.Ended() {
		p.Stop(c.Run)
		c.SkipUntil(node.ShutdownTimeout, p.Scope.Ended)
	}
}

// Kill ends the brokers' processes. Their page caches survive.
func (c *brokerControls) Kill(ids ...int32) error {
	return c.eachServer(ids, c.killController, ifUp(func(p *node.Process) {
		c.observer.Crashed(p.Node)
		p.End(false, "is killed")
	}))
}

// PowerLoss ends the brokers, which lose what they had not flushed.
func (c *brokerControls) PowerLoss(ids ...int32) error {
	return c.eachNode(ids, func(n *node.Node) {
		c.observer.LostPower(n)
		if n.Proc != nil {
			n.Proc.End(false, "loses power")
		}
		warned := false
		for _, part := range n.Replicas.List {
			end := part.Log.End()
			lost := part.Log.LosePower(c.Now())
			c.observer.LostUnflushed(part, lost, end)
			if len(lost) > 0 {
				c.env.NoteChange()
			}
			if !warned && len(lost) > 0 && part.Log.Config.IgnoresFlushInterval() {
				warned = true
				n.Notice("has ignored the flush.ms of %s, as Kafka does unless log.flush.scheduler.interval.ms is set",
					part.Topic)
			}
		}
	})
}

// Wipe kills the brokers and empties their disks.
func (c *brokerControls) Wipe(ids ...int32) error {
	return c.eachNode(ids, func(n *node.Node) {
		if n.Proc != nil {
			n.Proc.End(false, "is killed")
		}
		c.observer.LostDisk(n, n.EmptyDisk(), false)
	})
}

// Pause freezes the brokers' processes. Connections stay open, and what arrives waits.
func (c *brokerControls) Pause(ids ...int32) error {
	return c.eachServer(ids, c.pauseController, ifUp(func(p *node.Process) {
		if !p.Scope.Paused() {
			p.Pause()
		}
	}))
}

// Resume undoes Pause.
func (c *brokerControls) Resume(ids ...int32) error {
	return c.eachServer(ids, c.resumeController, ifUp(func(p *node.Process) {
		if p.Scope.Paused() {
			p.Resume()
		}
	}))
}

// FailDisk takes the brokers' replicas offline until they restart.
func (c *brokerControls) FailDisk(ids ...int32) error {
	return c.eachProcess(ids, func(p *node.Process) {
		p.Post(func() {
			if !p.DiskFailed {
				c.observer.Crashed(p.Node)
				p.FailDisk()
			}
		})
	})
}

// RestoreAfter undoes, after some cluster time, what was just done to brokers: one that is still
// paused resumes, one that is still down starts, and one whose disk has failed restarts.
func (c *brokerControls) RestoreAfter(d time.Duration, ids ...int32) {
	for _, id := range ids {
		if id == faults.Controller {
			c.restoreControllerAfter(d)
			continue
		}
		n := c.nodes.Find(id)
		incarnation, cancelled := n.Incarnations, c.restoresCancelled
		c.env.Queue.After(nil, d, func() {
			switch p := n.Proc; {
			case c.nodes.Find(id) != n || n.Incarnations != incarnation || c.restoresCancelled != cancelled:
			case p != nil && p.Scope.Paused():
				p.Resume()
			case p != nil && p.DiskFailed:
				p.End(false, "is killed for the repair of its disk")
				fallthrough
			case p == nil:
				n.Restart()
			}
		})
	}
}

// Flush writes the brokers' page caches to disk.
func (c *brokerControls) Flush(ids ...int32) error {
	return c.eachNode(ids, func(n *node.Node) {
		for _, part := range n.Replicas.List {
			part.Log.Flush()
		}
	})
}

// Disconnect closes the brokers' connections with clients.
func (c *brokerControls) Disconnect(ids ...int32) error {
	return c.eachProcess(ids, frontend.DisconnectAll)
}

// Readdress moves brokers to new ports while they run. Connections to the old ones close.
func (c *brokerControls) Readdress(ids ...int32) error {
	if err := c.checkController(); err != nil {
		return err
	}
	var failures []error
	err := c.eachNode(ids, func(n *node.Node) {
		endpoints, err := c.network.Allocate(n.ID)
		if err != nil {
			failures = append(failures, err)
			return
		}
		n.Endpoints = endpoints
		c.network.Listen(n.ID, c.nodes.Serving(n.ID) != nil)
		if p := n.Proc; p != nil {
			frontend.DisconnectAll(p)
			c.controller.Readdress(n.ID, endpoints)
		}
	})
	return errors.Join(append(failures, err)...)
}

// AddBroker starts a new, empty broker of the newest release in the cluster, and returns its id.
func (c *brokerControls) AddBroker() (int32, error) {
	id, err := c.addNode(c.controller.Release(), nil)
	c.Run()
	return id, err
}

// RemoveBroker stops brokers for good and unregisters them. Replicas that were not reassigned first
// are gone, and their partitions stay under-replicated.
func (c *brokerControls) RemoveBroker(ids ...int32) error {
	if err := c.checkController(); err != nil {
		return err
	}
	if !slices.ContainsFunc(c.nodes.All(), func(n *node.Node) bool { return !slices.Contains(ids, n.ID) }) {
		return errors.New("a cluster must keep at least one broker")
	}
	return c.eachNode(ids, func(n *node.Node) {
		if n.Proc != nil {
			c.stop(n.Proc)
		}
		c.observer.LostDisk(n, n.EmptyDisk(), true)
		c.nodes.Remove(n)
		c.observer.BrokerRemoved(n.ID)
		c.controller.Unregister(n.ID)
	})
}

// Provision gives the cluster SCRAM credentials and checked ACLs.
func (c *brokerControls) Provision(credentials []metadata.SetCredential, entries []acl.Entry) {
	c.controller.SetCredentials(credentials)
	c.controller.AddACLs(entries)
	c.Run()
}

// ExpireClients times out what disconnected clients left with coordinators: the members that have no
// open connection on which they have spoken. A paused broker does so when it resumes.
func (c *brokerControls) ExpireClients() error {
	return c.eachProcess(c.BrokerIDs(), func(p *node.Process) {
		p.Post(func() {
			for _, part := range p.Replicas.List {
				if part.Coordinator != nil {
					part.Coordinator.ExpireDisconnected()
				}
			}
		})
	})
}
