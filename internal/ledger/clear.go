package ledger

import "math"

// Clear forgets what clients have sent, read and committed, and every verdict on that. It keeps what later verdicts
// rest on: the epochs of each log, who acts for which group, and which transactions are open.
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
	p.readBy, p.readFor, p.commits, p.passedBy, p.forgottenEnd = nil, nil, nil, nil, 0
	p.disputes = nil
	p.RestoredReads() // or a commit of what was read before would be taken for a skip
	for _, w := range []*window{&p.unwritable, &p.unreadable} {
		if n := len(w.causes); n > 0 {
			*w = window{w.causes[n-1:], p.ledger.Cluster.Now(), p.ledger.Cluster.Hidden()}
		}
	}
}
