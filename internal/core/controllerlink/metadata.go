package controllerlink

import (
	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/effects"
	"github.com/ksim/ksim/internal/core/network"
	"github.com/ksim/ksim/internal/metadata"
)

var freezes = effects.Define(effects.Kind[faults.FreezeMetadata]{
	Brokers: func(s faults.FreezeMetadata) []int32 { return s.Brokers },
})

// Subscribe asks for a snapshot, and for every delta after it.
func (l *Link) Subscribe(answered func()) {
	l.Call(func(*controller.Controller) {
		l.subscribed, l.behind = true, true
		l.CatchUp()
	}, answered)
}

// Publish sends a delta to every broker that has had all before it.
func (h *Hub) Publish(delta *metadata.Delta) {
	updates := make([]update, len(h.links))
	for i, l := range h.links {
		if !l.subscribed {
			continue
		}
		if freeze := freezes.On(h.faults, l.id); freeze != nil {
			freeze.Hit()
			l.behind = true
		} else if !l.behind {
			updates[i].delta = delta
			l.sendUpdate(&updates[i])
		}
	}
}

// CatchUp has a snapshot sent to a broker that has missed a delta, unless a fault is still in the way.
func (l *Link) CatchUp() {
	if l.behind && l.hub.Running() && l.route.Back.Open() && freezes.On(l.hub.faults, l.id) == nil {
		l.behind = false
		l.sendUpdate(&update{snapshot: l.hub.controller.Image().Clone()})
	}
}

// update is a delta or a snapshot on its way to a broker.
type update struct {
	envelope network.Envelope
	link     *Link
	delta    *metadata.Delta
	snapshot *metadata.Image
}

func (l *Link) sendUpdate(u *update) {
	u.link, u.envelope = l, network.Envelope{To: l.inbox, Message: u}
	l.route.Back.Send(&u.envelope)
}

func (u *update) Arrive() {
	if u.delta != nil {
		u.link.broker.ApplyDelta(u.delta)
	} else {
		u.link.broker.ApplySnapshot(u.snapshot)
	}
}

func (u *update) Lost() { u.link.behind = true }
