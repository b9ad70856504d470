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
// such a member.
type assignor func(members []*candidate, topics []*metadata.Topic)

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
func assignRange(members []*candidate, topics []*metadata.Topic) {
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

func byLoad(a, b *candidate) int { return cmp.Compare(len(a.given), len(b.given)) }

// assignUniform evens out the number of partitions, and moves none that it need not.
func assignUniform(members []*candidate, topics []*metadata.Topic) {
	free := share{}
	for _, topic := range topics {
		for index := range topic.Partitions {
			free[partitionID{topic.ID, int32(index)}] = 0
		}
	}
	for _, m := range members {
		for _, p := range m.previous.sorted() {
			if m.wants[p.topic] && free.has(p) {
				m.given = append(m.given, p)
				delete(free, p)
			}
		}
	}
	takers := map[*metadata.Topic][]*candidate{}
	for _, topic := range topics {
		takers[topic] = subscribers(members, topic)
	}
	leastChoiceFirst := func(a, b *metadata.Topic) int { return cmp.Compare(len(takers[a]), len(takers[b])) }
	for _, topic := range slices.SortedStableFunc(slices.Values(topics), leastChoiceFirst) {
		for index := range topic.Partitions {
			if p := (partitionID{topic.ID, int32(index)}); free.has(p) {
				m := slices.MinFunc(takers[topic], byLoad)
				m.given = append(m.given, p)
			}
		}
	}
	for again := true; again; {
		again = level(members)
	}
}

// level lets the members with the most partitions give some away, and reports whether any did.
func level(members []*candidate) (moved bool) {
	for donors := slices.Clone(members); len(donors) > 0; {
		if donor := slices.MaxFunc(donors, byLoad); donor.giveOne(members) {
			moved = true
		} else {
			donors = slices.DeleteFunc(donors, func(m *candidate) bool { return m == donor })
		}
	}
	return moved
}

// giveOne passes a partition to the member with the fewest that can take one, if that has two fewer.
// It picks from the end, where those are that it did not have before.
func (m *candidate) giveOne(members []*candidate) bool {
	taker, position, fewest := m, -1, len(m.given)-1
	for _, other := range members {
		for i := len(m.given) - 1; i >= 0 && len(other.given) < fewest; i-- {
			if other.wants[m.given[i].topic] {
				taker, position, fewest = other, i, len(other.given)
			}
		}
	}
	if position >= 0 {
		taker.given = append(taker.given, m.given[position])
		m.given = slices.Delete(m.given, position, position+1)
	}
	return position >= 0
}
