package replication

import (
	"slices"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/clock"
)

// cleaning is one pass of the cleaner over a log, from its first batch on.
type cleaning struct {
	log          *Log
	now, horizon int64
	latest       map[string]place
	// inTransaction holds the producers that had a batch since their last marker.
	inTransaction map[int64]bool
	// idleMarkers holds the offsets of the markers whose transactions have no batch left.
	idleMarkers map[int64]bool
	removed     int
}

// place names a record by its position, since an uncompressed batch may state any offsets.
type place struct {
	batch *batch.Batch
	index int
}

func (l *Log) newCleaning(dirty []*batch.Batch, now clock.Time) *cleaning {
	c := &cleaning{
		log: l, now: l.date(now), latest: map[string]place{}, inTransaction: map[int64]bool{},
		idleMarkers: map[int64]bool{},
	}
	c.horizon = c.now + l.Config.TopicValue("delete.retention.ms").Int() // an overflow means none, as in Kafka
	for _, b := range dirty {
		if b.IsControl() || l.Aborted(b) {
			continue
		}
		for i, r := range b.StoredRecords() {
			if r.Key != nil {
				c.latest[string(r.Key)] = place{b, i}
			}
		}
	}
	return c
}

// clean returns what is left of a batch, or nil.
func (c *cleaning) clean(b *batch.Batch, keepHeader bool) *batch.Batch {
	kept, expiring := c.survivors(b)
	c.removed += int(b.Count()) - len(kept)
	horizon := b.DeleteHorizon()
	if expiring && horizon < 0 {
		horizon = c.horizon
	}
	switch {
	case len(kept) == 0 && !keepHeader && !c.log.holdsProducerState(b):
		return nil
	case len(kept) == int(b.Count()) && horizon == b.DeleteHorizon():
		return b
	}
	return b.Retain(kept, horizon)
}

// survivors returns the records that stay, and whether some of them stay only until a delete horizon.
func (c *cleaning) survivors(b *batch.Batch) (kept []batch.Record, expiring bool) {
	expired := b.DeleteHorizon() >= 0 && b.DeleteHorizon() <= c.now
	if b.IsControl() {
		return c.survivingMarker(b, expired)
	}
	if b.IsTransactional() {
		c.inTransaction[b.ProducerID()] = true
	}
	if c.log.Aborted(b) {
		return nil, false
	}
	for i, r := range b.StoredRecords() {
		latest, known := c.latest[string(r.Key)]
		if r.Key != nil && (!known || latest == place{b, i}) && (r.Value != nil || !expired) {
			kept = append(kept, r)
		}
	}
	return kept, slices.ContainsFunc(kept, func(r batch.Record) bool { return r.Value == nil })
}

// survivingMarker treats a marker like a tombstone once an earlier pass has removed its transaction.
func (c *cleaning) survivingMarker(b *batch.Batch, expired bool) (kept []batch.Record, expiring bool) {
	if b.Count() == 0 {
		return nil, false
	}
	needed := c.inTransaction[b.ProducerID()]
	delete(c.inTransaction, b.ProducerID())
	if needed {
		return b.StoredRecords(), false
	}
	if c.idleMarkers[b.Base] = true; expired {
		return nil, false
	}
	return b.StoredRecords(), true
}

// forgetEmptyTransactions keeps a consumer from being told of an abort whose marker it might never
// see. It would take the producer's next transaction for aborted.
func (c *cleaning) forgetEmptyTransactions() {
	for _, ts := range []*transactions{&c.log.producers.transactions, &c.log.producers.saved.transactions} {
		ts.ended = slices.DeleteFunc(slices.Clone(ts.ended), func(t endedTransaction) bool {
			return c.idleMarkers[t.marker]
		})
	}
}

// holdsProducerState reports whether a replica needs the batch's header to know a live producer's
// sequence or, if that has written nothing in its epoch, the epoch.
func (l *Log) holdsProducerState(b *batch.Batch) bool {
	p := l.producers.byID[b.ProducerID()]
	if p == nil || l.producers.forgetIfExpired(b.ProducerID(), l.Expiry) {
		return false
	}
	if n := len(p.recent); n > 0 {
		return p.recent[n-1].last == b.Last
	}
	return b.IsControl() && b.ProducerEpoch() == p.epoch
}
