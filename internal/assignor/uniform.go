package assignor

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/metadata"
)

// ByID is the order in which the uniform assignor serves members.
func ByID(a, b *Member) int { return strings.Compare(a.ID, b.ID) }

func byLoad(a, b *Member) int { return cmp.Compare(len(a.Given), len(b.Given)) }

// ranked lists members from the fewest partitions to the most.
func ranked(members []*Member) []*Member {
	return slices.SortedStableFunc(slices.Values(members), byLoad)
}

// keep gives each member what it had, as far as it still wants that. It returns the partitions that are left, in order,
// and the number of all.
func keep(members []*Member, topics []*metadata.Topic) (free []Partition, total int) {
	taken := make(map[metadata.TopicID][]bool, len(topics))
	for _, topic := range topics {
		taken[topic.ID], total = make([]bool, len(topic.Partitions)), total+len(topic.Partitions)
	}
	room := make([]Partition, 0, total)
	for _, m := range members {
		for p := range m.Previous {
			if marks := taken[p.Topic]; m.Wants[p.Topic] && uint(p.Index) < uint(len(marks)) && !marks[p.Index] {
				marks[p.Index], room = true, append(room, p)
			}
		}
		m.Given, room = slices.Clip(room), room[len(room):]
		slices.SortFunc(m.Given, byPlace)
	}
	for _, topic := range topics {
		for index, isTaken := range taken[topic.ID] {
			if !isTaken {
				free = append(free, Partition{topic.ID, int32(index)})
			}
		}
	}
	slices.SortFunc(free, byPlace)
	return free, total
}

// assignUniform evens out the number of partitions, and leaves them where they are if it can.
func assignUniform(members []*Member, topics []*metadata.Topic, withheld Set) {
	members = slices.Clone(members)
	slices.SortFunc(members, ByID)
	free, total := keep(members, topics)
	if !slices.ContainsFunc(members, func(m *Member) bool { return !maps.Equal(m.Wants, members[0].Wants) }) {
		fillQuotas(members, slices.DeleteFunc(free, withheld.Has), total)
		return
	}
	takers, freeOf := map[*metadata.Topic][]*Member{}, map[metadata.TopicID][]Partition{}
	for _, p := range free {
		freeOf[p.Topic] = append(freeOf[p.Topic], p)
	}
	for _, topic := range topics {
		takers[topic] = subscribers(members, topic)
	}
	// The topic with the most for each taker comes first.
	topics = slices.SortedStableFunc(slices.Values(topics), func(a, b *metadata.Topic) int {
		return cmp.Or(cmp.Compare(len(b.Partitions)*len(takers[a]), len(a.Partitions)*len(takers[b])),
			cmp.Compare(len(takers[a]), len(takers[b])))
	})
	for _, topic := range topics {
		order := ranked(takers[topic])
		for _, p := range freeOf[topic.ID] {
			m := slices.MinFunc(order, byLoad)
			m.Given = append(m.Given, p)
		}
	}
	// Like Kafka it goes topic by topic, and so can miss a better spread that takes a chain of moves.
	for again := true; again; {
		again = false
		for _, topic := range topics {
			for _, m := range takers[topic] { // a donor gives up its highest partition
				slices.SortStableFunc(m.Given, func(a, b Partition) int { return cmp.Compare(a.Index, b.Index) })
			}
			again = level(takers[topic], func(p Partition) bool { return p.Topic == topic.ID }) || again
		}
	}
}

// fillQuotas serves members that all want the same. What does not divide evenly stays with the first who
// have more than their share, or else goes to the last.
func fillQuotas(members []*Member, free []Partition, total int) {
	quotas := make([]int, len(members))
	even, odd := total/max(len(members), 1), total%max(len(members), 1)
	for i, m := range members {
		if quotas[i] = even; odd > 0 && (len(m.Given) > even || len(members)-i == odd) {
			quotas[i], odd = even+1, odd-1
		}
		kept := min(len(m.Given), quotas[i])
		free, m.Given = append(free, m.Given[kept:]...), m.Given[:kept]
	}
	for i, m := range members {
		taken := min(quotas[i]-len(m.Given), len(free))
		m.Given, free = append(m.Given, free[:taken]...), free[taken:]
	}
}

// level passes movable partitions from the members with the most to those with two fewer, and reports
// whether it did. It picks from the end, where those are that a member did not have before.
func level(members []*Member, movable func(Partition) bool) (moved bool) {
	members = ranked(members)
	donors := slices.Clone(members)
	for slices.Reverse(donors); len(donors) > 0; {
		donor, taker := slices.MaxFunc(donors, byLoad), slices.MinFunc(members, byLoad)
		if len(donor.Given) < len(taker.Given)+2 {
			break
		}
		i := len(donor.Given) - 1
		for i >= 0 && !movable(donor.Given[i]) {
			i--
		}
		if i < 0 {
			donors = slices.DeleteFunc(donors, func(m *Member) bool { return m == donor })
			continue
		}
		taker.Given, moved = append(taker.Given, donor.Given[i]), true
		donor.Given = slices.Delete(donor.Given, i, i+1)
	}
	return moved
}
