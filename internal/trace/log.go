package trace

import (
	"cmp"
	"slices"

	"github.com/ksim/ksim/internal/clock"
)

// Capacity is the most events that a Log keeps of traffic, and the most of all else.
const Capacity = 100_000

// Log keeps the latest events, and the changes of state between them. Writes and their answers have
// a ring of their own, so that traffic does not push out the rarer events that explain it. The zero
// Log is empty.
type Log struct {
	// EventsOnly leaves out the changes of state, for a run at which nobody will look.
	EventsOnly bool

	traffic ring[traffic]
	rest    ring[Event]
	added   uint64
	ages    ages
	history
}

// Stamp places an event or a change among all others, of which many share an instant.
type Stamp struct {
	Sequence uint64
	At       clock.Time
}

func (l *Log) stamp(now clock.Time) Stamp {
	l.added++
	return Stamp{l.added, now}
}

// Sequence is that of the latest event or change.
func (l *Log) Sequence() uint64 { return l.added }

// Add records an event.
func (l *Log) Add(e Event) {
	l.added++
	if e.sequence = l.added; e.IsTraffic() {
		l.addTraffic(&e)
		return
	}
	if l.rest.size() == Capacity {
		l.rest.dropOldest()
	}
	*l.rest.push() = e
}

// Last returns up to n of the latest events, oldest first.
func (l *Log) Last(n int) []Event {
	events := l.rest.appendLast(appendTraffic(nil, l.traffic.appendLast(nil, n)), n)
	sortEvents(events)
	return events[max(0, len(events)-n):]
}

func sortEvents(events []Event) {
	slices.SortFunc(events, func(a, b Event) int { return cmp.Compare(a.sequence, b.sequence) })
}

// All returns every event that is kept, oldest first.
func (l *Log) All() []Event { return l.Last(2 * Capacity) }

// Dropped counts the events that are no longer kept.
func (l *Log) Dropped() int { return l.traffic.dropped + l.rest.dropped }

// Unbroken is how many of the latest events are sure to have no dropped one among them.
func (l *Log) Unbroken() int { return min(l.traffic.unbroken(), l.rest.unbroken()) }
