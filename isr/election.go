package isr

import (
	"slices"

	"github.com/ksim/ksim/internal/metadata"
)

// Basis says on what ground a leader was chosen.
type Basis uint8

// The grounds, in the order in which they are tried.
const (
	NoLeader Basis = iota
	FromISR
	FromELR
	LastLeader
	Unclean
)

func (b Basis) String() string {
	return [...]string{"no leader", "in sync", "eligible", "last known leader", "unclean"}[b]
}

// MayLoseData reports whether the leader is not known to hold every committed record.
func (b Basis) MayLoseData() bool { return b == LastLeader || b == Unclean }

// Rules are the circumstances of a decision about one partition.
type Rules struct {
	CanServe func(broker int32) bool
	MinISR   int
	// ELR keeps replicas that leave a too small ISR eligible, and lets the ISR become empty (KIP-966).
	ELR bool
	// Unclean allows a leader from outside ISR and ELR.
	Unclean bool
	// Prefer takes over from a healthy leader if it is in sync. NoBroker for none.
	Prefer int32
	// Distrust restarted uncleanly, so it may lack records and is not eligible. NoBroker for none.
	Distrust int32
}

// Decide returns the partition after a change. want is old with the wanted ISR and assignment. If
// nothing changes, old itself is returned. The lengths of the logs play no part.
func Decide(old *metadata.Partition, want metadata.Partition, rules Rules) (*metadata.Partition, Basis) {
	next := &want
	finishReassignment(next)
	next.ELR = eligible(old, next, rules)

	var basis Basis
	next.Leader, basis = elect(next, rules)
	switch {
	case basis == FromELR:
		next.ISR, next.ELR = []int32{next.Leader}, Without(next.ELR, next.Leader)
		if rules.MinISR <= 1 {
			next.ELR = nil
		}
	case basis.MayLoseData():
		next.ISR, next.ELR = []int32{next.Leader}, nil
	case len(next.ISR) == 0 && !rules.ELR:
		next.ISR = old.ISR
	}
	if next.Leader != metadata.NoBroker {
		next.LastLeader = metadata.NoBroker
	} else if rules.ELR && old.Leader != metadata.NoBroker {
		next.LastLeader = old.Leader
	}

	if equal(old, next) {
		return old, basis
	}
	next.Epoch++
	if next.Leader != old.Leader || len(Without(old.Replicas, next.Replicas...)) > 0 {
		next.LeaderEpoch++
	}
	return next, basis
}

// finishReassignment drops the replicas being removed, once the new ones are in sync.
func finishReassignment(p *metadata.Partition) {
	if len(p.Adding)+len(p.Removing) == 0 {
		return
	}
	replicas, inSync := Without(p.Replicas, p.Removing...), Without(p.ISR, p.Removing...)
	lowersFactor := len(p.Removing) > len(p.Adding)
	if len(inSync) == 0 || len(Without(p.Adding, inSync...)) > 0 || lowersFactor && len(inSync) < len(replicas) {
		return
	}
	p.Replicas, p.ISR, p.Adding, p.Removing = replicas, inSync, nil, nil
}

// eligible returns the ELR. Below min ISR the high watermark stands still, so whoever leaves the
// ISR then, or on the way there, holds every committed record.
func eligible(old, next *metadata.Partition, rules Rules) []int32 {
	if !rules.ELR || len(next.ISR) >= rules.MinISR {
		return nil
	}
	var elr []int32
	// Kafka also lists a replica that a reassignment has removed, though it can never be elected.
	unassigned := Without(slices.Concat(Without(old.ISR, next.ELR...), next.ELR), next.Replicas...)
	for _, id := range slices.Concat(next.Replicas, unassigned) {
		if (slices.Contains(next.ELR, id) || slices.Contains(old.ISR, id)) && !slices.Contains(next.ISR, id) &&
			id != rules.Distrust {
			elr = append(elr, id)
		}
	}
	return elr
}

func elect(p *metadata.Partition, rules Rules) (int32, Basis) {
	first := func(among []int32, order ...int32) (int32, bool) {
		for _, id := range order {
			if slices.Contains(among, id) && rules.CanServe(id) {
				return id, true
			}
		}
		return metadata.NoBroker, false
	}
	if id, ok := first(p.ISR, rules.Prefer, p.Leader); ok {
		return id, FromISR
	}
	if id, ok := first(p.ISR, p.Replicas...); ok {
		return id, FromISR
	}
	if id, ok := first(p.ELR, p.Replicas...); ok && len(p.ISR) == 0 {
		return id, FromELR
	}
	if id, ok := first(p.Replicas, p.LastLeader); ok && len(p.ISR)+len(p.ELR) == 0 {
		return id, LastLeader
	}
	if id, ok := first(p.Replicas, p.Replicas...); ok && rules.Unclean {
		return id, Unclean
	}
	return metadata.NoBroker, NoLeader
}

// Without returns a copy of ids that lacks the removed ones.
func Without(ids []int32, removed ...int32) []int32 {
	var kept []int32
	for _, id := range ids {
		if !slices.Contains(removed, id) {
			kept = append(kept, id)
		}
	}
	return kept
}

func equal(a, b *metadata.Partition) bool {
	return a.Leader == b.Leader && a.LastLeader == b.LastLeader &&
		slices.Equal(a.ISR, b.ISR) && slices.Equal(a.ELR, b.ELR) && slices.Equal(a.Replicas, b.Replicas) &&
		slices.Equal(a.Adding, b.Adding) && slices.Equal(a.Removing, b.Removing)
}
