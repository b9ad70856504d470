package node

import "github.com/ksim/ksim/internal/batch"

// Observer watches brokers. It must change nothing that they can see.
type Observer interface {
	// BrokerActed, Notice and Remark take words that follow "broker N". A notice is also shown to the user at once.
	BrokerActed(broker int32, what string)
	Notice(broker int32, text string)
	Remark(broker int32, text string)
	// ConditionsChanged follows each change of the faults in force, or of a process's state.
	ConditionsChanged()
	// Crashed says that a broker is about to end without a clean stop.
	Crashed(*Node)
	// ReplicaCreated returns the observer of a replica, for as long as that is on the disk.
	ReplicaCreated(broker int32, part *Replica) ReplicaObserver
}

// ReplicaObserver watches one replica.
type ReplicaObserver interface {
	// RoleChanging comes before the replica acts on a new state, or on its deletion.
	RoleChanging()
	// Appended tells of a batch that it has stored as the leader.
	Appended(*batch.Batch)
	// Truncated tells of the batches, if any, that it has dropped to agree with its leader.
	Truncated([]*batch.Batch)
	// Corrupted says that one of its batches was damaged, and Recovered tells of those that it has dropped for that.
	Corrupted()
	Recovered([]*batch.Batch)
	// Compacted says that the cleaner has removed some of its records.
	Compacted()
	// Changed follows any change of its log or its role.
	Changed()
	StartMoved()
	// CrossedMinISR says that the ISR which it leads has fallen under the minimum, or is no longer under it.
	CrossedMinISR()
	// Unloaded says that its process has ended, and Deleted that it is no longer on the disk.
	Unloaded()
	Deleted()
}
