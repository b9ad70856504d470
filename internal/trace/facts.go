package trace

import (
	"cmp"
	"slices"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/metadata"
)

// Fact says that Key has had Value since its stamp. With the zero Value, Key is no more.
type Fact[K, V comparable] struct {
	Stamp
	Key   K
	Value V
}

// facts keeps the latest changes of some keys' values and, of the earlier ones, each key's last.
type facts[K, V comparable] struct {
	recent  ring[Fact[K, V]]
	earlier map[K]Fact[K, V]
	horizon Stamp
}

func (f *facts[K, V]) set(l *Log, now clock.Time, key K, value V) {
	if l.EventsOnly {
		return
	}
	if f.recent.size() == Capacity {
		f.retireOldest()
	}
	*f.recent.push() = Fact[K, V]{l.stamp(now), key, value}
}

func (f *facts[K, V]) retireUpTo(sequence uint64) {
	for f.recent.size() > 0 && f.recent.oldest().Sequence <= sequence {
		f.retireOldest()
	}
}

func (f *facts[K, V]) retireOldest() {
	old := *f.recent.oldest()
	f.recent.dropOldest()
	if f.horizon = old.Stamp; f.earlier == nil {
		f.earlier = map[K]Fact[K, V]{}
	}
	var none V
	if old.Value == none {
		delete(f.earlier, old.Key)
	} else {
		f.earlier[old.Key] = old
	}
}

// Series is facts, oldest first. It is complete from its Horizon on.
type Series[K, V comparable] struct {
	Facts   []Fact[K, V]
	Horizon Stamp
}

func (f *facts[K, V]) series() Series[K, V] {
	all := make([]Fact[K, V], 0, len(f.earlier)+f.recent.size())
	for _, fact := range f.earlier {
		all = append(all, fact)
	}
	slices.SortFunc(all, func(a, b Fact[K, V]) int { return cmp.Compare(a.Sequence, b.Sequence) })
	return Series[K, V]{f.recent.appendLast(all, Capacity), f.horizon}
}

// Partition names a partition. A topic that is deleted and created again keeps its name.
type Partition struct {
	Topic string
	Index int32
}

// Assignment is what the controller has decided about a partition. Its State never changes.
type Assignment struct {
	TopicID metadata.TopicID
	State   *metadata.Partition
}

// Condition is how a broker is. Its State is as in the status.
type Condition struct {
	State, Kafka       string
	Fenced, DiskFailed bool
}

// Fault is a fault in force.
type Fault struct {
	Text string
	// Brokers are those that it aims at. None means any.
	Brokers []int32
}

// SetPartition records a decision of the controller.
func (l *Log) SetPartition(now clock.Time, p Partition, a Assignment) {
	if l.EventsOnly {
		return
	}
	if l.partitionCounts == nil {
		l.partitionCounts = map[string]int32{}
	}
	l.partitionCounts[p.Topic] = max(l.partitionCounts[p.Topic], p.Index+1)
	l.partitions.set(l, now, p, a)
}

// RemoveTopic records the end of a topic's partitions.
func (l *Log) RemoveTopic(now clock.Time, topic string) {
	for i := range l.partitionCounts[topic] {
		l.partitions.set(l, now, Partition{topic, i}, Assignment{})
	}
	delete(l.partitionCounts, topic)
}

// SetBroker records a broker's condition, unless that is as it was.
func (l *Log) SetBroker(now clock.Time, id int32, c Condition) {
	if missing := int(id) + 1 - len(l.conditions); missing > 0 {
		l.conditions = append(l.conditions, make([]Condition, missing)...)
	}
	if l.conditions[id] != c {
		l.conditions[id] = c
		l.brokers.set(l, now, id, c)
	}
}

// ActiveFault is a fault with something comparable that tells it from all others.
type ActiveFault struct {
	Identity any
	Fault
}

// shownFault is a fault that was recorded under a number, and has not ended.
type shownFault struct {
	ActiveFault
	number uint64
}

// OldestFirst compares faults by when SetFaults first had them. Those that it never had come last.
func (l *Log) OldestFirst(a, b ActiveFault) int {
	place := func(f ActiveFault) uint {
		return uint(slices.IndexFunc(l.shown, func(old shownFault) bool { return old.Identity == f.Identity }))
	}
	return cmp.Compare(place(a), place(b))
}

// SetFaults records how the faults in force, oldest first, differ from the last time.
func (l *Log) SetFaults(now clock.Time, active []ActiveFault) {
	kept := l.shown[:0]
	for _, old := range l.shown {
		if len(active) > 0 && active[0].Identity == old.Identity {
			same := slices.Equal(active[0].Brokers, old.Brokers)
			if old.ActiveFault, active = active[0], active[1:]; !same {
				l.faults.set(l, now, old.number, new(old.Fault))
			}
			kept = append(kept, old)
		} else {
			l.faults.set(l, now, old.number, nil)
		}
	}
	clear(l.shown[len(kept):])
	for _, f := range active {
		number := l.added + 1
		l.faults.set(l, now, number, new(f.Fault))
		kept = append(kept, shownFault{f, number})
	}
	l.shown = kept
}
