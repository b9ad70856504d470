// Package controllerlink is a broker's only way to the controller: calls and heartbeats go there, and answers and
// metadata come back, all over links that can fail.
package controllerlink

import (
	"cmp"
	"slices"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/effects"
	"github.com/ksim/ksim/internal/core/network"
	"github.com/ksim/ksim/internal/metadata"
)

// Hub is the controller's end of all links.
type Hub struct {
	controller *controller.Controller
	queue      *clock.Queue
	faults     *effects.Set
	links      []*Link           // of the running brokers, by id
	unread     []network.Message // what has arrived while the controller is paused
}

// NewHub returns a hub without links. It must be given each delta that the controller publishes.
func NewHub(c *controller.Controller, queue *clock.Queue, set *effects.Set) *Hub {
	return &Hub{controller: c, queue: queue, faults: set}
}

// Broker takes the metadata that arrives. It passes over a delta that does not follow on what it has.
type Broker interface {
	ApplyDelta(*metadata.Delta)
	ApplySnapshot(*metadata.Image)
}

// Link joins one run of a broker to the controller.
//
// Invariant: an answer arrives behind all the metadata that was published before it, unless a fault keeps that back.
type Link struct {
	hub    *Hub
	id     int32
	route  network.Route
	inbox  *network.Inbox
	broker Broker

	lostCalls      []*call    // to be sent again
	spareHeartbeat *heartbeat // one that the controller has read
	heartbeatLost  bool
	sessionHeld    bool
	// These say that a paused controller has one to read.
	heartbeatWaits, forwardWaits bool

	subscribed bool
	// behind says that a delta did not get through, so the next thing to send is a snapshot.
	behind bool
}

// Connect gives a broker that has just started its link.
func (h *Hub) Connect(id int32, route network.Route, inbox *network.Inbox, broker Broker) *Link {
	l := &Link{hub: h, id: id, route: route, inbox: inbox, broker: broker}
	i, _ := slices.BinarySearchFunc(h.links, id, func(l *Link, id int32) int { return cmp.Compare(l.id, id) })
	h.links = slices.Insert(h.links, i, l)
	return l
}

// Close drops the link of a broker that has ended. What it has sent still arrives.
func (l *Link) Close() {
	l.hub.links = slices.DeleteFunc(l.hub.links, func(other *Link) bool { return other == l })
}

// Open reports whether a call made now could be answered.
func (l *Link) Open() bool { return l.route.Open() && l.hub.Running() }

// Cut reports whether a fault is in the way, whatever the state of the controller.
func (l *Link) Cut() bool { return !l.route.Open() }
