package trace

// Cursor is a reader's place in a Log. The zero Cursor is at the start.
type Cursor struct {
	traffic, rest int
	visited       Event
}

// Read visits the events that were added since the cursor last read. Each is valid during its visit. Writes
// and their answers come after all the others.
func (l *Log) Read(cursor *Cursor, visit func(*Event)) {
	if cursor.rest == l.rest.added && cursor.traffic == l.traffic.added {
		return
	}
	read(&l.rest, &cursor.rest, visit)
	read(&l.traffic, &cursor.traffic, func(t *traffic) {
		cursor.visited = t.event()
		visit(&cursor.visited)
	})
}

func read[T any](r *ring[T], next *int, visit func(*T)) {
	for *next = max(*next, r.dropped); *next < r.added; *next++ {
		visit(r.at(*next))
	}
}
