package trace

import "time"

// A run in real time would take hours to fill the rarer rings. So what is both older than MinAge and
// not among the latest Recent events and changes is dropped, which leaves a short run, a quiet one and
// one in skipped time whole.
const (
	MinAge = time.Minute
	Recent = 100_000
	// RecentRare is how many events other than traffic stay in any case.
	RecentRare = 2000
)

// ages tells how far the sequence had come MinAge ago.
type ages struct {
	marks ring[mark] // at most one a second
	old   uint64
}

type mark struct {
	lived    time.Duration
	sequence uint64
}

func (a *ages) advance(lived time.Duration, sequence uint64) {
	marks := &a.marks
	for marks.size() > 0 && marks.oldest().lived <= lived-MinAge {
		a.old = marks.oldest().sequence
		marks.dropOldest()
	}
	if marks.size() == 0 || marks.at(marks.added-1).lived <= lived-time.Second {
		*marks.push() = mark{lived, sequence}
	}
}

// Age drops what has grown old, now that clients have lived through so much time. It reports whether
// the run is a long one, in which that happens.
func (l *Log) Age(lived time.Duration) (long bool) {
	l.ages.advance(lived, l.added)
	last := min(l.ages.old, l.added-min(l.added, Recent))
	if last == 0 {
		return false
	}
	for l.traffic.size() > 0 && l.traffic.oldest().sequence <= last {
		l.traffic.dropOldest()
	}
	for l.rest.size() > RecentRare && l.rest.oldest().sequence <= last {
		l.rest.dropOldest()
	}
	for l.acts.size() > RecentRare && l.acts.oldest().Sequence <= last {
		l.acts.dropOldest()
	}
	l.logs.retireUpTo(last)
	l.partitions.retireUpTo(last)
	l.brokers.retireUpTo(last)
	l.faults.retireUpTo(last)
	l.commits.retireUpTo(last)
	return true
}
