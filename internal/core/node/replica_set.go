package node

import (
	"slices"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

// Key names a partition. A topic that is created again has other keys.
type Key struct {
	TopicID metadata.TopicID
	Index   int32
}

// replicaSet is the replicas on one broker's disk, in order of creation.
type replicaSet struct {
	List  []*Replica
	byKey map[Key]*Replica // nil until there are more than fewReplicas
}

// fewReplicas are quicker to walk through than to look up.
const fewReplicas = 8

// Get returns a replica, or nil.
func (s *replicaSet) Get(key Key) *Replica {
	if s.byKey != nil {
		return s.byKey[key]
	}
	for _, part := range s.List {
		if part.Key == key {
			return part
		}
	}
	return nil
}

func (s *replicaSet) add(part *Replica) {
	if s.List = append(s.List, part); s.byKey != nil {
		s.byKey[part.Key] = part
	} else if len(s.List) > fewReplicas {
		s.byKey = map[Key]*Replica{}
		for _, part := range s.List {
			s.byKey[part.Key] = part
		}
	}
}

func (s *replicaSet) remove(gone func(*Replica) bool) {
	s.List = slices.DeleteFunc(s.List, func(part *Replica) bool {
		if !gone(part) {
			return false
		}
		delete(s.byKey, part.Key)
		return true
	})
}

// AnyEpoch is the leader epoch of a request that names none.
const AnyEpoch int32 = -1

// Replica finds a partition that this broker hosts, for a caller that believes in a leader epoch.
// The topic, from this broker's metadata, may be nil.
func (p *Process) Replica(topic *metadata.Topic, index, epoch int32) (*Replica, int16) {
	if topic.Partition(index) == nil {
		return nil, code.UnknownTopicOrPartition
	}
	part := p.Replicas.Get(Key{topic.ID, index})
	if part == nil {
		return nil, code.NotLeaderOrFollower
	}
	return part, part.checkEpoch(epoch)
}

// Leading is Replica for a request that only the leader serves.
func (p *Process) Leading(topic *metadata.Topic, index, epoch int32) (*Replica, int16) {
	part, refusal := p.Replica(topic, index, epoch)
	if refusal == code.None && part.Leader == nil {
		refusal = code.NotLeaderOrFollower
	}
	return part, refusal
}

func (part *Replica) checkEpoch(epoch int32) int16 {
	switch {
	case part.State == nil:
		return code.NotLeaderOrFollower
	case part.Proc.DiskFailed:
		return code.KafkaStorageError
	case epoch == AnyEpoch || epoch == part.State.LeaderEpoch:
		return code.None
	case epoch < part.State.LeaderEpoch:
		return code.FencedLeaderEpoch
	}
	return code.UnknownLeaderEpoch
}

// CheckLeading returns the error for a caller that takes this replica for the leader in an epoch.
func (part *Replica) CheckLeading(epoch int32) int16 {
	refusal := part.checkEpoch(epoch)
	if refusal == code.None && part.Leader == nil {
		return code.NotLeaderOrFollower
	}
	return refusal
}
