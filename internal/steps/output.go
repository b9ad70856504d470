package steps

import (
	"strings"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
)

func init() {
	defineSubject(Subject{
		Name: "output", Usage: "IN OUT", Example: "expect output orders invoices missing=0 duplicated=0 aborted=0",
		Summary: "Compares a copy with its input, by key and value, as a read_committed reader sees both. `aborted` records are visible although nobody asked to commit them or their source, " +
			"`unexpected` ones have no source, and `withheld` ones are not readable yet. `problems` is the sum of these and of missing and duplicated; without a condition it must be 0.",
		Fields: []Field{
			{Name: "records"}, {Name: "missing"}, {Name: "duplicated"}, {Name: "aborted"}, {Name: "unexpected"}, {Name: "withheld"}, {Name: "problems"}, {Name: "values", Kind: List},
		},
		Implied: &grammar.Token{Key: "problems", Value: "0"},
		Parse: func(a *Args) Probe {
			input, output := a.inputAndOutput()
			return func(ctx *Context, c *core.Cluster) (Observation, error) {
				if _, err := c.Partition(input, 0); err != nil { // or a slip in its name would pass
					return nil, err
				}
				v := ctx.workloadsOn(c).JudgeCopy(c, input, output)
				return Observation{
					"records": len(v.Values), "values": v.Values, "withheld": v.Withheld, "problems": v.Problems(),
					"missing": v.Missing, "duplicated": v.Duplicated, "aborted": v.Aborted, "unexpected": v.Unexpected,
					detailField: strings.Join(v.Examples, "\n"),
				}, nil
			}
		},
	})
}
