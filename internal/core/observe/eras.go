package observe

import (
	"slices"

	"github.com/ksim/ksim/internal/controller"
	"github.com/ksim/ksim/internal/core/node"
	"github.com/ksim/ksim/isr"
)

// eras divides each partition's epochs where its history may have forked. See CheckInvariants.
type eras struct {
	// firstEpochs holds that of each era but a partition's first.
	firstEpochs map[node.Key][]int32
	// wiped lists the brokers that have ever lost their disk.
	wiped []int32
}

// noteEra follows an election, whether or not invariants are checked yet.
func (o *Observer) noteEra(d controller.Decision) {
	e, key := &o.eras, node.Key{TopicID: d.Topic.ID, Index: d.Index}
	part := o.nodes.Stored(d.Next.Leader, key)
	if d.Basis == isr.Unclean || slices.Contains(e.wiped, d.Next.Leader) || part != nil && observed(part).damaged {
		if e.firstEpochs == nil {
			e.firstEpochs = map[node.Key][]int32{}
		}
		e.firstEpochs[key] = append(e.firstEpochs[key], d.Next.LeaderEpoch)
	}
}

// of returns the first epoch of the era that an epoch is in.
func (e *eras) of(key node.Key, epoch int32) int32 {
	for _, first := range slices.Backward(e.firstEpochs[key]) {
		if first <= epoch {
			return first
		}
	}
	return 0
}
