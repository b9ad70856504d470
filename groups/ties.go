package groups

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"unicode/utf16"

	"github.com/ksim/ksim/internal/metadata"
)

// JavaHash is the hash code of a string in Java, which decides where a group lives and how ties are broken.
func JavaHash(s string) (hash int32) {
	for _, unit := range utf16.Encode([]rune(s)) {
		hash = 31*hash + int32(unit)
	}
	return hash
}

// HashOrder compares strings by their place in a small hash table of Java's.
func HashOrder(a, b string) int {
	bucket := func(name string) uint32 {
		hash := uint32(JavaHash(name))
		return (hash ^ hash>>16) % 16
	}
	return cmp.Compare(bucket(a), bucket(b))
}

// stateTableOrder sorts names, given oldest first, by their place in the table in which a coordinator keeps
// its state. That lists the newest of a slot first.
func stateTableOrder(names []string) []string {
	slot := func(name string) uint64 { return metadata.TableSlot(JavaHash(name), len(names)+1) }
	names = slices.Clone(names)
	slices.Reverse(names)
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(slot(a), slot(b)) })
	return names
}

// scalaHashOrder compares strings by their place in Scala's immutable map, which branches on five bits
// of a mixed hash at a time, the lowest first.
func scalaHashOrder(a, b string) int {
	mixed := func(name string) uint32 {
		hash := uint32(JavaHash(name))
		hash += ^(hash << 9)
		hash ^= hash >> 14
		hash += hash << 4
		return hash ^ hash>>10
	}
	x, y := mixed(a), mixed(b)
	shift := bits.TrailingZeros32(x^y) / 5 * 5
	return cmp.Compare(x>>shift%32, y>>shift%32)
}

// mostVoted gives a tie to the name that comes first in an order. Without votes it is "".
func mostVoted(votes map[string]int, order func(a, b string) int) string {
	if len(votes) == 0 {
		return ""
	}
	return slices.MinFunc(slices.Sorted(maps.Keys(votes)), func(a, b string) int {
		return cmp.Or(cmp.Compare(votes[b], votes[a]), order(a, b))
	})
}
