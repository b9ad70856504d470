package ledger

import (
	"github.com/ksim/ksim/audit"
)

// Stock is the records that a partition had committed when it was saved. It is never modified, so all clusters that
// start from one snapshot share it.
type Stock struct {
	records spans[struct{}]
	// Corrupted says that some replica has a damaged batch.
	Corrupted bool
}

// TakeStock lists a log's records below its last stable offset, without markers and what was aborted.
func TakeStock(log Log, stable int64) (stock Stock) {
	for _, b := range log.From(0) {
		if b.Last < stable && !b.IsControl() && !log.Aborted(b) {
			for _, s := range storedIn(b) {
				stock.records.add(s.within(log.Start(), stable), struct{}{})
			}
		}
	}
	return stock
}

// Restored notes the records that a partition begins with. They do not count as acknowledged, but their loss is told.
func (p *Partition) Restored(stock Stock) { p.restored, p.corrupted = stock.records, stock.Corrupted }

// RestoredEpoch notes what an epoch wrote in a restored log, behind the records of a parent epoch or of none. The logs
// that start lowest must come first, as they know the most.
func (p *Partition) RestoredEpoch(epoch, parent int32, start, end int64) {
	b := p.branches[epoch]
	if b == nil {
		b = &branch{epoch: epoch, start: start, parent: p.branches[parent]}
		put(&p.branches, epoch, b)
	}
	if b.end = max(b.end, end); p.newest == nil || p.newest.epoch < epoch {
		p.newest = b
	}
}

// RestoredCommit notes that a group had passed the records of a restored log up to an offset.
func (p *Partition) RestoredCommit(group string, log Log, offset int64) {
	for b, end := range p.tipAt(log, max(0, min(offset, log.End()))).path() {
		spansOf(&p.passedBy, group).add(stretch{b.epoch, b.start, end}, struct{}{})
	}
}

// RestoredReads notes that any client may have read the restored records before they were saved.
func (p *Partition) RestoredReads() {
	for epoch, b := range p.branches {
		p.readBefore.add(stretch{epoch, 0, b.end}, struct{}{})
	}
}

// judgeRestored finds the restored records that are gone, unless a retry has had them acknowledged since.
func (v *view) judgeRestored(found []audit.Finding) []audit.Finding {
	for _, s := range v.restored {
		for _, gone := range v.live(v.acknowledged.without(v.missing(s.stretch))...) {
			for _, part := range v.split(gone) {
				f, fate := v.finding(audit.Lost, part), v.fateOf(part)
				f.Replicas, f.Cause = fate.had, "restored from the saved state; "+fate.cause()
				found = append(found, f)
			}
		}
	}
	return found
}
