package batch

import "encoding/binary"

// PartitionOf returns the partition to which the Java client, and those that follow it, send a key.
// The hash is MurmurHash2 with Kafka's seed.
func PartitionOf(key []byte, partitions int) int32 {
	const seed, multiplier = 0x9747b28c, 0x5bd1e995
	hash := seed ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		word := binary.LittleEndian.Uint32(key) * multiplier
		hash = hash*multiplier ^ (word^word>>24)*multiplier
	}
	if len(key) > 0 {
		var tail [4]byte
		copy(tail[:], key)
		hash = (hash ^ binary.LittleEndian.Uint32(tail[:])) * multiplier
	}
	hash = (hash ^ hash>>13) * multiplier
	return int32((hash ^ hash>>15) & 0x7fffffff % uint32(partitions))
}
