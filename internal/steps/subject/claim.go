package subject

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/steps/grammar"
)

// Claim is the conditions that one step puts on a subject.
type Claim struct {
	subject    *Subject
	conditions []condition
}

// TakeClaim takes the arguments that name a field. If there are none, it claims what the subject implies.
func (s *Subject) TakeClaim(a *grammar.Args, waiting bool) Claim {
	conditions := takeConditions(a, s.Fields, waiting)
	if len(conditions) == 0 && s.Implied != nil {
		conditions = takeConditions(grammar.NewArgs([]grammar.Token{*s.Implied}), s.Fields, waiting)
	}
	return Claim{s, conditions}
}

// IsEmpty reports whether there is no condition.
func (cl Claim) IsEmpty() bool { return len(cl.conditions) == 0 }

// Holds reports whether every condition is true, and can no longer turn out false.
func (cl Claim) Holds(seen Observation) bool {
	return cl.seemsToHold(seen) && len(cl.undecided(seen)) == 0
}

func (cl Claim) seemsToHold(seen Observation) bool {
	return !slices.ContainsFunc(cl.conditions, func(c condition) bool { return !c.holds(seen.get(c.field.Name)) })
}

func (cl Claim) undecided(seen Observation) []condition {
	if cl.subject.undecided == nil || !cl.seemsToHold(seen) {
		return nil
	}
	return cl.subject.undecided(seen, cl.conditions)
}

// Failure names each condition that fails, and all else that was seen.
func (cl Claim) Failure(seen Observation) string {
	var wanted, got, all []string
	for _, cond := range cl.conditions {
		if name := cond.field.Name; !cond.holds(seen.get(name)) {
			wanted, got = append(wanted, cond.String()), append(got, name+"="+grammar.Shorten(spell(seen.get(name))))
		}
	}
	for _, cond := range cl.undecided(seen) {
		wanted, got = append(wanted, cond.String()), append(got, cond.field.Name+"=undecided")
	}
	for _, f := range cl.subject.Fields {
		if slices.Contains(got, f.Name+"=undecided") {
			continue
		}
		all = append(all, f.Name+"="+grammar.Shorten(spell(seen.get(f.Name))))
	}
	reason := fmt.Sprintf("expected %s, actual %s", strings.Join(wanted, " "), strings.Join(got, " "))
	if len(all) > len(got) {
		reason += fmt.Sprintf(" (%s: %s)", cl.subject.Name, strings.Join(all, " "))
	}
	if detail, ok := seen.get(Detail).(string); ok && detail != "" {
		reason += "\n" + detail
	}
	return reason
}
