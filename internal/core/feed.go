package core

import (
	"github.com/ksim/ksim/internal/metadata"
)

// feed is the controller's end of the stream of metadata to one process.
type feed struct {
	subscribed bool
	// behind says that a delta did not get through, so the next thing to send is a snapshot.
	behind bool
}

func (c *Cluster) subscribe(p *process) {
	p.feed = feed{subscribed: true, behind: true}
	c.resumeFeed(p)
}

func (c *Cluster) resumeFeed(p *process) {
	if p.feed.behind && p.toController.back.open() && c.freezeOf(p.id) == nil {
		p.feed.behind = false
		p.sendUpdate(&update{snapshot: c.controller.Image().Clone()})
	}
}

// update is a delta or a snapshot on its way to a broker.
type update struct {
	envelope
	delta    *metadata.Delta
	snapshot *metadata.Image
}

func (p *process) sendUpdate(u *update) {
	u.envelope = envelope{p, u}
	p.toController.back.send(&u.envelope)
}

func (u *update) arrive() {
	if u.delta != nil {
		u.to.applyDelta(u.delta)
	} else {
		u.to.applySnapshot(u.snapshot)
	}
}

func (u *update) lost() { u.to.feed.behind = true }
