package controllerlink

import "github.com/ksim/ksim/internal/core/network"

// Running reports whether the controller is neither down nor paused.
func (h *Hub) Running() bool { return h.controller.State() == "running" }

// reads reports whether the controller takes a message that has just arrived. One that is down loses it, and one that
// is paused finds it when it resumes. A broker sends some kinds of message one at a time: while busy says that one
// waits, the others stay with the broker, as lost ones do.
func (h *Hub) reads(m network.Message, busy *bool) bool {
	switch {
	case h.Running():
		return true
	case h.controller.Scope.Ended() || busy != nil && *busy:
		m.Lost()
	default:
		if h.unread = append(h.unread, m); busy != nil {
			*busy = true
		}
	}
	return false
}

// End ends the controller's process.
func (h *Hub) End() {
	h.queue.End(h.controller.Scope)
	h.deliverUnread()
}

// Resume ends the controller's pause. It reads what has arrived before it looks at the time, so the heartbeat that
// waits renews its broker's session even if the broker has died since.
func (h *Hub) Resume() {
	h.controller.Scope.Resume()
	h.deliverUnread()
}

func (h *Hub) deliverUnread() {
	for _, m := range h.unread {
		h.queue.Post(&network.Envelope{Message: m})
	}
	h.unread = nil
	for _, l := range h.links {
		l.heartbeatWaits, l.forwardWaits = false, false
	}
}
