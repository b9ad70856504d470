package ledger

import (
	"maps"
	"math"
	"slices"
)

// Clear forgets what clients have sent, read and committed, and every verdict on that. It keeps what later verdicts
// rest on: the epochs of each log, who acts for which group and what it has read, and
// which transactions are open.
func (l *Ledger) Clear() {
	l.ForgetRetries()
	l.producers, l.bySender, l.commits, l.decided = nil, nil, nil, nil
	l.acknowledged, l.readerCount, l.reads, l.shares = 0, 0, 0, 0
	l.settled, l.unlisted, l.dropped, l.blindTo, l.afterLoss = nil, nil, nil, nil, nil
	for _, tr := range l.transactors {
		if tr.open != nil {
			tr.open.shares, tr.open.torn = nil, nil
		}
	}
	for _, p := range l.partitions {
		p.clear()
	}
}

func (p *Partition) clear() {
	p.retries.ForgetBelow(math.MaxInt64)
	p.acknowledged, p.unacknowledged, p.aborted, p.restored = nil, nil, nil, nil
	p.keepReads()
	p.readBy, p.commits, p.disputes, p.forgottenEnd = nil, nil, nil, 0
	for _, w := range []*window{&p.unwritable, &p.unreadable} {
		if n := len(w.causes); n > 0 {
			*w = window{w.causes[n-1:], p.ledger.Cluster.Now(), p.ledger.Cluster.Hidden()}
		}
	}
}

// keepReads keeps what was read and committed of the records that are left, or a commit would be taken for a skip.
func (p *Partition) keepReads() {
	log := p.view().log
	isDeleted := func(s span[struct{}]) bool { return log != nil && s.end <= log.Start() }
	for _, r := range p.readBy { // a set is the same in any order
		for _, s := range r.longAgo {
			p.readBefore.add(s.stretch, struct{}{})
		}
		for _, own := range r.passes {
			p.readBefore.add(own.stretch, struct{}{})
		}
	}
	p.readBefore, p.readBeforeUntil = slices.DeleteFunc(p.readBefore, isDeleted), p.ledger.Order(nil, 1)
	for _, byGroup := range []map[string]*spans[struct{}]{p.readFor, p.passedBy} {
		maps.DeleteFunc(byGroup, func(_ string, set *spans[struct{}]) bool {
			*set = slices.DeleteFunc(*set, isDeleted)
			return len(*set) == 0
		})
	}
}
