package ledger

import (
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/metadata"
)

// gaps returns the offsets that a log's last batches lack, from an offset on. Only compaction leaves such gaps. They
// are looked for once the log is in danger, so compaction itself costs nothing.
func (p *Partition) gaps(from int64, batches []*batch.Batch) (gaps []stretch) {
	if len(batches) == 0 {
		return nil
	}
	log := p.tipAfter(batches)
	present := func(first, end int64) {
		if first > from {
			for b, leaves := range log.path() {
				if gap := (stretch{b.epoch, b.start, leaves}).within(from, first); gap.size() > 0 {
					gaps = append(gaps, gap)
				}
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
	return gaps
}

// noteCompacted excuses the gaps of a log, but for what a stale replica has compacted, which was lost before.
func (p *Partition) noteCompacted(from int64, batches []*batch.Batch) {
	for _, gap := range p.gaps(from, batches) {
		for _, s := range p.forfeited.missing(gap.within(gap.first, p.inLine(gap.epoch))) {
			p.compacted.keep(p, s, struct{}{}, "the oldest compacted offsets, which it may now count as lost")
		}
	}
}

// compactedWhileLost returns the lost records that a log claims, and has compacted away. Its election does not bring
// those back.
func (p *Partition) compactedWhileLost(log Log) (lost []stretch) {
	t := p.tipOf(log)
	if t.branch == nil || p.inLine(t.branch.epoch) >= t.end && len(p.forfeited) == 0 {
		return nil
	}
	for _, gap := range p.compacted.without(p.gaps(log.Start(), log.From(0))) {
		held := p.inLine(gap.epoch)
		lost = append(lost, p.forfeited.within(gap.within(gap.first, held))...)
		if stale := gap.within(held, gap.end); stale.size() > 0 {
			lost = append(lost, stale)
		}
	}
	return lost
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
