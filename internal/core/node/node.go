// Package node is one broker without its clients: the disk, the process, the replicas and their replication, and its
// standing with the controller. It knows nothing of requests, and tells an Observer what it does.
package node

import (
	"fmt"
	"slices"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core/network"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/release"
)

// Node is a broker's machine: what lasts while its processes come and go.
type Node struct {
	ID  int32
	Env *Environment
	// Kafka is the release that it stands in for.
	Kafka     *release.Release
	Static    config.Values
	Tuning    config.Replication
	Endpoints []metadata.Endpoint
	// given holds the start-up settings that the user chose.
	given config.Values

	set                       *Set
	toController, FromClients network.Route

	Replicas replicaSet
	// CleanEpoch is the marker that a clean stop leaves on the disk, or -1.
	CleanEpoch   int64
	Incarnations int

	Proc *Process // nil while the broker is down
}

// record tells the observer what the broker does, in words that follow "broker N".
func (n *Node) record(what string) { n.set.Observer.BrokerActed(n.ID, what) }

// Notice tells the user about something that the broker saw.
func (n *Node) Notice(format string, args ...any) {
	n.set.Observer.Notice(n.ID, fmt.Sprintf(format, args...))
}

// Remark is Notice for what only the record of events needs to tell.
func (n *Node) Remark(format string, args ...any) {
	n.set.Observer.Remark(n.ID, fmt.Sprintf(format, args...))
}

// State is "running", "starting", "paused" or "down".
func (n *Node) State() string {
	switch p := n.Proc; {
	case p == nil:
		return "down"
	case p.Scope.Paused():
		return "paused"
	case !p.Serving:
		return "starting"
	}
	return "running"
}

// Restart starts a broker that is down, unless its disk is full.
func (n *Node) Restart() {
	if n.tryStart() {
		n.record("starts")
		n.recoverLogs()
		n.start()
	}
}

// Become installs another release on a broker that is down, with the start-up settings that it has there.
func (n *Node) Become(kafka *release.Release, static config.Values) {
	n.record(fmt.Sprintf("goes from Kafka %s to %s", n.Kafka.Name, kafka.Name))
	n.Kafka, n.Static, n.Tuning = kafka, static, config.Levels{Static: static}.Replication()
	for _, part := range n.Replicas.List {
		part.Log.Kafka = kafka.Behaviour
	}
}

// EmptyDisk deletes all that a broker which is down has stored, and returns the replicas that it had.
func (n *Node) EmptyDisk() []*Replica {
	lost := n.Replicas.List
	n.Replicas, n.CleanEpoch = replicaSet{}, -1
	if slices.ContainsFunc(lost, func(part *Replica) bool { return len(part.Log.Batches()) > 0 }) {
		n.Env.NoteChange()
	}
	return lost
}
