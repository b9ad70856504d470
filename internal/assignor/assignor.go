// Package assignor spreads the partitions of topics over the members of a group, as the assignors of Kafka's brokers
// do. It knows no group protocol.
package assignor

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/metadata"
)

// Member is a member as an assignor sees it.
type Member struct {
	ID         string
	InstanceID *string
	Wants      map[metadata.TopicID]bool
	Previous   Set
	Given      []Partition // the assignor's result
}

// Stays reports whether it had a target, and is given the same.
func (m *Member) Stays() bool {
	isNew := func(p Partition) bool { return !m.Previous.Has(p) }
	return m.Previous != nil && len(m.Given) == len(m.Previous) && !slices.ContainsFunc(m.Given, isNew)
}

// Func is an assignor. It gives each partition of the topics to one of the members that want it. Every topic must
// have such a member. One that looks for free partitions overlooks those that are withheld.
type Func func(members []*Member, topics []*metadata.Topic, withheld Set)

var assignors = map[string]Func{"uniform": assignUniform, "range": assignRange}

// Named returns the assignor of that name, or nil.
func Named(name string) Func { return assignors[name] }

// assignorClasses holds the other names that group.consumer.assignors takes.
var assignorClasses = map[string]string{
	"org.apache.kafka.coordinator.group.assignor.UniformAssignor": "uniform",
	"org.apache.kafka.coordinator.group.assignor.RangeAssignor":   "range",
}

// Known returns the names of the configured assignors, without custom ones.
func Known(configured []string) (names []string) {
	for _, name := range configured {
		if name = cmp.Or(assignorClasses[name], name); assignors[name] != nil {
			names = append(names, name)
		}
	}
	return names
}

// subscribers returns the members that want a topic.
func subscribers(members []*Member, topic *metadata.Topic) []*Member {
	return slices.DeleteFunc(slices.Clone(members), func(m *Member) bool { return !m.Wants[topic.ID] })
}

// StaticFirst is an order of members that the restart of a static one does not change.
func StaticFirst(a, b *Member) int {
	switch {
	case a.InstanceID != nil && b.InstanceID != nil:
		return cmp.Or(strings.Compare(*a.InstanceID, *b.InstanceID), ByID(a, b))
	case a.InstanceID != nil:
		return -1
	case b.InstanceID != nil:
		return 1
	}
	return ByID(a, b)
}

// assignRange cuts each topic into runs, so that topics of one size are divided alike.
func assignRange(members []*Member, topics []*metadata.Topic, _ Set) {
	members = slices.SortedFunc(slices.Values(members), StaticFirst)
	for _, topic := range topics {
		takers, next := subscribers(members, topic), 0
		for i, m := range takers {
			left, sharers := len(topic.Partitions)-next, len(takers)-i
			for range (left + sharers - 1) / sharers {
				m.Given = append(m.Given, Partition{topic.ID, int32(next)})
				next++
			}
		}
	}
}
