package metadata

import "math/bits"

// TableSlot is the place of a hash in one of the tables in which Kafka's controller and coordinators keep
// their state, once it has room for so many entries. Some of their choices go by that order.
func TableSlot(hash int32, room int) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	slotBits := max(1, bits.Len(uint((3*room+3)/4-1)))
	return uint64(hash) * goldenRatio >> (64 - slotBits)
}
