package groups

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ksim/ksim/internal/metadata"
)

func drawTopics(t *rapid.T) (topics []*metadata.Topic) {
	for i, size := range rapid.SliceOfN(rapid.IntRange(1, 12), 1, 4).Draw(t, "sizes") {
		topics = append(topics, &metadata.Topic{ID: metadata.TopicID{byte(i)}, Partitions: make([]*metadata.Partition, size)})
	}
	return topics
}

func newCandidate(i int, topics []*metadata.Topic, wants func() bool) *candidate {
	m := &candidate{id: fmt.Sprint(i), wants: map[metadata.TopicID]bool{}}
	for _, topic := range topics {
		m.wants[topic.ID] = i == 0 || wants()
	}
	return m
}

// run checks that each partition goes to exactly one member that wants it, and counts those that move.
func run(t *rapid.T, assign assignor, members []*candidate, topics []*metadata.Topic) (moved int) {
	for _, m := range members {
		m.previous = share{}
		for _, p := range m.given {
			m.previous[p] = 0
		}
		m.given, moved = nil, moved+len(m.given)
	}
	assign(members, topics, nil)
	given, total := share{}, 0
	for _, topic := range topics {
		total += len(topic.Partitions)
	}
	for _, m := range members {
		for _, p := range m.given {
			if given.has(p) || !m.wants[p.topic] {
				t.Fatalf("%v is given twice, or to %s against its will", p, m.id)
			}
			if given[p] = 0; m.previous.has(p) {
				moved--
			}
		}
	}
	if len(given) != total {
		t.Fatalf("%d of %d partitions are given", len(given), total)
	}
	return moved
}

func TestUniformLeavesNoMoveThatWouldEvenTheLoad(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		topics, members := drawTopics(t), []*candidate{}
		for i := range rapid.IntRange(1, 6).Draw(t, "members") {
			members = append(members, newCandidate(i, topics, func() bool { return rapid.Bool().Draw(t, "wants") }))
			run(t, assignRange, members[:rapid.IntRange(1, i+1).Draw(t, "ranged")], topics)
			run(t, assignUniform, members, topics)
			for _, rich := range members {
				for _, poor := range members {
					if len(rich.given) > len(poor.given)+1 && slices.ContainsFunc(rich.given, func(p partitionID) bool { return poor.wants[p.topic] }) {
						t.Fatalf("%s has %v, and %s only %v", rich.id, rich.given, poor.id, poor.given)
					}
				}
			}
		}
	})
}

func TestUniformMovesOnlyWhatANewcomerGetsOrALeaverHad(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		topics, members := drawTopics(t), []*candidate{}
		for i := range rapid.IntRange(2, 6).Draw(t, "members") {
			members = append(members, newCandidate(i, topics, func() bool { return true }))
			if moved := run(t, assignUniform, members, topics); i > 0 && moved != len(members[i].given) {
				t.Fatalf("%d partitions move, and the newcomer has %d", moved, len(members[i].given))
			}
		}
		if moved := run(t, assignUniform, members[1:], topics); moved != 0 {
			t.Fatalf("%d partitions move between the members that stay", moved)
		}
	})
}
