package frontend

import (
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/core/protocol"
)

// ParkedView is a client's request that a broker has taken and not answered.
type ParkedView struct {
	Broker   int32  `json:"broker"`
	API      string `json:"api"`
	ClientID string `json:"client_id"`
	// Partitions are those that it waits on, as TOPIC/P.
	Partitions []string `json:"partitions"`
}

// Parked lists the requests that wait for a broker's answer, by age of connection. Those that it has not read because
// it is paused, or that a fault keeps after their connection closed, come last.
func (f *Frontend) Parked(p *node.Process) (views []ParkedView) {
	var requests []*Request
	for _, conn := range connectionsOf(p).open {
		if r := conn.current; r != nil && r.Body != nil {
			requests = append(requests, r)
		}
	}
	unread := len(requests)
	for _, e := range p.Inbox.Unread() {
		if m, ok := e.Message.(*requestMessage); ok && !m.Conn.closed {
			requests = append(requests, (*Request)(m))
		}
	}
	held := f.Injector.heldRequests()
	for _, r := range held {
		if r.Conn.Proc == p && !slices.Contains(requests, r) {
			requests = append(requests, r)
		}
	}
	for i, r := range requests {
		v := ParkedView{Broker: p.ID, API: kmsg.NameForKey(r.Body.Key()), ClientID: r.ClientID, Partitions: r.waitsOn()}
		if i >= unread || slices.Contains(held, r) {
			v.Partitions = f.partitionNames(r)
		}
		views = append(views, v)
	}
	return views
}

func (f *Frontend) partitionNames(r *Request) []string {
	names := []string{}
	if f.APIs[r.Body.Key()] == nil {
		return names
	}
	for _, s := range r.subjects(f.Injector.topicNames(r)) {
		if s.Partition != protocol.NoPartition {
			names = append(names, fmt.Sprintf("%s/%d", s.Topic, s.Partition))
		}
	}
	return names
}

// WaitsForDisk says which replica holds the request up with a slow append, or nil.
func (r *Request) WaitsForDisk(part *node.Replica) {
	all := connectionsOf(r.Conn.Proc)
	if r.slowReplica = part; part != nil {
		all.atDisk = append(all.atDisk, r)
	} else {
		all.atDisk = withoutOne(all.atDisk, r)
	}
}

func (r *Request) waitsOn() []string {
	names := []string{}
	if part := r.slowReplica; part != nil {
		names = append(names, fmt.Sprintf("%s/%d", part.Topic, part.Key.Index))
	}
	if r.waiter != nil {
		for _, part := range r.waiter.Partitions {
			names = append(names, fmt.Sprintf("%s/%d", part.Topic, part.Key.Index))
		}
	}
	return names
}
