package ledger

import (
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/metadata"
)

// noteCompacted notes the offsets that a log's last batches lack, from an offset on. Only compaction
// leaves such gaps. They are looked for once the log is in danger, so compaction itself costs nothing.
// What a stale replica compacts was lost before.
func (p *Partition) noteCompacted(from int64, batches []*batch.Batch) {
	if len(batches) == 0 {
		return
	}
	log := p.tipAfter(batches)
	present := func(first, end int64) {
		if first > from {
			for b, leaves := range log.path() {
				p.compacted.keep(p, stretch{b.epoch, b.start, min(leaves, p.inLine(b.epoch))}.within(from, first), struct{}{}, "the oldest compacted offsets, which it may now count as lost")
			}
		}
		from = max(from, end)
	}
	for _, b := range batches {
		if int64(b.Count()) == b.Last+1-b.Base {
			present(b.Base, b.Last+1)
			continue
		}
		for _, r := range b.StoredRecords() {
			present(min(r.Offset, b.Last+1), min(r.Offset, b.Last)+1)
		}
		present(b.Last+1, b.Last+1)
	}
}

// noteCompaction looks at the logs that have something which a leader lacks.
func (p *Partition) noteCompaction(holders []holder, leader tip) {
	for _, h := range holders {
		if h.branch != nil && leader.reach(h.branch.epoch) < h.end {
			p.noteCompacted(h.log.Start(), h.log.From(0))
		}
	}
}

func (v *view) leaderTip() tip {
	if v.leader == metadata.NoBroker {
		return tip{}
	}
	return v.tipOf(v.log)
}
