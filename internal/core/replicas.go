package core

import (
	"slices"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

type partitionKey struct {
	topicID metadata.TopicID
	index   int32
}

// replicaSet is the replicas on one broker's disk, in order of creation.
type replicaSet struct {
	list  []*partition
	byKey map[partitionKey]*partition
}

func (s *replicaSet) get(key partitionKey) *partition { return s.byKey[key] }

func (s *replicaSet) add(part *partition) {
	if s.byKey == nil {
		s.byKey = map[partitionKey]*partition{}
	}
	s.list, s.byKey[part.key] = append(s.list, part), part
}

func (s *replicaSet) remove(gone func(*partition) bool) {
	s.list = slices.DeleteFunc(s.list, func(part *partition) bool {
		if !gone(part) {
			return false
		}
		delete(s.byKey, part.key)
		return true
	})
}

// anyEpoch is the leader epoch of a request that names none.
const anyEpoch int32 = -1

// replica finds a partition that this broker hosts, for a caller that believes in a leader epoch.
// The topic, from this broker's metadata, may be nil.
func (p *process) replica(topic *metadata.Topic, index, epoch int32) (*partition, int16) {
	if topic.Partition(index) == nil {
		return nil, code.UnknownTopicOrPartition
	}
	part := p.replicas.get(partitionKey{topic.ID, index})
	if part == nil {
		return nil, code.NotLeaderOrFollower
	}
	return part, part.checkEpoch(epoch)
}

// leading is replica for a request that only the leader serves.
func (p *process) leading(topic *metadata.Topic, index, epoch int32) (*partition, int16) {
	part, refusal := p.replica(topic, index, epoch)
	if refusal == code.None && part.leader == nil {
		refusal = code.NotLeaderOrFollower
	}
	return part, refusal
}

func (part *partition) checkEpoch(epoch int32) int16 {
	switch {
	case part.state == nil:
		return code.NotLeaderOrFollower
	case part.proc.diskFailed:
		return code.KafkaStorageError
	case epoch == anyEpoch || epoch == part.state.LeaderEpoch:
		return code.None
	case epoch < part.state.LeaderEpoch:
		return code.FencedLeaderEpoch
	}
	return code.UnknownLeaderEpoch
}

func (part *partition) checkLeading(epoch int32) int16 {
	refusal := part.checkEpoch(epoch)
	if refusal == code.None && part.leader == nil {
		return code.NotLeaderOrFollower
	}
	return refusal
}

// leaderHints collects where a client that asked the wrong broker should go instead (KIP-951).
type leaderHints []*metadata.Broker

// add returns a partition's leader and epoch as this broker knows them, and notes the leader's address.
func (h *leaderHints) add(p *process, topic *metadata.Topic, index int32) (leader, epoch int32) {
	state := topic.Partition(index)
	if state == nil {
		return metadata.NoBroker, -1
	}
	if b := p.image.Unfenced(state.Leader); b != nil && !slices.Contains(*h, b) {
		*h = append(*h, b)
	}
	return state.Leader, state.LeaderEpoch
}

// partitionRef is a partition as a message names it: with its topic's name or id, by the message's version.
type partitionRef struct {
	topic   string
	topicID metadata.TopicID
	index   int32
}
