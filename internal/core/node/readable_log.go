package node

import (
	"math"
	"slices"

	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/isr"
	"github.com/ksim/ksim/replication"
)

// ReadableLog returns the log of a partition's leader or, while none serves, of the replica that has committed most.
// It is nil if no broker has one.
func (s *Set) ReadableLog(key Key, state *metadata.Partition) (log *replication.Log) {
	if part := s.Stored(state.Leader, key); part != nil && part.Leader != nil {
		return part.Log
	}
	followers := isr.Without(state.ISR, state.Leader)
	shortest := s.shortestLog(followers, key)
	for _, id := range state.Replicas {
		part, unheard := s.Stored(id, key), int64(0)
		if part == nil {
			continue
		}
		if slices.Contains(followers, id) { // it learns the high watermark one fetch late
			unheard = shortest
		}
		if stored := part.Log.WithUnknownCommits(unheard); log == nil || stored.HighWatermark() > log.HighWatermark() {
			log = stored
		}
	}
	return log
}

// shortestLog returns the offset up to which all of the brokers have a partition.
func (s *Set) shortestLog(ids []int32, key Key) int64 {
	end := int64(math.MaxInt64)
	for _, id := range ids {
		part := s.Stored(id, key)
		if part == nil {
			return 0
		}
		end = min(end, part.Log.End())
	}
	return end
}
