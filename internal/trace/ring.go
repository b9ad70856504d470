package trace

import "math"

// chunkSize keeps a short trace small, and lets a long one grow and shrink without copying.
const chunkSize = 32

// firstSize is the room that the first chunk has at first. It is enough for a cluster's start.
const firstSize = 4

// ring keeps the latest of what was added. Items are numbered from 0, and those from dropped on are kept.
type ring[T any] struct {
	chunks         [][]T
	spare          []T
	added, dropped int
}

func (r *ring[T]) size() int { return r.added - r.dropped }

// unbroken is how many of the latest have no dropped one among them.
func (r *ring[T]) unbroken() int {
	if r.dropped == 0 {
		return math.MaxInt
	}
	return r.size()
}

func (r *ring[T]) at(i int) *T {
	return &r.chunks[uint(i)/chunkSize-uint(r.dropped)/chunkSize][uint(i)%chunkSize]
}

func (r *ring[T]) oldest() *T { return r.at(r.dropped) }

// push returns the place of a new item.
func (r *ring[T]) push() *T {
	switch {
	case r.added == 0:
		r.chunks = [][]T{make([]T, firstSize)}
	case r.added == firstSize:
		r.chunks[0] = append(make([]T, 0, chunkSize), r.chunks[0]...)[:chunkSize]
	case r.added%chunkSize == 0:
		if r.spare == nil {
			r.spare = make([]T, chunkSize)
		}
		r.chunks, r.spare = append(r.chunks, r.spare), nil
	}
	r.added++
	return r.at(r.added - 1)
}

func (r *ring[T]) dropOldest() {
	if r.dropped++; r.dropped%chunkSize == 0 {
		r.spare, r.chunks[0] = r.chunks[0], nil
		r.chunks = r.chunks[1:]
	}
}

func (r *ring[T]) appendLast(dst []T, n int) []T {
	for i := r.added - min(n, r.size()); i < r.added; i++ {
		dst = append(dst, *r.at(i))
	}
	return dst
}
