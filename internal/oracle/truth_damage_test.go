package oracle

import (
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
)

// judgeDamage goes by checksums, as a reader of each disk would.
func (v verdict) judgeDamage() {
	for _, topic := range v.Metadata().Topics() {
		for index, state := range topic.Partitions {
			copies := map[[2]int64][]*batch.Batch{}
			onLeader := map[[2]int64]bool{}
			for _, id := range state.Replicas {
				_, batches, _ := v.Replica(topic.Name, int32(index), id) // it is one
				for _, b := range batches {
					copies[placeOf(b)] = append(copies[placeOf(b)], b)
					onLeader[placeOf(b)] = onLeader[placeOf(b)] || id == state.Leader && !b.PassesChecksum()
				}
			}
			for place, all := range copies {
				damaged := slices.DeleteFunc(slices.Clone(all), (*batch.Batch).PassesChecksum)
				if len(damaged) == 0 {
					continue
				}
				kind := audit.CorruptCopy
				if onLeader[place] || len(damaged) == len(all) {
					kind = audit.Corrupt
				}
				// Replicas can have compacted the batch to different sizes.
				for n := range slices.MaxFunc(damaged, byCount).Count() {
					v.add(kind, n < slices.MinFunc(damaged, byCount).Count(), true)
				}
			}
		}
	}
}

func byCount(a, b *batch.Batch) int { return int(a.Count() - b.Count()) }
