package groups

import (
	"cmp"
	"slices"

	"github.com/ksim/ksim/internal/metadata"
)

// candidate is a member as an assignor sees it.
type candidate struct {
	id         string
	instanceID *string
	wants      map[metadata.TopicID]bool
	previous   share
	given      []partitionID // the assignor's result
}

// An assignor gives each partition of the topics to one of the members that want it. Every topic has
// such a member. One that looks for free partitions overlooks those that are withheld.
type assignor func(members []*candidate, topics []*metadata.Topic, withheld share)

var assignors = map[string]assignor{"uniform": assignUniform, "range": assignRange}

// assignorClasses holds the other names that group.consumer.assignors takes.
var assignorClasses = map[string]string{
	"org.apache.kafka.coordinator.group.assignor.UniformAssignor": "uniform",
	"org.apache.kafka.coordinator.group.assignor.RangeAssignor":   "range",
}

// knownAssignors returns the names of the configured assignors, without custom ones.
func knownAssignors(configured []string) (names []string) {
	for _, name := range configured {
		if name = cmp.Or(assignorClasses[name], name); assignors[name] != nil {
			names = append(names, name)
		}
	}
	return names
}

func subscribers(members []*candidate, topic *metadata.Topic) []*candidate {
	return slices.DeleteFunc(slices.Clone(members), func(m *candidate) bool { return !m.wants[topic.ID] })
}

// staticFirst is an order of members that the restart of a static one does not change.
func staticFirst(a, b *candidate) int {
	rank := func(m *candidate) string {
		if m.instanceID != nil {
			return "0" + *m.instanceID
		}
		return "1" + m.id
	}
	return cmp.Compare(rank(a), rank(b))
}

// assignRange cuts each topic into runs, so that topics of one size are divided alike.
func assignRange(members []*candidate, topics []*metadata.Topic, _ share) {
	members = slices.SortedFunc(slices.Values(members), staticFirst)
	for _, topic := range topics {
		takers, next := subscribers(members, topic), 0
		for i, m := range takers {
			left, sharers := len(topic.Partitions)-next, len(takers)-i
			for range (left + sharers - 1) / sharers {
				m.given = append(m.given, partitionID{topic.ID, int32(next)})
				next++
			}
		}
	}
}
