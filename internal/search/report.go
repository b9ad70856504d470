package search

import (
	"fmt"
	"strings"
)

// String reports the result to a person.
func (r Result) String() string {
	if f := r.Failure; f != nil {
		return fmt.Sprintf("Found in run %d: %s.\n\n%s", f.Run, f.Kind.Headline(), f.Script)
	}
	var text strings.Builder
	words := vocabularies[r.Workload]
	fmt.Fprintf(&text, "%s and no invariant was broken in %d runs of seed %d.\n\n", words.clean, r.Runs, r.Seed)
	for _, row := range []struct {
		name  string
		count int64
	}{
		{"steps", int64(r.Steps)},
		{"seconds of cluster time", r.Seconds},
		{words.achieved, int64(r.Acknowledged)},
		{"elections", int64(r.Elections)},
		{"truncations", int64(r.Truncations)},
		{"ISR changes", int64(r.ISRChanges)},
	} {
		fmt.Fprintf(&text, "  %-24s %10d %8.1f a run\n", row.name, row.count, float64(row.count)/float64(max(r.Runs, 1)))
	}
	fmt.Fprintf(&text, "\n%d%% of the runs %s during a fault. This is evidence, not proof.\n",
		100*r.Tested/max(r.Runs, 1), words.tested)
	return text.String()
}
