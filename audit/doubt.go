package audit

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Doubt says that the true count of a kind may be higher than the report's, and why the audit cannot tell.
type Doubt struct {
	Kind Kind `json:"kind"`
	// Topic is empty if the doubt is about the whole cluster.
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	// Count is the most that it can add, or -1 if there is no telling.
	Count int    `json:"count"`
	Why   string `json:"why"`
	// Pending says that an election will decide it.
	Pending bool `json:"pending,omitempty"`
}

// String describes the doubt in one line.
func (d Doubt) String() string {
	text := "undecided: " + string(d.Kind)
	if d.Count >= 0 {
		text += fmt.Sprintf(", up to %d more", d.Count)
	}
	if d.Topic != "" {
		text += fmt.Sprintf(", in %s/%d", d.Topic, d.Partition)
	}
	return text + ": " + d.Why
}

// Harms lists the kinds that are harm to records and commits: those from Lost to Skipped in [Kinds], except
// RewoundCommit.
func Harms() []Kind {
	all := Kinds()
	return slices.DeleteFunc(all[:slices.Index(all, Skipped)+1], func(kind Kind) bool { return kind == RewoundCommit })
}

// Err returns nil only if the report is sure that there is nothing of these kinds. So it is an error
// too while one of them is undecided. Without kinds it looks for [Harms].
func (r Report) Err(kinds ...Kind) error {
	if len(kinds) == 0 {
		kinds = Harms()
	}
	var counts, lines []string
	for _, kind := range kinds {
		if !slices.Contains(Kinds(), kind) {
			return fmt.Errorf("the audit has no kind %q", kind)
		}
		if count := r.Count(kind); count > 0 {
			counts = append(counts, fmt.Sprintf("%s=%d", kind, count))
		}
	}
	for _, f := range r.Findings {
		if slices.Contains(kinds, f.Kind) || f.Kind == Mismatched && slices.Contains(kinds, Lost) {
			lines = append(lines, f.String())
		}
	}
	for _, d := range r.Undecided {
		if slices.Contains(kinds, d.Kind) {
			lines = append(lines, d.String())
		}
	}
	switch {
	case len(counts) > 0:
		return errors.New(strings.Join(append([]string{"the audit found " + strings.Join(counts, " ")}, lines...), "\n"))
	case len(lines) > 0:
		return errors.New("the audit is undecided\n" + strings.Join(lines, "\n"))
	}
	return nil
}
