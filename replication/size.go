package replication

// Size returns the bytes of the log's segments.
func (l *Log) Size() (size int64) {
	for _, s := range l.segments {
		size += s.size
	}
	return size
}
