package ledger

import (
	"fmt"
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/retries"
	"github.com/ksim/ksim/internal/trace"
)

// beginning is where a producer's latest transaction began in a partition.
type beginning struct {
	*Transaction
	share share
}

// marker is one that ended a producer's records from an offset on.
type marker struct {
	stretch
	producerID, from int64
	outcome          batch.Outcome
}

// noteMarker remembers a marker that may go against a decision, since a log forgets what it deletes.
func (p *Partition) noteMarker(log Log, b *batch.Batch, m batch.Marker) {
	from, ends := log.EndedBy(b.Base)
	latest, outcome := p.begun[m.ProducerID], outcomeOf(m.Commit)
	if ends && (latest.Transaction == nil || latest.share.first != from || latest.decision != outcome || latest.unasked) {
		p.oddMarkers = remember(p, p.oddMarkers, marker{stretch{b.LeaderEpoch(), b.Base, b.Base + 1}, m.ProducerID,
			from, outcome})
	}
}

// outcomeOf tells what the leader's log makes, or made, of some of the transaction's records.
func (t *Transaction) outcomeOf(v *view, s stretch) batch.Outcome {
	// A log that was cut back has other records, or none, at the offsets of deleted ones.
	if v.log != nil && s.first < v.tipOf(v.log).reach(s.epoch) {
		if outcome := v.log.Outcome(t.producerID, s.first); outcome == batch.Open ||
			outcome != batch.Unknown && s.end > v.log.Start() {
			return outcome
		}
	}
	for _, m := range v.oddMarkers {
		if m.producerID == t.producerID && m.from <= s.first && (tip{v.branches[m.epoch], m.first}).holds(s) &&
			v.keeps(m.stretch) {
			return m.outcome
		}
	}
	return t.decision
}

// markerless says why a part has not ended with the transaction's own marker.
func (t *Transaction) markerless(p *Partition) (why string, remedies []string) {
	if i := slices.IndexFunc(t.drops, func(d Drop) bool {
		return d.Topic == p.topic &&
			d.Partition == p.key.Index
	}); i >= 0 {
		return t.drops[i].Why, []string{t.drops[i].Remedy}
	}
	if t.id == "" {
		return "its coordinator never ended it", nil
	}
	return "its marker is lost, or another came first", nil
}

// parts cuts the shares where only some of their records are gone, since the others still end one way or another.
func (t *Transaction) parts(views views) []share {
	parts := make([]share, 0, len(t.shares))
	for _, s := range t.shares {
		v := views.of(s.Partition)
		add := func(part stretch) {
			if part.size() > 0 {
				parts = append(parts, share{place{s.Partition, part}, s.promise, s.group})
			}
		}
		for _, gone := range v.compacted.without(v.missing(s.stretch)) {
			add(s.within(s.first, gone.first))
			add(gone)
			s.first = gone.end
		}
		add(s.stretch)
	}
	return parts
}

// judge finds the parts of a transaction that have not ended as it was decided.
func (t *Transaction) judge(found []audit.Finding, views views) []audit.Finding {
	var applied, failed *share
	var failure string
	var hangs, misapplied bool
	parts := t.parts(views)
	for i, s := range parts {
		v, fate := views.of(s.Partition), ""
		gone := v.compacted.without(v.missing(s.stretch))
		outcome := t.outcomeOf(v, s.stretch)
		why, remedies := t.markerless(s.Partition)
		whole := func(kind audit.Kind, cause string) {
			f := t.finding(kind, s, cause+": "+why)
			f.SavedBy = remedies
			found = append(found, f)
		}
		switch {
		case len(gone) > 0:
			fate = "is gone: " + v.fateOf(v.split(gone[0])[0]).cause()
		case outcome == batch.Open && t.marked:
			if fate = "has lost its marker, and hangs: " + why; !hangs {
				hangs = true
				whole(audit.HangingTransaction, "is "+spell(t.decision)+
					", but stays open here and holds up read_committed consumers")
			}
			if t.decision == batch.Committed && s.group == "" {
				f := s.finding(audit.Lost, s.stretch)
				f.Cause = "a committed transaction hangs, and is lost if its producer's next marker there is an abort"
				found = append(found, doubt(f))
			}
		case outcome == batch.Aborted && t.decision == batch.Committed:
			fate = "ends with an abort marker: " + why
			found = t.lose(found, s, why, remedies)
		case outcome == batch.Aborted:
			fate = "ends with an abort marker"
		case outcome == batch.Committed && t.decision == batch.Aborted && !misapplied && !t.unasked:
			misapplied = true
			whole(audit.MisappliedTransaction, "is aborted, but a later commit took these records along")
		}
		if fate != "" && failed == nil {
			failed, failure = &parts[i], fate
		} else if fate == "" && outcome == batch.Committed && applied == nil {
			applied = &parts[i]
		}
	}
	if applied == nil || failed == nil {
		return found
	}
	return append(found, t.finding(audit.PartialTransaction, *failed,
		fmt.Sprintf("took effect on %s/%d at %s, but this part %s",
			applied.topic, applied.key.Index, trace.Offsets(applied.first, applied.end), failure)))
}

func spell(decision batch.Outcome) string {
	if decision == batch.Committed {
		return "committed"
	}
	return "aborted"
}

// finding is about the whole transaction, and names one share.
func (t *Transaction) finding(kind audit.Kind, s share, what string) audit.Finding {
	f := s.finding(kind, s.stretch)
	f.Count, f.Client, f.Group, f.Cause = 1, s.promise.client, s.group, fmt.Sprintf("the transaction of %q %s", t.id, what)
	if t.id == "" {
		f.Cause = fmt.Sprintf("the transaction of producer %d %s", t.producerID, what)
	}
	return f
}

// lose reports a share of a committed transaction that an abort has taken along.
func (t *Transaction) lose(found []audit.Finding, s share, why string, remedies []string) []audit.Finding {
	f := t.finding(audit.LostCommit, s, "is committed, but an abort took this part along: "+why)
	if f.SavedBy = remedies; s.group == "" {
		f.Kind, f.Count, f.Acks = audit.Lost, s.size(), trace.Acks(s.promise.acks)
	}
	return append(found, f)
}

func (v *view) judgeAborted(found []audit.Finding) []audit.Finding {
	for _, s := range v.aborted {
		f := v.written(audit.Aborted, s.stretch, s.about)
		f.Cause = "their transaction was aborted"
		found = append(found, f)
	}
	return found
}

// live returns the parts of the stretches that matter to a read_committed consumer: those that were
// neither aborted nor compacted away.
func (p *Partition) live(stretches ...stretch) []stretch {
	return p.compacted.without(p.aborted.without(stretches))
}

// counts reports whether a copy is neither lost nor aborted.
func (v *view) counts(c retries.Copy) bool {
	return v.spares(placeOf(c.Place).stretch) && !v.isAborted(c)
}

// isAborted asks the log about a copy, which need not have been acknowledged. Once compaction or
// retention has removed it, only the decision is left to go by.
func (v *view) isAborted(c retries.Copy) bool {
	if v.log != nil {
		if stored := v.log.From(c.Place.First); len(stored) > 0 && stored[0].Base <= c.Place.First && stored[0].Count() > 0 {
			return v.log.Aborted(stored[0])
		}
	}
	return c.Decision != nil && *c.Decision == batch.Aborted
}
