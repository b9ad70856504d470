// Package remedy names the changes that would have prevented a loss.
//
// Another setting makes another run: a write waits longer, the ISR shrinks meanwhile, and another
// replica is elected. So a remedy is not read off this run's events. It is a set of changes under which
// Kafka guarantees the record against all the failures that followed it, however they fall.
package remedy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/trace"
)

const acksAll = -1

// Setup is what a partition's safety rests on.
type Setup struct {
	Replicas []int32
	// Brokers is the size of the cluster.
	Brokers, MinISR int
	// Flushes says that every write is flushed, and ELR that the controller keeps eligible leader replicas.
	Flushes, Unclean, ELR bool
}

// Guard is the weakest Setup that a partition has had. Its Replicas are all that it has ever had.
type Guard struct {
	Setup
	fewest int // replicas
	// forced says that a user had a replica from outside the ISR elected.
	forced bool
}

// IsBlank reports whether it has seen no Setup.
func (g *Guard) IsBlank() bool { return g.fewest == 0 }

// Elected notes whether a leader came from outside the ISR, and whether a user chose so.
func (g *Guard) Elected(unclean, requested bool) {
	g.forced, g.Unclean = g.forced || requested, g.Unclean || unclean && !requested
}

// Review takes note of the partition's replicas and settings as they are now.
func (g *Guard) Review(now Setup) {
	switch {
	case g.IsBlank():
		g.Setup, g.fewest = now, len(now.Replicas)
	default:
		for _, id := range now.Replicas {
			if !slices.Contains(g.Replicas, id) {
				g.Replicas = append(slices.Clip(g.Replicas), id)
			}
		}
		g.fewest, g.Brokers, g.MinISR = min(g.fewest, len(now.Replicas)), min(g.Brokers, now.Brokers),
			min(g.MinISR, now.MinISR)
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

// Failures is those of a cluster's brokers.
type Failures struct {
	count  int32
	latest map[int32][harms]int32 // by broker, the number of its latest failure with each harm
}

// Count is how many are over.
func (f *Failures) Count() int32 { return f.count }

// Add notes a broker's failure, whether or not it destroys anything.
func (f *Failures) Add(broker int32, harm Harm) {
	if f.count++; f.latest == nil {
		f.latest = map[int32][harms]int32{}
	}
	latest := f.latest[broker]
	latest[Crashed], latest[harm] = f.count, f.count
	f.latest[broker] = latest
}

// harmed lists the brokers that met a harm after so many failures were over.
func (f *Failures) harmed(harm Harm, after int32) []int32 {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.latest)), func(id int32) bool {
		return f.latest[id][harm] <= after
	})
}

// changes is one remedy.
type changes []string

func (c changes) and(needed bool, format string, args ...any) changes {
	if !needed {
		return c
	}
	return append(slices.Clip(c), fmt.Sprintf(format, args...))
}

// Remedies lists sets of changes, under each of which a lost record would have been kept or not
// acknowledged. It was sent with sentAcks, when the count of the failures was sentAfter.
func (g *Guard) Remedies(failures *Failures, sentAcks int16, sentAfter int32) (remedies []string) {
	own := func(harm Harm) []int32 {
		return slices.DeleteFunc(failures.harmed(harm, sentAfter), func(id int32) bool {
			return !slices.Contains(g.Replicas, id)
		})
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
	acks := changes{}.and(sentAcks != acksAll, "acks=all")
	wiped, unflushed, fixed := own(LostDisk), !g.Flushes && len(own(LostPower)) > 0, g.fewest == len(g.Replicas)

	// Of more copies than there were failed brokers, one stays eligible to lead.
	if g.ELR && (len(wiped) > 0 || unflushed) {
		if n := len(own(Crashed)) + 1; n <= g.fewest {
			offer(clean(minISR(acks, n)))
		} else if n := len(failures.harmed(Crashed, sentAfter)) + 1; fixed && n <= g.Brokers {
			offer(clean(minISR(acks.and(true, "replication.factor=%d", n), n)))
		}
	}
	if len(wiped) > 0 && len(remedies) > 0 {
		return remedies
	}
	// While no disk loses anything, a leader from the ISR has the record. So has any, if all had to have it.
	durable := acks.and(unflushed, "flush.messages=1").and(len(wiped) > 0, "keeping the data of broker %s",
		trace.IDs(wiped))
	offer(clean(durable))
	if (g.Unclean || g.forced) && fixed && g.MinISR < g.fewest {
		offer(minISR(durable, g.fewest))
	}
	return remedies
}
