package trace

// Cursor is a reader's place in a Log. The zero Cursor is at the start.
type Cursor struct{ traffic, rest int }

// Read visits the events that were added since the cursor last read, without copying them. Writes
// and their answers come after all the others.
func (l *Log) Read(cursor *Cursor, visit func(*Event)) {
	l.rest.read(&cursor.rest, visit)
	l.traffic.read(&cursor.traffic, visit)
}

func (r *ring) read(next *int, visit func(*Event)) {
	for *next = max(*next, r.added-Capacity); *next < r.added; *next++ {
		visit(r.at(*next))
	}
}
