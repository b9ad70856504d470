package frontend

import (
	"slices"

	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/shareleader"
)

// Frontend is what the connections to all brokers of a cluster share.
type Frontend struct {
	APIs     *Table
	Observer Observer
	Injector Injector
	Shares   shareleader.Observer

	connCount   int
	realClients bool
}

// HadRealClients reports whether any client that is not simulated has ever connected.
func (f *Frontend) HadRealClients() bool { return f.realClients }

// Connect opens a connection to a process that serves.
func (f *Frontend) Connect(p *node.Process, client Client, peer Peer) *Conn {
	f.connCount++
	conn := &Conn{
		Client: client, id: f.connCount, frontend: f, Proc: p, peer: peer, observer: f.Observer.Connected(p.ID),
	}
	all := connectionsOf(p)
	all.open = append(all.open, conn)
	if !client.Simulated {
		conn.guarded = HasAuthorizer(p)
		f.realClients = true
		conn.lastActive = conn.Timers().Now()
		conn.idle = conn.Timers().NewTimer(&p.Scope, conn.closeIfIdle)
		conn.closeIfIdle()
	}
	return conn
}

// connections are those of one process.
type connections struct {
	open []*Conn // oldest first
	// lingering are those that their clients have closed, and that still have requests.
	lingering []*Conn
	// atDisk is for Underway, as an append goes on whatever becomes of its connection.
	atDisk []*Request
}

func connectionsOf(p *node.Process) *connections { return node.Local(p, newConnections) }

func newConnections(p *node.Process) *connections {
	all := &connections{}
	p.On.End = append(p.On.End, func() { DisconnectAll(p) })
	p.On.Reconnect = append(p.On.Reconnect, func() {
		if p.FromClients.Open() {
			all.hangUp(func(conn *Conn) bool { return conn.stranded })
		}
	})
	return all
}

// DisconnectAll closes a broker's connections with clients.
func DisconnectAll(p *node.Process) { connectionsOf(p).hangUp(func(*Conn) bool { return true }) }

func (all *connections) hangUp(match func(*Conn) bool) {
	if !slices.ContainsFunc(all.open, match) && len(all.lingering) == 0 {
		return
	}
	for _, conn := range slices.Concat(all.open, all.lingering) {
		if match(conn) {
			conn.HangUp()
		}
	}
}

func (all *connections) remove(conn *Conn) {
	if i, open := slices.BinarySearchFunc(all.open, conn.id, func(c *Conn, id int) int { return c.id - id }); open {
		all.open = slices.Delete(all.open, i, i+1)
	}
}
