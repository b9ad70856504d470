package protocol

import (
	"slices"

	"github.com/ksim/ksim/internal/metadata"
)

// TopicEntry opens an entry of a list of topics: its name or id, and its partitions.
type TopicEntry[T, P any] func(*T) (PartitionRef, *[]P)

// JoinTopics moves the partitions of a topic's later entries to its first.
func JoinTopics[T, P any](topics []T, open TopicEntry[T, P]) (joined []T) {
	positions := map[PartitionRef]int{}
	for _, t := range topics {
		name, partitions := open(&t)
		if i, again := positions[name]; again {
			_, first := open(&joined[i])
			*first = append(*first, *partitions...)
		} else {
			*partitions = slices.Clone(*partitions)
			positions[name], joined = len(joined), append(joined, t)
		}
	}
	return joined
}

// EachOnce lists each partition once, and no topic without one.
func EachOnce[T any](topics []T, open TopicEntry[T, int32]) (listed []T) {
	for _, t := range JoinTopics(topics, open) {
		_, indexes := open(&t)
		if *indexes = slices.Compact(slices.Sorted(slices.Values(*indexes))); len(*indexes) > 0 {
			listed = append(listed, t)
		}
	}
	return listed
}

// WithoutRepeats keeps the first answer for each partition.
func WithoutRepeats[T, P any](topics []T, open TopicEntry[T, P], index func(P) int32) []T {
	topics = JoinTopics(topics, open)
	for i := range topics {
		_, partitions := open(&topics[i])
		seen := map[int32]bool{}
		*partitions = slices.DeleteFunc(*partitions, func(p P) (again bool) {
			again, seen[index(p)] = seen[index(p)], true
			return again
		})
	}
	return topics
}

// PartitionRef is a partition as a message names it: with its topic's name or id, by the message's version.
type PartitionRef struct {
	Topic   string
	TopicID metadata.TopicID
	Index   int32
}
