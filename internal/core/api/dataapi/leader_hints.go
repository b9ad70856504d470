package dataapi

import (
	"slices"

	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/internal/metadata"
)

// leaderHints collects where a client that asked the wrong broker should go instead (KIP-951).
type leaderHints []*metadata.Broker

// add returns a partition's leader and epoch as this broker knows them, and notes the leader's address.
func (h *leaderHints) add(p *node.Process, topic *metadata.Topic, index int32) (leader, epoch int32) {
	state := topic.Partition(index)
	if state == nil {
		return metadata.NoBroker, -1
	}
	if b := p.Image.Unfenced(state.Leader); b != nil && !slices.Contains(*h, b) {
		*h = append(*h, b)
	}
	return state.Leader, state.LeaderEpoch
}
