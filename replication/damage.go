package replication

import (
	"slices"

	"github.com/ksim/ksim/internal/batch"
)

// Damage makes this replica's copy of the batch at an offset fail its checksum, and returns it. It returns nil if
// the log has no record there.
func (l *Log) Damage(offset int64) *batch.Batch {
	i := l.search(offset)
	if offset < l.start || i == len(l.batches) || l.batches[i].Base > offset || l.batches[i].Count() == 0 {
		return nil
	}
	l.batches = slices.Clone(l.batches) // readers may hold the old list
	l.batches[i] = l.batches[i].Damage()
	return l.batches[i]
}

// Mend undoes every Damage, and reports whether there was any.
func (l *Log) Mend() bool {
	if !slices.ContainsFunc(l.batches, (*batch.Batch).IsDamaged) {
		return false
	}
	l.batches = slices.Clone(l.batches)
	for i, b := range l.batches {
		l.batches[i] = b.Whole()
	}
	return true
}

// Recover checks the active segment, as a broker does that starts after a crash. It cuts the log at the first
// damaged batch, and returns what it removed. Closed segments were flushed, and are trusted.
func (l *Log) Recover() []*batch.Batch {
	if end := l.RecoveredEnd(); end < l.end {
		return l.cutOnDisk(end)
	}
	return nil
}

// RecoveredEnd is where Recover would cut the log.
func (l *Log) RecoveredEnd() int64 {
	if i := l.firstActiveDamage(len(l.batches)); i < len(l.batches) {
		return l.batches[i].Base
	}
	return l.end
}

// firstActiveDamage returns the position of the first damaged batch of the active segment, or limit if that is less.
func (l *Log) firstActiveDamage(limit int) int {
	if len(l.segments) == 0 {
		return limit
	}
	from := min(l.search(l.active().base), limit)
	if i := slices.IndexFunc(l.batches[from:limit], (*batch.Batch).IsDamaged); i >= 0 {
		return from + i
	}
	return limit
}
