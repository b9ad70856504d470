package streamsgroup

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestStickyGivesEachTaskOnceAndItsStandbysToOtherProcesses(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var all []task
		for i := range rapid.Int32Range(0, 12).Draw(t, "tasks") {
			all = append(all, task{fmt.Sprint(i % 3), i / 3})
		}
		stateful := all[:rapid.IntRange(0, len(all)).Draw(t, "stateful")]
		standbys := rapid.IntRange(0, 2).Draw(t, "standbys")
		var members []*candidate
		for round := range 6 {
			if len(members) > 1 && rapid.Bool().Draw(t, "one leaves") {
				i := rapid.IntRange(0, len(members)-1).Draw(t, "leaver")
				members = slices.Delete(members, i, i+1)
			} else {
				process := rapid.SampledFrom([]string{"p", "q", "r", "s"}).Draw(t, "process")
				members = append(members, &candidate{id: fmt.Sprint(round), process: process})
			}
			assignSticky(members, all, stateful, standbys)
			checkCopies(t, members, all, stateful, standbys)
		}
	})
}

func checkCopies(t *rapid.T, members []*candidate, all, stateful []task, standbys int) {
	active, standby, inProcess := map[task]int{}, map[task]int{}, map[string]tasks{}
	for _, m := range members {
		copies := m.given.active.With(m.given.standby)
		if len(copies) != m.load() || copies.Overlaps(inProcess[m.process]) {
			t.Fatalf("the process %s has a task twice", m.process)
		}
		if most := (len(all) + len(members) - 1) / len(members); len(m.given.active) > most {
			t.Fatalf("%s has %d active tasks, where %d is an even share", m.id, len(m.given.active), most)
		}
		for task := range m.given.active {
			active[task]++
		}
		for task := range m.given.standby {
			standby[task]++
		}
		inProcess[m.process], m.previous = inProcess[m.process].With(copies), m.given
	}
	for i, task := range all {
		want := 0
		if i < len(stateful) {
			want = min(standbys, len(inProcess)-1)
		}
		if active[task] != 1 || standby[task] != want {
			t.Fatalf("%v is active %d times, and has %d of %d standbys", task, active[task], standby[task], want)
		}
	}
}
