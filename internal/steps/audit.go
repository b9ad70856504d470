package steps

import (
	"strings"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/core"
)

const acknowledgedField = "acknowledged"

// auditField spells a kind as the other fields of steps are spelled.
func auditField(kind audit.Kind) string { return strings.ReplaceAll(string(kind), "_", "-") }

func init() {
	define(Definition{
		Verb: "audit", Group: Checks, Example: "audit",
		Summary: "Prints what has become of the clients' records and commits, and when partitions were out of service.",
		Parse: func(*Args) Action {
			return direct(func(ctx *Context, c *core.Cluster) error {
				report := c.Audit()
				ctx.Result = report
				ctx.printLater(report.String() + "\n")
				return nil
			})
		},
	})

	fields := []Field{{Name: acknowledgedField, Kind: Counter}, {Name: "findings"}}
	for _, kind := range audit.Kinds() {
		fields = append(fields, Field{Name: auditField(kind)})
	}
	defineSubject(Subject{
		Name: "audit", Example: "expect audit lost=0 duplicated=0", Summary: "The counts of the audit.",
		Fields: fields, Parse: func(*Args) Probe { return observeAudit },
	})
}

func observeAudit(_ *Context, c *core.Cluster) (Observation, error) {
	report := c.Audit()
	seen := Observation{acknowledgedField: report.Acknowledged, "findings": len(report.Findings)}
	for _, kind := range audit.Kinds() {
		seen[auditField(kind)] = report.Count(kind)
	}
	seen[detailField] = func() any {
		_, findings, _ := strings.Cut(report.String(), "\n")
		return findings
	}
	return seen, nil
}
