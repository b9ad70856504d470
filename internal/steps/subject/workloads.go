package subject

import (
	"strings"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/workload"
)

var rowFields = []Field{
	{Name: "fetched", Kind: Counter}, {Name: "handled", Kind: Counter}, {Name: "skipped", Kind: Counter},
	{Name: "values", Kind: List}, {Name: "state", Kind: Set}, {Name: "lag"}, {Name: "partitions", Kind: Set},
}

// Result is the subject "result".
var Result = &Subject{
	Name: "result", Usage: "[NAME]", Example: "expect result acknowledged=1 error=none",
	Summary: "What the client of the last workload saw, or of the one with that name. The error is the last that it gave up on.",
	Fields: []Field{
		{Name: "done", Kind: Text, Choices: booleans}, {Name: "error", Kind: Text, Choices: code.Names()},
		{Name: "partition"}, {Name: "offset"},
		{Name: "sent", Kind: Counter}, {Name: "acknowledged", Kind: Counter}, {Name: "failed", Kind: Counter},
		{Name: "retried", Kind: Counter},
		rowFields[0], rowFields[1], {Name: "commits", Kind: Counter}, {Name: "aborts", Kind: Counter},
		{Name: "restarts", Kind: Counter},
	},
	Implied: &grammar.Token{Key: "done", Value: "true"},
}

// Rows is the subject "rows".
var Rows = &Subject{
	Name: "rows", Usage: "[NAME]", Example: "expect rows fetched=8 handled=6",
	Summary: "What the last consumer, or the one with that name, has polled and handled. The state is the latest handled value of each key, as KEY:VALUE.",
	Fields:  rowFields,
}

// Output is the subject "output".
var Output = &Subject{
	Name: "output", Usage: "IN OUT", Example: "expect output orders invoices missing=0 duplicated=0 aborted=0",
	Summary: "Compares a copy with its input, by key and value, as a read_committed reader sees both. `aborted` records are visible although nobody asked to commit them or their source, " +
		"`unexpected` ones have no source, and `withheld` ones are not readable yet. `problems` is the sum of these and of missing and duplicated; without a condition it must be 0.",
	Fields: []Field{
		{Name: "records"}, {Name: "missing"}, {Name: "duplicated"}, {Name: "aborted"}, {Name: "unexpected"},
		{Name: "withheld"}, {Name: "problems"}, {Name: "values", Kind: List},
	},
	Implied: &grammar.Token{Key: "problems", Value: "0"},
}

// ObserveResult reads what a workload's client saw.
func ObserveResult(w workload.Workload) (Observation, error) {
	o := w.Result()
	return Observation{
		"done": o.Done, "error": o.Error, "partition": o.Partition, "offset": o.Offset, "fetched": o.Fetched,
		"handled": o.Handled,
		"sent":    o.Sent, "acknowledged": o.Acknowledged, "failed": o.Failed, "retried": o.Retried,
		"commits": o.Commits, "aborts": o.Aborts, "restarts": o.Restarts,
	}, nil
}

// ObserveRows reads what a consumer has handled.
func ObserveRows(r *workload.Reading) (Observation, error) {
	return Observation{
		"fetched": r.Fetched, "handled": r.Handled, "skipped": r.Skipped, "lag": r.Lag(), "partitions": r.Partitions(),
		"values": func() any { return r.Values() }, "state": func() any { return r.State() },
	}, nil
}

// ObserveOutput compares a copy with its input.
func ObserveOutput(c *core.Cluster, workloads *workload.Set, input, output string) (Observation, error) {
	if _, err := c.Partition(input, 0); err != nil { // or a slip in its name would pass
		return nil, err
	}
	v := workloads.JudgeCopy(c, input, output)
	return Observation{
		"records": len(v.Values), "values": v.Values, "withheld": v.Withheld, "problems": v.Problems(),
		"missing": v.Missing, "duplicated": v.Duplicated, "aborted": v.Aborted, "unexpected": v.Unexpected,
		Detail: strings.Join(v.Examples, "\n"),
	}, nil
}
