package roster

import (
	"maps"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/ksim/ksim/internal/testseed"
)

func TestMain(m *testing.M) {
	testseed.Fix()
	m.Run()
}

func TestAForkChangesNothingAndOutlivesItsStoring(t *testing.T) {
	type change struct{ key, value int } // 0 deletes
	changes := rapid.SliceOf(rapid.Custom(func(t *rapid.T) change {
		return change{rapid.IntRange(0, 4).Draw(t, "key"), rapid.IntRange(0, 2).Draw(t, "value")}
	}))
	apply := func(table *Table[int, int], model map[int]int, all []change) {
		for _, c := range all {
			if c.value == 0 {
				table.Delete(c.key)
				delete(model, c.key)
			} else {
				table.Set(c.key, c.value)
				model[c.key] = c.value
			}
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		same := func(what string, table *Table[int, int], model map[int]int) {
			equal := maps.Equal(maps.Collect(table.All()), model) && table.Len() == len(model) &&
				len(table.Keys()) == len(model)
			for key := range 5 {
				equal = equal && table.Get(key) == model[key] && table.Has(key) == (model[key] != 0)
			}
			if !equal {
				t.Fatalf("%s is %+v, want %v", what, table, model)
			}
		}
		var stored Table[int, int]
		model := map[int]int{}
		apply(&stored, model, changes.Draw(t, "stored"))
		fork, forkModel, drafted := stored.Fork(), maps.Clone(model), changes.Draw(t, "drafted")
		apply(&fork, forkModel, drafted)
		same("the table", &stored, model)
		same("the fork", &fork, forkModel)
		apply(&stored, model, drafted)
		same("the fork, once stored", &fork, forkModel)
	})
}

func TestMembersKeepTheirPlacesAndInstanceIDs(t *testing.T) {
	var r Roster
	r.Enter("c", new("old"))
	r.Enter("a", new("gone"))
	r.Enter("b", nil)
	r.Enter("c", new("new"))
	r.Leave("a")
	r.Enter("a", nil)
	if got := r.Members(); !slices.Equal(got, []string{"c", "b", "a"}) {
		t.Errorf("the members are %v", got)
	}
	for instanceID, want := range map[string]string{"old": "", "gone": "", "new": "c"} {
		if got, found := r.Static(&instanceID); got != want || found != (want != "") {
			t.Errorf("%s belongs to %q, want %q", instanceID, got, want)
		}
	}
}
