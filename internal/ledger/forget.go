package ledger

import (
	"maps"
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/retries"
)

// forgetOldEpochs closes the account of the older half of a partition's epochs. What they have lost
// stays lost, and the rest is taken for safe while the log has what followed it.
func (p *Partition) forgetOldEpochs() {
	l, horizon := p.ledger, slices.Sorted(maps.Keys(p.branches))[len(p.branches)/2]
	l.drop(oldEpochs)
	v := l.conclude(func(at place) bool { return at.Partition == p && at.epoch < horizon }).of(p)
	v.doubtForgotten()
	v.until, v.reaches = horizon, nil
	for _, f := range v.judge(nil) {
		if f.Kind == audit.Lost || f.Kind == audit.Truncated || f.Kind == audit.Vanished {
			l.settle(f)
		}
	}
	for epoch, b := range p.branches {
		if b.parent != nil && b.parent.epoch < horizon {
			b.parent = nil
		}
		if epoch < horizon {
			delete(p.branches, epoch)
		}
	}
	p.horizon, p.forgottenEnd = horizon, 0
	if end := v.rememberedFrom(); v.log != nil && v.log.Start() < end {
		p.forgottenEnd = end
	}
}

const oldEpochs = "the oldest leader epochs, whose records' loss it would now miss"

// rememberedFrom returns the first offset of the log that an epoch wrote which is not forgotten, or 0.
func (v *view) rememberedFrom() (first int64) {
	for b := range v.tipOf(v.log).path() {
		first = b.start
	}
	return first
}

// doubtForgotten asks whether the log was cut back into the forgotten epochs.
func (v *view) doubtForgotten() {
	if v.forgottenEnd > 0 && !v.gone && v.rememberedFrom() < v.forgottenEnd {
		v.ledger.blind(oldEpochs+", and the log was cut back that far", audit.Lost, audit.Vanished)
	}
}

// forgetDeleted keeps only the findings of the partitions that were deleted first, if there are too many.
func (l *Ledger) forgetDeleted() {
	if len(l.deleted) <= maxHistory {
		return
	}
	old := l.deleted[:len(l.deleted)-maxHistory/2]
	for _, p := range old {
		delete(l.byKey, p.key)
	}
	forgotten := func(p *Partition) bool { return l.byKey[p.key] != p }
	views := l.conclude(func(at place) bool { return forgotten(at.Partition) })
	for _, p := range old {
		l.settle(p.judgeDisputes(views.of(p).judge(nil), p.disputes)...)
	}
	l.partitions = slices.DeleteFunc(l.partitions, forgotten)
	l.deleted = slices.Delete(l.deleted, 0, len(old))
}

// conclude passes the last verdict on the retried records, transactions and commits that rest on old
// places. The views that it returns know which copies were replaced.
func (l *Ledger) conclude(old func(place) bool) views {
	views := views{}
	l.concludeFamilies(views, func(f family) bool {
		return slices.ContainsFunc(f.Copies, func(c retries.Copy) bool { return old(placeOf(c.Place)) })
	})
	l.decided = slices.DeleteFunc(l.decided, func(t *Transaction) bool {
		over := slices.ContainsFunc(t.shares, func(s share) bool { return old(s.place) })
		if over {
			l.settle(t.judge(nil, views)...)
			l.shares -= len(t.shares)
		}
		return over
	})
	for _, c := range l.commits {
		if old(c.receipt.last) && !c.receipt.last.gone {
			if f, lost := c.judge(); lost {
				l.settle(f)
			}
		}
	}
	return views
}
