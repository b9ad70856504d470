package sharegroup

import (
	"maps"
	"testing"

	"github.com/ksim/ksim/internal/assignor"
)

func TestDealingLeavesNobodyOutAndMovesNothingWithoutCause(t *testing.T) {
	var partitions []assignor.Partition
	for index := range int32(7) {
		partitions = append(partitions, assignor.Partition{Index: index})
		var takers []taker
		for range 16 {
			takers = append(takers, taker{})
			for again := range 2 {
				for i := range takers {
					takers[i].had, takers[i].gets = takers[i].gets, assignor.Set{}
				}
				deal(partitions, takers)
				dealt := assignor.Set{}
				for _, taker := range takers {
					maps.Copy(dealt, taker.gets)
					if len(taker.gets) == 0 || again == 1 && !taker.had.Within(taker.gets) {
						t.Fatalf("of %d partitions for %d, one had %v and gets %v",
							len(partitions), len(takers), taker.had, taker.gets)
					}
				}
				if len(dealt) != len(partitions) {
					t.Fatalf("%d members get %d of %d partitions", len(takers), len(dealt), len(partitions))
				}
			}
		}
	}
}
