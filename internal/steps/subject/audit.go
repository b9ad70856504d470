package subject

import (
	"math"
	"slices"
	"strings"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/core"
)

const (
	acknowledgedField = "acknowledged"
	findingsField     = "findings"
	harmField         = "harm"
	undecidedField    = "undecided"
)

// auditField spells a kind as the other fields of steps are spelled.
func auditField(kind audit.Kind) string { return strings.ReplaceAll(string(kind), "_", "-") }

// Audit is the subject "audit".
var Audit = &Subject{
	Name: "audit", Example: "expect audit lost=0 duplicated=0",
	Summary: "The counts of the audit. `harm` adds up those of harm to records and commits, so `harm=0` is a clean audit. A condition fails while the audit has a doubt that could make it false, unless the check names `undecided` too, or `unavailable` if the doubt is about a coming election.",
	Fields:  auditFields(), undecided: auditUndecided,
}

func auditFields() []Field {
	fields := []Field{{Name: acknowledgedField, Kind: Counter}, {Name: findingsField}, {Name: harmField},
		{Name: undecidedField}}
	for _, kind := range audit.Kinds() {
		fields = append(fields, Field{Name: auditField(kind)})
	}
	return fields
}

// ObserveAudit counts the findings so far.
func ObserveAudit(c *core.Cluster) (Observation, error) {
	report := c.Audit()
	seen := make(Observation, len(Audit.Fields)+2)
	seen[acknowledgedField], seen[findingsField] = report.Acknowledged, len(report.Findings)
	seen[undecidedField], seen[doubtsField] = len(report.Undecided), report.Undecided
	for _, kind := range audit.Kinds() {
		seen[auditField(kind)] = report.Count(kind)
	}
	harm := -report.Mismatched // which Lost includes
	for _, kind := range audit.Harms() {
		harm += report.Count(kind)
	}
	seen[harmField] = harm
	seen[Detail] = func() any {
		_, findings, _ := strings.Cut(report.String(), "\n")
		return findings
	}
	return seen, nil
}

func countsIn(field string, kind audit.Kind) bool {
	return field == auditField(kind) || field == findingsField ||
		field == harmField && slices.Contains(audit.Harms(), kind)
}

// doubtsField holds the report's doubts. No condition can name it.
const doubtsField = "doubts"

// auditUndecided returns the conditions that hold for the counts, but not for all that the doubts allow.
func auditUndecided(seen Observation, conditions []condition) (open []condition) {
	names := func(field string) bool {
		return slices.ContainsFunc(conditions, func(c condition) bool { return c.field.Name == field })
	}
	doubts := seen[doubtsField].([]audit.Doubt)
	if len(doubts) == 0 || names(undecidedField) {
		return nil
	}
	for _, c := range conditions {
		least := int64(seen[c.field.Name].(int))
		most := least
		for _, d := range doubts {
			switch {
			case !countsIn(c.field.Name, d.Kind), d.Pending && names(auditField(audit.Unavailable)):
			case d.Count < 0:
				most += math.MaxInt32
			default:
				most += int64(d.Count)
			}
		}
		// A condition changes only at its number.
		if !c.holds(most) || !c.holds(min(max(c.number, least), most)) {
			open = append(open, c)
		}
	}
	return open
}
