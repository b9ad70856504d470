package controller

import (
	"slices"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/metadata"
)

// session is what only the running controller knows about a registered broker.
//
// Invariant: while the broker is unfenced, expiry is set, unless HoldSession has stopped it.
type session struct {
	expiry     clock.Timer
	seenOffset int64 // the broker's metadata offset at its last heartbeat
	// handoverOffset is the delta that moved a stopping broker's leaderships.
	handoverOffset int64
	// vacant says that Reopen keeps the broker's place for its next process.
	vacant bool
}

func (c *Controller) openSession(id int32) *session {
	s := &session{expiry: c.Queue.TimerFor(c.Scope, clock.Func(func() { c.expire(id) }))}
	c.sessions[id] = s
	return s
}

// Registration is a starting broker's request to join.
type Registration struct {
	ID          int32
	Incarnation int
	Rack        *string
	Endpoints   []metadata.Endpoint
	// CleanEpoch is the broker epoch that a clean stop left on the disk, or -1.
	CleanEpoch int64
	// Release names one that supports the cluster's features.
	Release string
}

// Register gives a broker a new epoch; it starts fenced. It refuses while the broker's earlier
// process still has a session, so a quick restart does not avoid a failover.
func (c *Controller) Register(r Registration) (epoch int64, ok bool) {
	fenced := true
	switch old := c.Image().Broker(r.ID); {
	case old == nil:
		c.openSession(r.ID)
	case c.durable.Incarnations[r.ID] == r.Incarnation:
		return old.Epoch, true
	case c.sessions[r.ID].vacant:
		fenced, c.sessions[r.ID].vacant = false, false
	case !old.Fenced:
		return 0, false
	case old.Epoch != r.CleanEpoch:
		c.distrust(r.ID)
	}
	c.durable.Incarnations[r.ID], epoch = r.Incarnation, c.Image().Offset+1
	c.record(metadata.SetBroker{Broker: &metadata.Broker{
		ID: r.ID, Epoch: epoch, Rack: r.Rack, Endpoints: r.Endpoints, Fenced: fenced, Release: r.Release,
	}})
	c.commit()
	return epoch, true
}

// Heartbeat is a broker's sign of life.
type Heartbeat struct {
	ID             int32
	Epoch          int64
	MetadataOffset int64
	WantsShutdown  bool
	DiskFailed     bool
}

// Heartbeat renews a broker's session and acts on its wishes. It reports whether the broker may exit.
func (c *Controller) Heartbeat(h Heartbeat) (mayExit bool) {
	b := c.Image().Broker(h.ID)
	if b == nil || b.Epoch != h.Epoch {
		return h.WantsShutdown
	}
	defer c.commit()
	s := c.sessions[h.ID]
	s.seenOffset = h.MetadataOffset
	s.expiry.Reset(c.SessionTimeout)

	if h.DiskFailed && !b.DiskFailed {
		c.changeBroker(h.ID, "reports a failed disk", func(b *metadata.Broker) { b.DiskFailed = true })
		c.withdraw(h.ID, "lost its disk")
	}
	switch {
	case h.WantsShutdown:
		return b.Fenced || c.shutDown(b, s)
	case b.Fenced && h.MetadataOffset >= b.Epoch:
		c.changeBroker(h.ID, "is unfenced", func(b *metadata.Broker) { b.Fenced = false })
		c.electWhereLeaderless()
	}
	return false
}

// shutDown moves a broker's leaderships away, and fences it once all active brokers know.
func (c *Controller) shutDown(b *metadata.Broker, s *session) (done bool) {
	if !b.ShuttingDown {
		s.handoverOffset = 0
		if c.leadsAny(b.ID) {
			s.handoverOffset = c.Image().Offset + 1
			c.changeBroker(b.ID, "is shutting down", func(b *metadata.Broker) { b.ShuttingDown = true })
			c.withdraw(b.ID, "is shutting down")
			return false
		}
	}
	if slices.ContainsFunc(c.Image().Brokers, func(other *metadata.Broker) bool {
		return !other.Fenced && !other.ShuttingDown && c.sessions[other.ID].seenOffset < s.handoverOffset
	}) {
		return false
	}
	c.fence(b.ID, "is fenced for its shutdown")
	return true
}

// HoldSession keeps a session alive without heartbeats, while all of them would surely arrive.
func (c *Controller) HoldSession(id int32) {
	if s := c.sessions[id]; s != nil {
		s.expiry.Stop()
	}
}

// ResumeSession ends HoldSession, given when the last heartbeat would have arrived.
func (c *Controller) ResumeSession(id int32, lastHeartbeat clock.Time) {
	if s := c.sessions[id]; s != nil {
		s.expiry.ResetAt(lastHeartbeat + c.SessionTimeout)
	}
}

func (c *Controller) expire(id int32) {
	if c.Image().Unfenced(id) != nil {
		c.fence(id, "is fenced: no heartbeat for "+c.SessionTimeout.String())
		c.commit()
	}
}

func (c *Controller) fence(id int32, what string) {
	c.sessions[id].expiry.Stop()
	c.changeBroker(id, what, func(b *metadata.Broker) { b.Fenced = true })
	c.withdraw(id, "is fenced")
}

// Readdress changes the endpoints that a broker advertises.
func (c *Controller) Readdress(id int32, endpoints []metadata.Endpoint) {
	if c.Image().Broker(id) != nil {
		c.changeBroker(id, "has a new address", func(b *metadata.Broker) { b.Endpoints = endpoints })
		c.commit()
	}
}

// Unregister forgets a broker. Partitions keep it among their replicas until they are reassigned.
func (c *Controller) Unregister(id int32) {
	if c.Image().Broker(id) == nil {
		return
	}
	c.sessions[id].expiry.Stop()
	delete(c.sessions, id)
	delete(c.durable.Incarnations, id)
	c.record(metadata.RemoveBroker{ID: id})
	c.Listener.BrokerChanged(id, "is unregistered")
	c.distrust(id)
	c.commit()
}

func (c *Controller) changeBroker(id int32, what string, edit func(*metadata.Broker)) {
	b := *c.Image().Broker(id)
	edit(&b)
	c.record(metadata.SetBroker{Broker: &b})
	c.Listener.BrokerChanged(id, what)
}
