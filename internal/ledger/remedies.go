package ledger

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/trace"
)

// Another setting makes another run: a write waits longer, the ISR shrinks meanwhile, and another
// replica is elected. So a remedy is not read off this run's events. It is a set of changes under which
// Kafka guarantees the record against all the failures that followed it, however they fall.

const acksAll = -1

// Setup is what a partition's safety rests on.
type Setup struct {
	Replicas []int32
	// Brokers is the size of the cluster.
	Brokers, MinISR int
	// Flushes says that every write is flushed, and ELR that the controller keeps eligible leader replicas.
	Flushes, Unclean, ELR bool
}

// guard is the weakest Setup that a partition has had. Its Replicas are all that it has ever had.
type guard struct {
	Setup
	fewest int // replicas
	// forced says that a user had a replica from outside the ISR elected.
	forced bool
}

// Review takes note of the partition's replicas and settings as they are now.
func (p *Partition) Review() {
	now, exists := p.ledger.Cluster.Setup(p.key)
	switch g := &p.guard; {
	case !exists:
	case g.fewest == 0:
		g.Setup, g.fewest = now, len(now.Replicas)
	default:
		for _, id := range now.Replicas {
			if !slices.Contains(g.Replicas, id) {
				g.Replicas = append(slices.Clip(g.Replicas), id)
			}
		}
		g.fewest, g.Brokers, g.MinISR = min(g.fewest, len(now.Replicas)), min(g.Brokers, now.Brokers), min(g.MinISR, now.MinISR)
		g.Flushes, g.Unclean, g.ELR = g.Flushes && now.Flushes, g.Unclean || now.Unclean, g.ELR && now.ELR
	}
}

// Harm is what a failure does to a broker's records.
type Harm int

// The harms. After any of them, the controller does not trust the broker to have all that it had.
const (
	Crashed Harm = iota
	LostPower
	LostDisk
	harms
)

// Failed notes a broker's failure, whether or not it destroys anything.
func (l *Ledger) Failed(broker int32, harm Harm) {
	l.failures++
	latest := l.failed[broker]
	latest[Crashed], latest[harm] = l.failures, l.failures
	put(&l.failed, broker, latest)
}

// harmed lists the brokers that met a harm after a write was sent.
func (l *Ledger) harmed(harm Harm, terms promise) []int32 {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.failed)), func(id int32) bool { return l.failed[id][harm] <= terms.failuresBefore })
}

// changes is one remedy.
type changes []string

func (c changes) and(needed bool, format string, args ...any) changes {
	if !needed {
		return c
	}
	return append(slices.Clip(c), fmt.Sprintf(format, args...))
}

// remedies lists sets of changes, under each of which a lost record would have been kept or not
// acknowledged.
func (p *Partition) remedies(terms promise) (remedies []string) {
	g, l := &p.guard, p.ledger
	own := func(harm Harm) []int32 {
		return slices.DeleteFunc(l.harmed(harm, terms), func(id int32) bool { return !slices.Contains(g.Replicas, id) })
	}
	offer := func(c changes) {
		if len(c) > 0 {
			remedies = append(remedies, strings.Join(c, " and "))
		}
	}
	minISR := func(c changes, n int) changes { return c.and(g.MinISR < n, "min.insync.replicas=%d", n) }
	clean := func(c changes) changes {
		return c.and(g.Unclean, "unclean.leader.election.enable=false").and(g.forced, "not asking for an unclean election")
	}
	acks := changes{}.and(terms.acks != acksAll, "acks=all")
	wiped, unflushed, fixed := own(LostDisk), !g.Flushes && len(own(LostPower)) > 0, g.fewest == len(g.Replicas)

	// Of more copies than there were failed brokers, one stays eligible to lead.
	if g.ELR && (len(wiped) > 0 || unflushed) {
		if n := len(own(Crashed)) + 1; n <= g.fewest {
			offer(clean(minISR(acks, n)))
		} else if n := len(l.harmed(Crashed, terms)) + 1; fixed && n <= g.Brokers {
			offer(clean(minISR(acks.and(true, "replication.factor=%d", n), n)))
		}
	}
	if len(wiped) > 0 && len(remedies) > 0 {
		return remedies
	}
	// While no disk loses anything, a leader from the ISR has the record. So has any, if all had to have it.
	durable := acks.and(unflushed, "flush.messages=1").and(len(wiped) > 0, "keeping the data of broker %s", trace.IDs(wiped))
	offer(clean(durable))
	if (g.Unclean || g.forced) && fixed && g.MinISR < g.fewest {
		offer(minISR(durable, g.fewest))
	}
	return remedies
}
