package core

import (
	"cmp"
	"slices"

	"github.com/ksim/ksim/internal/metadata"
)

// topicEntry opens an entry of a list of topics: its name or id, and its partitions.
type topicEntry[T, P any] func(*T) (partitionRef, *[]P)

// joinTopics moves the partitions of a topic's later entries to its first.
func joinTopics[T, P any](topics []T, open topicEntry[T, P]) (joined []T) {
	positions := map[partitionRef]int{}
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

// eachOnce lists each partition once, and no topic without one.
func eachOnce[T any](topics []T, open topicEntry[T, int32]) (listed []T) {
	for _, t := range joinTopics(topics, open) {
		_, indexes := open(&t)
		if *indexes = slices.Compact(slices.Sorted(slices.Values(*indexes))); len(*indexes) > 0 {
			listed = append(listed, t)
		}
	}
	return listed
}

// withoutRepeats keeps the first answer for each partition.
func withoutRepeats[T, P any](topics []T, open topicEntry[T, P], index func(P) int32) []T {
	topics = joinTopics(topics, open)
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

// tidyOffsets shapes an answer about offsets, of whose partitions some number were passed to the
// coordinator. Known topics without partitions are left out. Kafka joins repeated topics only if it
// has errors of the broker's own to merge in.
func tidyOffsets[T, P any](image *metadata.Image, topics []T, passed int, open topicEntry[T, P]) (tidy []T) {
	listed := 0
	for _, t := range topics {
		if name, partitions := open(&t); len(*partitions) > 0 || cmp.Or(image.Topic(name.topic), image.TopicByID(name.topicID)) == nil {
			tidy, listed = append(tidy, t), listed+max(len(*partitions), 1)
		}
	}
	if listed > passed {
		return joinTopics(tidy, open)
	}
	return tidy
}
