package assignor

import "maps"

// SetOf is a set of partitions or tasks. Where a member holds them, each has the epoch since which it does; else 0.
type SetOf[T comparable] map[T]int32

// Has reports whether an item is in the set.
func (s SetOf[T]) Has(item T) bool {
	_, ok := s[item]
	return ok
}

// Split returns the items that pass a test, and the others.
func (s SetOf[T]) Split(test func(T) bool) (passed, others SetOf[T]) {
	passed, others = SetOf[T]{}, SetOf[T]{}
	for item, since := range s {
		if test(item) {
			passed[item] = since
		} else {
			others[item] = since
		}
	}
	return passed, others
}

// Overlaps reports whether the sets have an item in common.
func (s SetOf[T]) Overlaps(other SetOf[T]) bool {
	common, _ := s.Split(other.Has)
	return len(common) > 0
}

// Within reports whether the other set has all of these items.
func (s SetOf[T]) Within(other SetOf[T]) bool {
	_, outside := s.Split(other.Has)
	return len(outside) == 0
}

// With returns the items of both sets.
func (s SetOf[T]) With(other SetOf[T]) SetOf[T] {
	both := SetOf[T]{}
	maps.Copy(both, s)
	maps.Copy(both, other)
	return both
}

// HeldSince returns the same items, all with one epoch.
func (s SetOf[T]) HeldSince(epoch int32) SetOf[T] {
	relabelled := SetOf[T]{}
	for item := range s {
		relabelled[item] = epoch
	}
	return relabelled
}
