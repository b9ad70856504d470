package groups

import (
	"cmp"
	"maps"
	"slices"

	"github.com/ksim/ksim/internal/metadata"
)

func byID(a, b *candidate) int { return cmp.Compare(a.id, b.id) }

func byLoad(a, b *candidate) int { return cmp.Compare(len(a.given), len(b.given)) }

// ranked lists members from the fewest partitions to the most.
func ranked(members []*candidate) []*candidate {
	return slices.SortedStableFunc(slices.Values(members), byLoad)
}

// assignUniform evens out the number of partitions, and leaves them where they are if it can.
func assignUniform(members []*candidate, topics []*metadata.Topic, withheld share) {
	members = slices.SortedFunc(slices.Values(members), byID)
	free, takers := share{}, map[*metadata.Topic][]*candidate{}
	for _, topic := range topics {
		takers[topic] = subscribers(members, topic)
		for index := range topic.Partitions {
			free[partitionID{topic.ID, int32(index)}] = 0
		}
	}
	total := len(free)
	for _, m := range members {
		for _, p := range m.previous.sorted() {
			if m.wants[p.topic] && free.has(p) {
				m.given = append(m.given, p)
				delete(free, p)
			}
		}
	}
	if !slices.ContainsFunc(members, func(m *candidate) bool { return !maps.Equal(m.wants, members[0].wants) }) {
		_, free = free.split(withheld.has)
		fillQuotas(members, free.sorted(), total)
		return
	}
	topics = slices.SortedStableFunc(slices.Values(topics), func(a, b *metadata.Topic) int { // the most for each taker first
		return cmp.Or(cmp.Compare(len(b.Partitions)*len(takers[a]), len(a.Partitions)*len(takers[b])), cmp.Compare(len(takers[a]), len(takers[b])))
	})
	for _, topic := range topics {
		order := ranked(takers[topic])
		for index := range topic.Partitions {
			if p := (partitionID{topic.ID, int32(index)}); free.has(p) {
				m := slices.MinFunc(order, byLoad)
				m.given = append(m.given, p)
			}
		}
	}
	// Like Kafka it goes topic by topic, and so can miss a better spread that takes a chain of moves.
	for again := true; again; {
		again = false
		for _, topic := range topics {
			for _, m := range takers[topic] { // a donor gives up its highest partition
				slices.SortStableFunc(m.given, func(a, b partitionID) int { return cmp.Compare(a.index, b.index) })
			}
			again = level(takers[topic], func(p partitionID) bool { return p.topic == topic.ID }) || again
		}
	}
}

// fillQuotas serves members that all want the same. What does not divide evenly stays with the first who
// have more than their share, or else goes to the last.
func fillQuotas(members []*candidate, free []partitionID, total int) {
	quotas := make([]int, len(members))
	even, odd := total/max(len(members), 1), total%max(len(members), 1)
	for i, m := range members {
		if quotas[i] = even; odd > 0 && (len(m.given) > even || len(members)-i == odd) {
			quotas[i], odd = even+1, odd-1
		}
		kept := min(len(m.given), quotas[i])
		free, m.given = append(free, m.given[kept:]...), m.given[:kept]
	}
	for i, m := range members {
		taken := min(quotas[i]-len(m.given), len(free))
		m.given, free = append(m.given, free[:taken]...), free[taken:]
	}
}

// level passes movable partitions from the members with the most to those with two fewer, and reports
// whether it did. It picks from the end, where those are that a member did not have before.
func level(members []*candidate, movable func(partitionID) bool) (moved bool) {
	members = ranked(members)
	donors := slices.Clone(members)
	for slices.Reverse(donors); len(donors) > 0; {
		donor, taker := slices.MaxFunc(donors, byLoad), slices.MinFunc(members, byLoad)
		if len(donor.given) < len(taker.given)+2 {
			break
		}
		i := len(donor.given) - 1
		for i >= 0 && !movable(donor.given[i]) {
			i--
		}
		if i < 0 {
			donors = slices.DeleteFunc(donors, func(m *candidate) bool { return m == donor })
			continue
		}
		taker.given, moved = append(taker.given, donor.given[i]), true
		donor.given = slices.Delete(donor.given, i, i+1)
	}
	return moved
}
