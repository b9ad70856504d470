package node

import "github.com/ksim/ksim/replication"

// Store keeps a cluster's disks and metadata beyond its process. It is told what has changed, and looks at that once
// the cluster has come to rest. Its methods must not call the cluster.
type Store interface {
	// ReplicaChanged follows any change of a log, and the deletion of a replica.
	ReplicaChanged(broker int32, key Key)
	// MetadataChanged follows any change of the controller's metadata, or of a broker's state.
	MetadataChanged()
	// Room says why it cannot take so many more bytes of records.
	Room(size int) error
}

// Disk is what a broker would leave behind if it stopped now. It is never modified.
type Disk struct {
	Broker int32
	// Kafka is the name of the release that the broker stands in for.
	Kafka        string
	Incarnations int
	CleanEpoch   int64
	// Replicas leaves out those that have never had a record.
	Replicas []StoredReplica
}

// StoredReplica is one replica on a Disk.
type StoredReplica struct {
	Key   Key
	Topic string
	Log   *replication.Log
}

// Disk returns the broker's, without its replicas.
func (n *Node) Disk() Disk {
	d := Disk{Broker: n.ID, Kafka: n.Kafka.Name, Incarnations: n.Incarnations, CleanEpoch: n.CleanEpoch}
	if p := n.Proc; p != nil && p.Epoch >= 0 && !p.DiskFailed {
		d.CleanEpoch = p.Epoch
	}
	return d
}

// StoredReplicas returns the replicas for its Disk.
func (n *Node) StoredReplicas() (replicas []StoredReplica) {
	for _, part := range n.Replicas.List {
		if part.Log.End() > 0 {
			replicas = append(replicas, StoredReplica{part.Key, part.Topic, part.Log.Stored()})
		}
	}
	return replicas
}

// mount gives a broker that has never run a copy of a disk.
func (n *Node) mount(d *Disk) {
	n.Incarnations, n.CleanEpoch = d.Incarnations, d.CleanEpoch
	for _, stored := range d.Replicas {
		log := stored.Log.Reopen(n.Env.Start.UnixMilli(), n.Kafka.Behaviour)
		part := &Replica{Key: stored.Key, Topic: stored.Topic, Log: log}
		part.Observer = n.set.Observer.ReplicaCreated(n.ID, part)
		n.Replicas.add(part)
		n.set.storage.claimed += log.Size()
	}
	n.recoverLogs()
}
