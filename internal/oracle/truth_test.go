package oracle

import (
	"fmt"
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/metadata"
)

// acknowledged is a count of the report that is no kind of finding.
const acknowledged audit.Kind = "acknowledged"

// bounds hold a count.
type bounds struct{ least, most int }

func (b bounds) meets(other bounds) bool { return b.least <= other.most && other.least <= b.most }

func (b bounds) String() string {
	if b.least == b.most {
		return fmt.Sprint(b.least)
	}
	return fmt.Sprintf("%d to %d", b.least, b.most)
}

// truth is the oracle's verdict. Its bounds differ only where a read-back has two fair readings.
type truth map[audit.Kind]bounds

func (t truth) add(kind audit.Kind, surely, perhaps bool) {
	b := t[kind]
	count(&b.least, surely)
	count(&b.most, surely || perhaps)
	t[kind] = b
}

func count(n *int, holds bool) {
	if holds {
		*n++
	}
}

// stored is what has become of an entry.
type stored struct {
	// kept is in the leader's log, or was deleted on purpose. expired is not, but a follower deleted it in good time.
	kept, deleted, expired bool
	ending                 ending
}

func (s stored) gone() bool { return !s.kept && !s.expired }

// copies counts those of one message.
type copies struct{ kept, deleted, expired, gone, committed, aborted, unended, readable int }

// verdict is the judging of a cluster whose clients have ended, and whose partitions all have leaders.
type verdict struct {
	*history
	truth
	fates  map[entry]stored
	copies map[*message]copies
	// offsetsHarmed says that a commit, or the marker of one, may be gone.
	offsetsHarmed bool
}

func (h *history) judge() truth {
	h.look()
	v := verdict{history: h, truth: truth{}, fates: map[entry]stored{}, copies: map[*message]copies{}}
	for p, l := range h.logs {
		v.readBack(l)
		if p.topic == metadata.OffsetsTopic {
			v.offsetsHarmed = v.offsetsHarmed || l.troubled || slices.ContainsFunc(l.everStored(), func(e entry) bool { return !v.fates[e].kept })
		} else {
			v.countCopies(l)
			v.judgeOrder(l.kept())
		}
	}
	for _, m := range h.messages {
		v.judgeMessage(m)
	}
	for _, a := range h.attempts {
		for _, m := range a.messages {
			if !m.isForgotten() {
				v.add(audit.Refused, !a.acknowledged, m.producer.Acks == 0)
			}
		}
	}
	for _, t := range h.transactions {
		v.judgeTransaction(t)
	}
	for _, t := range h.forgotten { // the logs still have them, and can lose their markers
		isUnended := func(m *message) bool { return v.copies[m].unended > 0 }
		v.add(audit.HangingTransaction, false, slices.ContainsFunc(t.messages, isUnended))
	}
	v.judgeFetches()
	v.judgeSkips()
	v.judgeCommits()
	v.judgeDamage()
	return v.truth
}

func (v verdict) readBack(l *logs) {
	for e := range l.expired {
		v.fates[e] = stored{expired: true}
	}
	log, present := l.kept(), l.entries(l.elected)
	for i, e := range log {
		v.fates[e] = stored{kept: true, deleted: !slices.Contains(present, e), ending: endingOf(log, i)}
	}
	for i, e := range present { // a power loss can undo a trim, and take the marker
		v.fates[e] = stored{kept: true, ending: endingOf(present, i)}
	}
}

func (v verdict) countCopies(l *logs) {
	for _, e := range l.everStored() {
		if e.IsControl() {
			continue
		}
		m, s := v.messageAt(e), v.fates[e]
		c := v.copies[m]
		count(&c.kept, s.kept)
		count(&c.deleted, s.deleted)
		count(&c.expired, s.expired)
		count(&c.gone, s.gone())
		count(&c.committed, s.kept && s.ending == commitMarker)
		count(&c.readable, s.kept && s.ending == commitMarker && !s.deleted)
		count(&c.aborted, s.kept && s.ending == abortMarker)
		count(&c.unended, s.kept && s.ending == noMarker)
		v.copies[m] = c
	}
}

func (v verdict) judgeMessage(m *message) {
	c, t := v.copies[m], m.transaction
	v.add(acknowledged, m.acknowledged, false)
	for n := 2; n <= c.kept+c.expired; n++ {
		v.add(audit.Duplicated, n <= c.committed || t == nil && n <= c.kept, true)
	}
	if m.mayBeRetry() && c.kept > 0 {
		v.add(audit.Duplicated, false, true)
	}
	for range c.gone + c.expired {
		v.add(audit.Truncated, !m.acknowledged && m.attempts == 1 && c.gone > 0 && t == nil, !m.acknowledged || m.attempts > 1)
	}
	switch {
	case !m.acknowledged:
	case t == nil:
		v.add(audit.Lost, c.kept+c.expired == 0, c.kept == 0)
	case t.toldCommitted:
		v.add(audit.Lost, c.committed+c.unended+c.deleted+c.expired == 0, c.committed+c.unended == 0)
	case t.toldAborted:
		v.add(audit.Aborted, c.committed == 0, true)
	default: // its application does not know how it ended
		v.add(audit.Aborted, !t.askedCommit && !t.followsUnansweredEnd && c.aborted > 0 && c.aborted == c.kept, c.committed == 0 || !t.askedCommit || v.logs[m.partition].troubled)
		v.add(audit.Lost, false, c.committed+c.unended == 0 && (t.askedCommit || t.followsUnansweredEnd || c.kept == 0))
	}
}

// judgeOrder counts the messages whose first copy is behind one that their producer first sent later.
func (v verdict) judgeOrder(log []entry) {
	latest, seen := map[*producer]int{}, map[*message]bool{}
	for _, e := range log {
		if e.IsControl() || seen[v.messageAt(e)] || v.messageAt(e).isForgotten() {
			continue
		}
		m := v.messageAt(e)
		v.add(audit.Reordered, latest[m.producer] > m.firstSent, m.mayBeRetry())
		seen[m], latest[m.producer] = true, max(latest[m.producer], m.firstSent)
	}
}

func (v verdict) judgeTransaction(t *transaction) {
	var readable, committed, failed, harmed, hangs, unended bool
	for _, m := range t.messages {
		c := v.copies[m]
		readable, committed = readable || m.acknowledged && c.readable > 0, committed || c.committed+c.expired+c.deleted > 0
		failed = failed || m.acknowledged && c.committed+c.deleted+c.expired == 0
		harmed = harmed || c.committed == 0
		hangs, unended = hangs || c.unended > c.deleted, unended || c.unended > 0
		// A stale replica can be elected without a marker that was deleted.
		unended = unended || c.deleted > 0 && v.logs[m.partition].troubled
	}
	offsetsAtRisk := t.hasOffsets && v.offsetsHarmed
	mayCommit := committed || t.hasOffsets && (t.askedCommit || t.followsUnansweredEnd) || offsetsAtRisk
	v.add(audit.PartialTransaction, readable && failed, mayCommit && (harmed || offsetsAtRisk))
	// A coordinator that is short of replicas cannot end one, which is then merely open.
	hasEnded := t.toldCommitted || t.toldAborted || !v.lacksBroker()
	v.add(audit.HangingTransaction, hangs && hasEnded, unended || offsetsAtRisk)
	v.add(audit.MisappliedTransaction, readable && !t.askedCommit, mayCommit && !t.toldCommitted || t.followsUnansweredEnd)
}
