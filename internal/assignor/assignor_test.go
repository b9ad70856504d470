package assignor

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ksim/ksim/internal/metadata"
)

func drawTopics(t *rapid.T) (topics []*metadata.Topic) {
	for i, size := range rapid.SliceOfN(rapid.IntRange(1, 12), 1, 4).Draw(t, "sizes") {
		topics = append(topics, &metadata.Topic{
			ID: metadata.TopicID{byte(i)}, Partitions: make([]*metadata.Partition, size),
		})
	}
	return topics
}

func newCandidate(i int, topics []*metadata.Topic, wants func() bool) *Member {
	m := &Member{ID: fmt.Sprint(i), Wants: map[metadata.TopicID]bool{}}
	for _, topic := range topics {
		m.Wants[topic.ID] = i == 0 || wants()
	}
	return m
}

// run checks that each partition goes to exactly one member that wants it, and counts those that move.
func run(t *rapid.T, assign Func, members []*Member, topics []*metadata.Topic) (moved int) {
	for _, m := range members {
		m.Previous = Set{}
		for _, p := range m.Given {
			m.Previous[p] = 0
		}
		m.Given, moved = nil, moved+len(m.Given)
	}
	assign(members, topics, nil)
	given, total := Set{}, 0
	for _, topic := range topics {
		total += len(topic.Partitions)
	}
	for _, m := range members {
		for _, p := range m.Given {
			if given.Has(p) || !m.Wants[p.Topic] {
				t.Fatalf("%v is given twice, or to %s against its will", p, m.ID)
			}
			if given[p] = 0; m.Previous.Has(p) {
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
		topics, members := drawTopics(t), []*Member{}
		for i := range rapid.IntRange(1, 6).Draw(t, "members") {
			members = append(members, newCandidate(i, topics, func() bool { return rapid.Bool().Draw(t, "wants") }))
			run(t, assignRange, members[:rapid.IntRange(1, i+1).Draw(t, "ranged")], topics)
			run(t, assignUniform, members, topics)
			for _, rich := range members {
				for _, poor := range members {
					if len(rich.Given) > len(poor.Given)+1 &&
						slices.ContainsFunc(rich.Given, func(p Partition) bool { return poor.Wants[p.Topic] }) {
						t.Fatalf("%s has %v, and %s only %v", rich.ID, rich.Given, poor.ID, poor.Given)
					}
				}
			}
		}
	})
}

func TestUniformMovesOnlyWhatANewcomerGetsOrALeaverHad(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		topics, members := drawTopics(t), []*Member{}
		for i := range rapid.IntRange(2, 6).Draw(t, "members") {
			members = append(members, newCandidate(i, topics, func() bool { return true }))
			if moved := run(t, assignUniform, members, topics); i > 0 && moved != len(members[i].Given) {
				t.Fatalf("%d partitions move, and the newcomer has %d", moved, len(members[i].Given))
			}
		}
		if moved := run(t, assignUniform, members[1:], topics); moved != 0 {
			t.Fatalf("%d partitions move between the members that stay", moved)
		}
	})
}
