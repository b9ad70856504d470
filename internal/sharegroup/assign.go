package sharegroup

import (
	"maps"
	"slices"

	"github.com/ksim/ksim/internal/assignor"
)

// taker is a member as the assignor sees it.
type taker struct {
	topics    []string
	had, gets assignor.Set
}

// assign returns the members with their new targets, given that one of them, which may be new, has this profile.
func (g *Group) assign(s *state, id string, own *profile) (ids []string, targets []assignor.Set) {
	if ids = s.members(); s.profiles[id] == nil {
		ids = append(ids, id)
	}
	takers, byTopic, alike := make([]taker, len(ids)), map[string][]taker{}, true
	for i, other := range ids {
		t := taker{topics: own.topics, gets: assignor.Set{}}
		if other != id {
			t.topics = s.profiles[other].topics
		}
		if was := s.targets[other]; was != nil {
			t.had = was.partitions
		}
		for _, topic := range t.topics {
			byTopic[topic] = append(byTopic[topic], t)
		}
		takers[i], targets, alike = t, append(targets, t.gets), alike && slices.Equal(t.topics, own.topics)
	}
	var all []assignor.Partition
	for _, name := range slices.Sorted(maps.Keys(byTopic)) {
		if topic := g.seat.Image().Topic(name); topic != nil {
			for _, index := range s.initialized[topic.ID] {
				all = append(all, assignor.Partition{Topic: topic.ID, Index: index})
			}
		}
		if !alike {
			deal(all, byTopic[name])
			all = nil
		}
	}
	deal(all, takers)
	return ids, targets
}

// deal gives every partition a taker and every taker a partition. Partitions get as many takers each as that needs, and
// takers keep what they had where they can.
func deal(partitions []assignor.Partition, takers []taker) {
	if len(partitions) == 0 {
		return
	}
	sharing := (len(takers) + len(partitions) - 1) / len(partitions)
	seats, wants := map[assignor.Partition]int{}, make([]int, len(takers))
	for _, p := range partitions {
		seats[p] = sharing
	}
	give := func(i int, p assignor.Partition) {
		if wants[i] > 0 && seats[p] > 0 && !takers[i].gets.Has(p) {
			takers[i].gets[p], wants[i], seats[p] = 0, wants[i]-1, seats[p]-1
		}
	}
	total := sharing * len(partitions)
	for i, t := range takers {
		wants[i] = (total + len(takers) - 1 - i) / len(takers)
		for _, topic := range assignor.ByTopic(t.had) {
			for _, index := range topic.Partitions {
				give(i, assignor.Partition{Topic: topic.TopicID, Index: index})
			}
		}
	}
	for i := range takers {
		for len(partitions) > 0 && seats[partitions[0]] == 0 {
			partitions = partitions[1:]
		}
		for j := 0; j < len(partitions) && wants[i] > 0; j++ {
			give(i, partitions[j])
		}
	}
}
