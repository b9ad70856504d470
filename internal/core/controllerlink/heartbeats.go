package controllerlink

import (
	"time"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/network"
)

// heartbeat is one on its way to the controller.
type heartbeat struct {
	controller.Heartbeat
	envelope network.Envelope
	link     *Link
	exit     func()
}

// Heartbeat sends one. If the controller answers that the broker may shut down, exit runs.
func (l *Link) Heartbeat(h controller.Heartbeat, exit func()) {
	m := l.spareHeartbeat
	if l.spareHeartbeat = nil; m == nil {
		m = &heartbeat{}
	}
	*m = heartbeat{Heartbeat: h, link: l, exit: exit, envelope: network.Envelope{Message: m}}
	l.route.Out.Send(&m.envelope)
}

func (h *heartbeat) Arrive() {
	l := h.link
	if !l.hub.reads(h, &l.heartbeatWaits) {
		return
	}
	if l.hub.controller.Heartbeat(h.Heartbeat) {
		l.route.Back.Send(&network.Envelope{To: l.inbox, Message: network.Letter{OnArrival: h.exit}})
	}
	l.spareHeartbeat = h
}

func (h *heartbeat) Lost() { h.link.heartbeatLost = true }

// Reconnected reports, once, that a heartbeat was lost and that the next would not be.
func (l *Link) Reconnected() bool {
	reconnected := l.heartbeatLost && l.route.Out.Open() && l.hub.Running()
	l.heartbeatLost = l.heartbeatLost && !reconnected
	return reconnected
}

// HoldSession takes heartbeats like h for granted until ResumeSession, if each would arrive in time and tell the
// controller nothing new. It reports whether it does. This stands for messages, and shows the broker nothing.
func (l *Link) HoldSession(h controller.Heartbeat, interval time.Duration) bool {
	c := l.hub.controller
	b := c.Image().Unfenced(l.id)
	if !l.hub.Running() || !l.route.Clear() || interval >= c.SessionTimeout || b == nil || b.Epoch != h.Epoch ||
		b.DiskFailed != h.DiskFailed {
		return false
	}
	c.HoldSession(l.id)
	l.sessionHeld = true
	return true
}

// ResumeSession ends HoldSession, given when the last heartbeat would have been sent.
func (l *Link) ResumeSession(lastHeartbeat clock.Time) {
	if l.sessionHeld {
		l.sessionHeld = false
		l.hub.controller.ResumeSession(l.id, lastHeartbeat)
	}
}

// HeartbeatsAreFutile reports whether they would be lost, as the last one was.
func (l *Link) HeartbeatsAreFutile() bool {
	c := l.hub.controller
	if !l.route.Out.Open() {
		return l.heartbeatLost && c.Image().Unfenced(l.id) == nil
	}
	// One that is slow could arrive after the controller's return.
	return l.heartbeatLost && l.route.Out.Clear() && (c.Scope.Ended() || l.heartbeatWaits)
}
