package ledger

import (
	"fmt"
	"slices"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/trace"
)

// Corrupted notes that some replica has had a batch damaged. Only then are the logs searched for such.
func (p *Partition) Corrupted() { p.corrupted = true }

// judgeDamage finds the batches that fail their checksum on some replica now.
func (v *view) judgeDamage(found []audit.Finding) []audit.Finding {
	if !v.corrupted {
		return found
	}
	var seen spans[struct{}]
	for _, h := range v.holders {
		for _, b := range h.log.From(0) {
			if b.IsDamaged() && seen.add(stretch{b.LeaderEpoch(), b.Base, b.Last + 1}, struct{}{}) > 0 {
				found = append(found, v.damageOf(b))
			}
		}
	}
	return found
}

func (v *view) damageOf(b *batch.Batch) audit.Finding {
	f := v.finding(audit.CorruptCopy, stretch{b.LeaderEpoch(), b.Base, b.Last + 1})
	f.Count = int(b.Count())
	var damaged, whole []int32
	for _, h := range v.holders {
		own := h.log.From(b.Base)
		if len(own) == 0 || own[0].Base != b.Base || own[0].LeaderEpoch() != b.LeaderEpoch() {
			continue
		}
		if f.Replicas = append(f.Replicas, h.broker); own[0].IsDamaged() {
			damaged = append(damaged, h.broker)
		} else {
			whole = append(whole, h.broker)
		}
	}
	f.Cause = "the batch fails its checksum on " + brokersNamed(damaged)
	switch {
	case len(whole) == 0:
		f.Kind, f.Cause = audit.Corrupt, f.Cause+", and no whole copy is left"
	case slices.Contains(damaged, v.leader):
		f.Kind = audit.Corrupt
		f.Cause += fmt.Sprintf(", so consumers cannot read it while broker %d leads; it is whole on %s",
			v.leader, brokersNamed(whole))
	default:
		f.Cause += ", and is whole on " + brokersNamed(whole)
	}
	return f
}

// recoveredReach leaves out what a crashed broker is bound to cut off when it starts.
func (v *view) recoveredReach(h holder, epoch int32) int64 {
	if !v.corrupted {
		return h.reach(epoch)
	}
	return min(h.reach(epoch), v.ledger.Cluster.RecoveredEnd(v.key, h.broker))
}

func brokersNamed(ids []int32) string {
	if len(ids) == 1 {
		return "broker " + trace.IDs(ids)
	}
	return "brokers " + trace.IDs(ids)
}
