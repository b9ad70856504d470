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

// cause has no word for the records, since findings are joined by it and one may come to hold any number.
func (f fate) cause() string {
	type event struct {
		at  string
		why Removal
	}
	var order []event
	brokers := map[event][]int32{}
	for _, r := range f.destroyed {
		e := event{fmt.Sprintf("%.3fs", r.at.Seconds()), r.why}
		if brokers[e] == nil {
			order = append(order, e)
		}
		brokers[e] = append(brokers[e], r.broker)
	}
	var events []string
	for _, e := range order {
		events = append(events, fmt.Sprintf("at %s %s", e.at, e.why.befell(brokers[e])))
	}
	if e := f.election; e != nil {
		events = append(events,
			fmt.Sprintf("at %.3fs broker %d, which had no copy, %s", e.at.Seconds(), e.Leader, e.Text))
	}
	if len(events) == 0 {
		return "the elected leader has no copy"
	}
	return strings.Join(events, "; ")
}

// destructions has the words for each Removal that destroys records, for one broker and for several.
var destructions = map[Removal]struct{ one, several string }{
	PowerLoss: {"the power failed on broker %s before a flush", "the power failed on brokers %s before a flush"},
	Recovery: {
		"broker %s cut its log at a corrupt batch when it started after a crash",
		"brokers %s cut their logs at a corrupt batch when they started after a crash",
	},
	Wipe:         {"the disk of broker %s was wiped", "the disks of brokers %s were wiped"},
	Retirement:   {"broker %s was removed from the cluster", "brokers %s were removed from the cluster"},
	Reassignment: {"the replica on broker %s was moved away", "the replicas on brokers %s were moved away"},
}

func (why Removal) befell(brokers []int32) string {
	var ids []string
	for _, id := range slices.Compact(slices.Sorted(slices.Values(brokers))) {
		ids = append(ids, fmt.Sprint(id))
	}
	last := len(ids) - 1
	if last == 0 {
		return fmt.Sprintf(destructions[why].one, ids[0])
	}
	return fmt.Sprintf(destructions[why].several, strings.Join(ids[:last], ", ")+" and "+ids[last])
}
