package isr

import (
	"slices"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

// Proposal is a leader's request to change the ISR.
//
// Invariant: BrokerEpochs has one entry for each of ISR, in the same order.
type Proposal struct {
	Leader         int32
	LeaderEpoch    int32
	PartitionEpoch int32
	ISR            []int32
	// BrokerEpochs holds the registration under which each member last fetched, or -1.
	BrokerEpochs []int64
}

// Check returns the code with which the controller refuses the proposal, or code.None.
func (p *Proposal) Check(current *metadata.Partition, image *metadata.Image) int16 {
	switch {
	case p.LeaderEpoch < current.LeaderEpoch:
		return code.FencedLeaderEpoch
	case p.Leader != current.Leader:
		return code.InvalidRequest
	case p.PartitionEpoch < current.Epoch:
		return code.InvalidUpdateVersion
	case !slices.Contains(p.ISR, p.Leader):
		return code.InvalidRequest
	}
	for i, id := range p.ISR {
		if !image.CanServe(id) || p.BrokerEpochs[i] != -1 && p.BrokerEpochs[i] != image.Broker(id).Epoch {
			return code.IneligibleReplica
		}
	}
	return code.None
}
