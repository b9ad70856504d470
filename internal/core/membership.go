package core

import (
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/controller"
)

// shutdownTimeout is how long a stopping broker waits for the controller's leave.
const shutdownTimeout = 5 * time.Minute

// membership is a process's standing with the controller.
type membership struct {
	epoch int64 // -1 until it is registered
	// serving is set when it is first unfenced. From then on it serves, even without the controller.
	serving    bool
	stopping   bool
	diskFailed bool

	startedAt     clock.Time
	beat          *clock.Timer
	resting       bool // its heartbeats are taken for granted, or for lost
	heartbeatLost bool
	registering   bool
}

func (p *process) join() {
	p.epoch, p.startedAt = -1, p.queue.Now()
	p.beat = p.queue.NewTimer(&p.scope, p.onBeat)
	p.beat.Reset(p.tuning.HeartbeatInterval)
	p.register()
}

func (p *process) register() {
	if p.registering {
		return
	}
	p.registering = true
	request := controller.Registration{ID: p.id, Incarnation: p.incarnations, Endpoints: p.endpoints, CleanEpoch: p.cleanEpoch}
	if rack := string(p.setting("broker.rack")); rack != "" {
		request.Rack = &rack
	}
	var epoch int64
	var accepted bool
	p.callController(func(c *controller.Controller) {
		epoch, accepted = c.Register(request)
	}, func() {
		if p.registering = false; accepted {
			p.epoch = epoch
			p.callController(func(*controller.Controller) { p.cluster.subscribe(p) }, p.heartbeat)
		}
	})
}

func (p *process) onBeat() {
	p.beat.ResetOnBeat(p.startedAt, p.tuning.HeartbeatInterval)
	if p.epoch < 0 {
		p.register()
		return
	}
	c := p.cluster
	steady := p.toController.clear() && !p.stopping && !p.queue.Eager && p.tuning.HeartbeatInterval < c.controller.SessionTimeout
	if b := c.controller.Image().Unfenced(p.id); steady && b != nil && b.Epoch == p.epoch && b.DiskFailed == p.diskFailed && !c.anyStopping() &&
		(p.queue.Now()-p.startedAt)%p.tuning.HeartbeatInterval == 0 {
		p.resting = true
		p.beat.Stop()
		c.controller.HoldSession(p.id)
		return
	}
	if p.heartbeatLost && !p.toController.out.open() && c.controller.Image().Unfenced(p.id) == nil && !p.queue.Eager {
		p.resting = true // further heartbeats would be lost too, and it is fenced already
		p.beat.Stop()
		return
	}
	p.heartbeat()
}

func (c *Cluster) anyStopping() bool {
	for _, n := range c.nodes {
		if n.proc != nil && n.proc.stopping {
			return true
		}
	}
	return false
}

func (p *process) wakeHeartbeat() {
	if p.resting {
		p.resting = false
		p.cluster.controller.ResumeSession(p.id, p.beat.ResetOnBeat(p.startedAt, p.tuning.HeartbeatInterval))
	}
}

func (p *process) heartbeat() {
	if p.epoch < 0 {
		return
	}
	p.wakeHeartbeat()
	h := &heartbeat{from: p, Heartbeat: controller.Heartbeat{ID: p.id, Epoch: p.epoch, MetadataOffset: p.image.Offset, WantsShutdown: p.stopping, DiskFailed: p.diskFailed}}
	h.message = h
	p.toController.out.send(&h.envelope)
}

// heartbeat is one on its way to the controller.
type heartbeat struct {
	envelope
	controller.Heartbeat
	from *process
}

func (h *heartbeat) arrive() {
	if p := h.from; p.cluster.controller.Heartbeat(h.Heartbeat) {
		p.toController.back.send(&envelope{to: p, message: letter{onArrival: p.exit}})
	}
}

func (h *heartbeat) lost() { h.from.heartbeatLost = true }

// resumeHeartbeat sends one as soon as the controller can be reached again.
func (p *process) resumeHeartbeat() {
	if p.heartbeatLost && p.toController.out.open() {
		p.heartbeatLost = false
		p.heartbeat()
	}
}

// brokersChanged acts on new metadata about brokers.
func (p *process) brokersChanged() {
	self := p.image.Broker(p.id)
	switch {
	case self == nil || self.Epoch != p.epoch:
	case self.Fenced && !p.stopping:
		p.heartbeat() // it has caught up on metadata, which the controller waits for
	case !self.Fenced && !p.serving:
		p.serving = true
		p.prefetchProducerIDs()
		p.cluster.disturb(func() { p.cluster.options.Network.Listen(p.id, true) })
	}
	// Telling the controller at once lets a healthy cluster stop a broker in no time.
	for _, b := range p.image.Brokers {
		if b.ShuttingDown && !b.Fenced && b.ID != p.id {
			p.heartbeat()
			return
		}
	}
}

// stop begins a controlled shutdown.
func (p *process) stop() {
	if !p.serving || !p.setting("controlled.shutdown.enable").Bool() {
		p.exit()
		return
	}
	p.cluster.disturb(func() { p.stopping = true })
	p.queue.After(&p.scope, shutdownTimeout, p.exit)
	p.heartbeat()
	// The second heartbeat finds the handover seen, unless a fault keeps it from someone.
	p.cluster.Run()
	if !p.scope.Ended() {
		p.heartbeat()
	}
}

func (p *process) exit() { p.end(true, "has stopped") }

// failDisk takes the directory that holds the broker's replicas offline.
func (p *process) failDisk() {
	if dirs := p.setting("log.dirs").List(); len(dirs) == 1 {
		p.end(false, "halts: its only log directory failed")
		return
	}
	p.record("loses its disk")
	p.cluster.disturb(func() { p.diskFailed = true })
	for _, part := range p.replicas.list {
		if part.proc == p {
			part.takeRole()
		}
	}
	p.heartbeat()
	p.queue.After(&p.scope, p.setting("log.dir.failure.timeout.ms").Millis(), func() {
		if self := p.image.Broker(p.id); self == nil || !self.DiskFailed {
			p.end(false, "halts: the controller did not learn of its failed disk in time")
		}
	})
}
