package node

import (
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/controller"
)

// ShutdownTimeout is how long a stopping broker waits for the controller's leave.
const ShutdownTimeout = 5 * time.Minute

// membership keeps up a process's standing with the controller.
//
// Invariant: heartbeats fall on the beat that began with the process, whether or not some were skipped by resting.
type membership struct {
	proc        *Process
	beat        clock.Timer
	resting     bool // its heartbeats are taken for granted, or for lost
	registering bool
	stopping    bool
	exit        func() // ends the process cleanly
}

func (m *membership) start(p *Process) {
	m.proc, m.beat = p, p.Queue.TimerFor(&p.Scope, clock.Func(m.onBeat))
	m.exit = func() { p.End(true, "has stopped") }
	m.beat.Reset(p.Tuning.HeartbeatInterval)
	m.register()
}

func (m *membership) register() {
	if m.registering {
		return
	}
	m.registering = true
	p := m.proc
	request := controller.Registration{
		ID: p.ID, Incarnation: p.Incarnations, Endpoints: p.Endpoints, CleanEpoch: p.CleanEpoch, Release: p.Kafka.Name,
	}
	if rack := p.Setting("broker.rack"); rack != "" {
		request.Rack = new(string(rack))
	}
	var answer struct {
		epoch    int64
		accepted bool
		unfit    error
	}
	kafka := p.Kafka // the node may have become another by the time that a slow request arrives
	p.Controller.Call(func(c *controller.Controller) {
		if answer.unfit = kafka.CheckLevels(c.Image()); answer.unfit == nil {
			answer.epoch, answer.accepted = c.Register(request)
		}
	}, func() {
		if m.registering = false; answer.unfit != nil {
			p.Notice("cannot start: %v", answer.unfit)
			p.End(true, "halts")
		} else if answer.accepted {
			p.Epoch = answer.epoch
			p.Controller.Subscribe(m.heartbeat)
		}
	})
}

func (m *membership) onBeat() {
	p, interval := m.proc, m.proc.Tuning.HeartbeatInterval
	m.beat.ResetOnBeat(p.startedAt, interval)
	if p.Epoch < 0 {
		m.register()
		return
	}
	steady := !p.set.anyStopping() && (p.Queue.Now()-p.startedAt)%interval == 0
	if !p.Queue.Eager &&
		(steady && p.Controller.HoldSession(m.report(), interval) || p.Controller.HeartbeatsAreFutile()) {
		m.resting = true
		m.beat.Stop()
		return
	}
	m.heartbeat()
}

func (m *membership) wake() {
	if p := m.proc; m.resting {
		m.resting = false
		p.Controller.ResumeSession(m.beat.ResetOnBeat(p.startedAt, p.Tuning.HeartbeatInterval))
	}
}

func (m *membership) report() controller.Heartbeat {
	p := m.proc
	return controller.Heartbeat{
		ID: p.ID, Epoch: p.Epoch, MetadataOffset: p.Image.Offset, WantsShutdown: m.stopping, DiskFailed: p.DiskFailed,
	}
}

func (m *membership) heartbeat() {
	if m.proc.Epoch >= 0 {
		m.wake()
		m.proc.Controller.Heartbeat(m.report(), m.exit)
	}
}

// brokersChanged acts on new metadata about brokers.
func (m *membership) brokersChanged() {
	p := m.proc
	switch self := p.Image.Broker(p.ID); {
	case self == nil || self.Epoch != p.Epoch:
	case self.Fenced && !m.stopping:
		m.heartbeat() // it has caught up on metadata, which the controller waits for
	case !self.Fenced && !p.Serving:
		p.Serving = true
		p.producerIDs.prefetch()
		p.set.changeConditions(func() { p.set.Listen(p.ID, true) })
	}
	// Telling the controller at once lets a healthy cluster stop a broker in no time.
	for _, b := range p.Image.Brokers {
		if b.ShuttingDown && !b.Fenced && b.ID != p.ID {
			m.heartbeat()
			return
		}
	}
}

func (m *membership) stop(run func()) {
	p := m.proc
	if !p.Serving || !p.Setting("controlled.shutdown.enable").Bool() {
		m.exit()
		return
	}
	p.set.changeConditions(func() { m.stopping = true })
	p.Queue.After(&p.Scope, ShutdownTimeout, m.exit)
	m.heartbeat()
	// The second heartbeat finds the handover seen, unless a fault keeps it from someone.
	run()
	if !p.Scope.Ended() {
		m.heartbeat()
	}
}
