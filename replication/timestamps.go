package replication

import "github.com/ksim/ksim/internal/batch"

// Found is a record that a search by time led to.
type Found struct {
	Offset, Timestamp int64
	LeaderEpoch       int32
}

// FirstAtOrAfter finds the first record whose timestamp is not before millis.
func (l *Log) FirstAtOrAfter(millis int64) (Found, bool) {
	for _, b := range l.Batches() {
		if b.MaxTimestamp() < millis {
			continue
		}
		found, ok := firstIn(b, func(r batch.Record) bool { return r.Timestamp >= millis && r.Offset >= l.start })
		if ok {
			return found, true
		}
	}
	return Found{}, false
}

// Latest finds the first of the records with the highest timestamp. Like Kafka, it also looks below the
// log start, as long as those records' segment is there. A header can name a time that no record has:
// with trustHeader, its batch's first record is found then.
func (l *Log) Latest(trustHeader bool) (Found, bool) {
	var latest *batch.Batch
	for _, b := range l.batches {
		if latest == nil || b.MaxTimestamp() > latest.MaxTimestamp() {
			latest = b
		}
	}
	if latest == nil {
		return Found{}, false
	}
	found, ok := firstIn(latest, func(r batch.Record) bool { return r.Timestamp == latest.MaxTimestamp() })
	if ok || !trustHeader {
		return found, ok
	}
	return Found{Offset: latest.Base, Timestamp: latest.MaxTimestamp(), LeaderEpoch: latest.LeaderEpoch()}, true
}

func firstIn(b *batch.Batch, matches func(batch.Record) bool) (Found, bool) {
	for _, r := range b.StoredRecords() {
		if matches(r) {
			return Found{Offset: r.Offset, Timestamp: r.Timestamp, LeaderEpoch: b.LeaderEpoch()}, true
		}
	}
	return Found{}, false
}
