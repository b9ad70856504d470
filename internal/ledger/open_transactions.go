package ledger

import (
	"maps"
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/metadata"
)

// Coordinated is what the transaction coordinators have yet to end.
type Coordinated struct {
	// Partitions are those of each producer id's transaction.
	Partitions map[int64][]Key
	// Partial says that a coordinator is out of action, so that there may be more.
	Partial bool
}

// openTransactions judges those that no decision accounts for, within one report.
type openTransactions struct {
	*Ledger
	views
	known *Coordinated
}

func (o *openTransactions) coordinated() *Coordinated {
	if o.known == nil {
		o.known = new(o.Cluster.Coordinated())
	}
	return o.known
}

// judgeGone sets aside the missing records of undecided transactions, which only a commit makes a loss.
func (o *openTransactions) judgeGone(found []audit.Finding) []audit.Finding {
	for _, id := range slices.Sorted(maps.Keys(o.transactors)) {
		t := o.transactors[id].open
		if t == nil {
			continue
		}
		for _, s := range t.shares {
			v := o.of(s.Partition)
			for _, gone := range v.live(v.excused.without(v.missing(s.stretch))...) {
				v.excused.add(gone, struct{}{})
				if c := o.coordinated(); s.group == "" && (c.Partial || len(c.Partitions[id]) > 0) {
					found = append(found, awaited(v.finding(audit.Lost, gone),
						"records of an open transaction are gone, and are lost if it commits; end it first"))
				}
			}
		}
	}
	return found
}

// judgeForgotten finds the transactions that are open in a log, and that no coordinator will end there.
// It leaves out those that are known to hang.
func (o *openTransactions) judgeForgotten(found []audit.Finding, hanging map[*Transaction]bool) []audit.Finding {
	producers := map[int64]bool{}
	for t := range hanging {
		producers[t.producerID] = true
	}
	for _, p := range o.partitions {
		v := o.of(p)
		if v.leader == metadata.NoBroker || v.log == nil {
			continue
		}
		for _, id := range slices.Sorted(maps.Keys(p.begun)) {
			t := p.begun[id]
			if hanging[t.Transaction] || v.log.Outcome(id, v.log.End()) != batch.Open {
				continue
			}
			if slices.Contains(o.coordinated().Partitions[id], p.key) {
				if t.IsDecided() && len(p.unwritable.causes) > 0 {
					f := p.finding(audit.HangingTransaction, t.share.stretch)
					f.Count, f.Cause = 1, "a transaction has ended, and the partition is unwritable and takes no marker; "+
						"mend that, and settle"
					found = append(found, doubt(f))
				}
				continue
			}
			if !v.keeps(t.share.stretch) && producers[id] { // what is open is an earlier one
				continue
			}
			hanging[t.Transaction], producers[id] = true, true
			why, remedies := t.markerless(p)
			f := t.finding(audit.HangingTransaction, t.share, "stays open here and holds up read_committed consumers: "+why)
			if f.SavedBy = remedies; o.known.Partial {
				f = awaited(f, "a transaction is open, and a coordinator is out of action; settle first")
			}
			found = append(found, f)
		}
	}
	return found
}
