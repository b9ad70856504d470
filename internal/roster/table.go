package roster

import "iter"

// Table is a map that can be forked at no cost. Its zero value is empty.
type Table[K comparable, V any] struct {
	own map[K]V
	// A fork reads base for the keys that it has neither set nor deleted.
	base    map[K]V
	deleted map[K]bool
	size    int
}

// Fork returns a table whose changes do not show in this one, which must be no fork itself. While the fork is in use,
// this one may take only the changes that the fork has taken.
func (t *Table[K, V]) Fork() Table[K, V] { return Table[K, V]{base: t.own, size: t.size} }

// Len counts the keys.
func (t *Table[K, V]) Len() int { return t.size }

// Lookup returns a key's value, and whether it has one.
func (t *Table[K, V]) Lookup(key K) (value V, found bool) {
	if value, found = t.own[key]; !found && !t.deleted[key] {
		value, found = t.base[key]
	}
	return value, found
}

// Get returns the zero value for a key that has none.
func (t *Table[K, V]) Get(key K) V {
	value, _ := t.Lookup(key)
	return value
}

// Has reports whether a key has a value.
func (t *Table[K, V]) Has(key K) bool {
	_, found := t.Lookup(key)
	return found
}

// Set gives a key a value.
func (t *Table[K, V]) Set(key K, value V) {
	if !t.Has(key) {
		t.size++
	}
	if t.own == nil {
		t.own = map[K]V{}
	}
	t.own[key] = value
}

// Delete does nothing for a key without a value.
func (t *Table[K, V]) Delete(key K) {
	if !t.Has(key) {
		return
	}
	t.size--
	if delete(t.own, key); t.base == nil {
		return
	}
	if t.deleted == nil {
		t.deleted = map[K]bool{}
	}
	t.deleted[key] = true
}

// All yields the entries in no order.
func (t *Table[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for key, value := range t.own {
			if !yield(key, value) {
				return
			}
		}
		for key, value := range t.base {
			if _, set := t.own[key]; !set && !t.deleted[key] && !yield(key, value) {
				return
			}
		}
	}
}

// Keys lists the keys in no order.
func (t *Table[K, V]) Keys() (keys []K) {
	for key := range t.All() {
		keys = append(keys, key)
	}
	return keys
}

// Count adds to a key's count. A table of counts has no key whose count is 0.
func Count[K comparable](counts *Table[K, int], key K, by int) {
	if count := counts.Get(key) + by; count == 0 {
		counts.Delete(key)
	} else {
		counts.Set(key, count)
	}
}
