package trace

// chunkSize keeps a short trace small, and lets a long one grow without copying.
const chunkSize = 32

// ring keeps the latest of what was added. Its user names the same capacity in every call.
type ring[T any] struct {
	chunks []*[chunkSize]T
	added  int
	// next is the place of the next item, and size how many are kept.
	next, size int
}

// push returns the place of a new item. If full, that still holds the oldest, which is to be overwritten.
func (r *ring[T]) push(capacity int) (item *T, full bool) {
	if full = r.size == capacity; !full {
		if r.size%chunkSize == 0 {
			r.chunks = append(r.chunks, new([chunkSize]T))
		}
		r.size++
	}
	item = r.place(r.next)
	r.added++
	if r.next++; r.next == capacity {
		r.next = 0
	}
	return item, full
}

func (r *ring[T]) place(i int) *T { return &r.chunks[uint(i)/chunkSize][uint(i)%chunkSize] }

// at returns the item that was added as the i-th, which must still be kept.
func (r *ring[T]) at(i int) *T { return r.place(i % r.size) }

func (r *ring[T]) dropped() int { return r.added - r.size }

func (r *ring[T]) appendLast(dst []T, n int) []T {
	for i := r.added - min(n, r.size); i < r.added; i++ {
		dst = append(dst, *r.at(i))
	}
	return dst
}
