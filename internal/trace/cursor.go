package trace

// Cursor is a reader's place in a Log. The zero Cursor is at the start.
type Cursor struct{ traffic, rest int }

// Read visits the events that were added since the cursor last read, without copying them. Writes
// and their answers come after all the others.
func (l *Log) Read(cursor *Cursor, visit func(*Event)) {
	if cursor.rest == l.rest.added && cursor.traffic == l.traffic.added {
		return
	}
	read(&l.rest, &cursor.rest, visit)
	read(&l.traffic, &cursor.traffic, visit)
}

func read(r *ring[Event], next *int, visit func(*Event)) {
	for *next = max(*next, r.dropped); *next < r.added; *next++ {
		visit(r.at(*next))
	}
}
