package ledger

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/metadata"
)

// fate is how records came to be gone.
type fate struct {
	had []int32
	// election chose a leader that lacked them, and no later one had them. It is nil if they were
	// destroyed before any election.
	election *Election
	// destroyed holds the power losses and wipes that mattered: the elected leader's own, or all if
	// no copy was left to elect.
	destroyed []removal
	// outlived says that some replica still had them at the election.
	outlived bool
}

func (v *view) fateOf(s stretch) fate {
	f := fate{had: v.holding(s), election: v.electionWithout(s)}
	f.outlived = len(f.had) > 0
	for _, r := range v.removals {
		if r.first > s.first || !r.holds(s) {
			continue
		}
		f.had = append(f.had, r.broker)
		if r.why != Truncation && r.why != deletion && (f.election == nil || r.at <= f.election.at) {
			f.destroyed = append(f.destroyed, r)
		} else {
			f.outlived = true
		}
	}
	if f.outlived && f.election != nil {
		f.destroyed = slices.DeleteFunc(f.destroyed, func(r removal) bool { return r.broker != f.election.Leader })
	}
	slices.Sort(f.had)
	f.had = slices.Compact(f.had)
	return f
}

func (v *view) electionWithout(s stretch) (first *Election) {
	for i, e := range slices.Backward(v.elections) {
		if e.Epoch <= s.epoch || e.tip.holds(s) && len(v.forfeited.within(s)) == 0 {
			break
		}
		if e.Leader != metadata.NoBroker {
			first = &v.elections[i]
		}
	}
	return first
}

func (f fate) cause() string {
	var events []string
	for _, r := range f.destroyed {
		events = append(events, fmt.Sprintf("at %.3fs broker %d lost them: %s", r.at.Seconds(), r.broker, r.why))
	}
	if e := f.election; e != nil {
		events = append(events, fmt.Sprintf("at %.3fs broker %d, which lacked them, %s", e.at.Seconds(), e.Leader, e.Text))
	}
	if len(events) == 0 {
		return "the elected leader lacks them"
	}
	return strings.Join(events, "; ")
}
