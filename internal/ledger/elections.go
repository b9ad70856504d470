package ledger

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/retries"
)

// awaitElection notes the brokers that could take the leader's place.
func (v *view) awaitElection() {
	v.electable = v.ledger.Cluster.Electable(v.key)
	for _, h := range v.holders {
		if slices.Contains(v.electable, h.broker) {
			for _, s := range v.compactedWhileLost(h.log) {
				v.staleGaps.add(s, struct{}{})
			}
		}
	}
}

// atStake returns the parts of s that are kept so far, but that a replica which could be elected lacks.
func (v *view) atStake(s stretch) (parts []stretch, why string) {
	r := v.reach(s.epoch)
	safe, weakest := r.kept, metadata.NoBroker
	for _, id := range v.electable {
		reach := r.deleted
		if i := slices.IndexFunc(v.holders, func(h holder) bool { return h.broker == id }); i >= 0 {
			reach = max(reach, v.recoveredReach(v.holders[i], s.epoch))
		}
		if reach < safe {
			safe, weakest = reach, id
		}
	}
	for _, lacked := range append(v.staleGaps.within(s.within(s.first, safe)), s.within(safe, r.kept)) {
		parts = append(parts, v.live(v.forfeited.missing(lacked)...)...)
	}
	if len(parts) == 0 {
		return nil, ""
	}
	if weakest == metadata.NoBroker {
		return parts, "the leader is out of action, and a stale replica that could be elected has compacted its " +
			"copy away; settle first"
	}
	return parts, fmt.Sprintf("the leader is out of action, and broker %d, which could be elected, has no copy; settle first, with its replicas started", weakest)
}

// judgeElection finds the records that the next election can take from their writers and readers.
func (v *view) judgeElection(found []audit.Finding) []audit.Finding {
	if len(v.electable) == 0 {
		return found
	}
	add := func(kind audit.Kind, s stretch) {
		parts, why := v.atStake(s)
		for _, part := range parts {
			found = append(found, awaited(v.finding(kind, part), why))
		}
	}
	for _, s := range v.acknowledged {
		add(audit.Lost, s.stretch)
	}
	for _, s := range v.restored {
		add(audit.Lost, s.stretch)
	}
	for _, client := range slices.Sorted(maps.Keys(v.readBy)) {
		for _, s := range v.readBy[client].read {
			add(audit.Vanished, s.stretch)
		}
	}
	return found
}

func (c *commit) judgeElection(found []audit.Finding, views views) []audit.Finding {
	last := c.receipt.last
	if parts, _ := views.of(last.Partition).atStake(last.stretch); len(parts) > 0 && !c.partition.gone {
		found = append(found, awaited(c.finding(audit.LostCommit, ""),
			"a coordinator is out of action, and a broker that could take its place may lack commits; settle first"))
	}
	return found
}

func (t *Transaction) judgeElection(found []audit.Finding, views views) []audit.Finding {
	for _, s := range t.shares {
		if parts, why := views.of(s.Partition).atStake(s.stretch); len(parts) > 0 && len(t.shares) > 1 {
			return append(found, awaited(t.finding(audit.PartialTransaction, s, ""), why))
		}
	}
	return found
}

// judgeElection finds an acknowledged record that is gone but for copies which were not acknowledged, and which the
// next election can take. Where a likeness ties them together, judge has doubted it already.
func (f family) judgeElection(found []audit.Finding, views views) []audit.Finding {
	var gone place
	var why string
	for _, c := range f.Copies {
		at := placeOf(c.Place)
		v := views.of(at.Partition)
		acknowledged := len(v.acknowledged.missing(at.stretch)) == 0
		switch {
		case v.counts(c):
			if _, why = v.atStake(at.stretch); why == "" || acknowledged {
				return found
			}
		case acknowledged && len(v.live(at.stretch)) > 0:
			gone = at
		}
	}
	if why == "" || gone.Partition == nil || slices.ContainsFunc(f.Records, (*retries.Record).IsInferred) {
		return found
	}
	return append(found, awaited(gone.finding(audit.Lost, gone.stretch), why))
}
