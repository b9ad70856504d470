package steps

import (
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
)

var rowFields = []Field{
	{Name: "fetched", Kind: Counter}, {Name: "handled", Kind: Counter}, {Name: "skipped", Kind: Counter},
	{Name: "values", Kind: List}, {Name: "state", Kind: Set}, {Name: "lag"}, {Name: "partitions", Kind: Set},
}

func init() {
	defineSubject(Subject{
		Name: "result", Usage: "[NAME]", Example: "expect result acknowledged=1 error=none",
		Summary: "What the client of the last workload saw, or of the one with that name. The error is the last that it gave up on.",
		Fields: []Field{
			{Name: "done", Kind: Text, Choices: booleans}, {Name: "error", Kind: Text, Choices: code.Names()}, {Name: "partition"}, {Name: "offset"},
			{Name: "sent", Kind: Counter}, {Name: "acknowledged", Kind: Counter}, {Name: "failed", Kind: Counter}, {Name: "retried", Kind: Counter},
			rowFields[0], rowFields[1], {Name: "commits", Kind: Counter}, {Name: "aborts", Kind: Counter}, {Name: "restarts", Kind: Counter},
		},
		Implied: &grammar.Token{Key: "done", Value: "true"},
		Parse:   parseResultProbe,
	})
	defineSubject(Subject{
		Name: "rows", Usage: "[NAME]", Example: "expect rows fetched=8 handled=6",
		Summary: "What the last consumer, or the one with that name, has polled and handled. The state is the latest handled value of each key, as KEY:VALUE.",
		Fields:  rowFields,
		Parse:   parseRowsProbe,
	})
}

func parseResultProbe(a *Args) Probe {
	name := a.optionalName()
	return func(ctx *Context, c *core.Cluster) (Observation, error) {
		w, err := ctx.workloadsOn(c).Find(name)
		if err != nil {
			return nil, err
		}
		o := w.Result()
		return Observation{
			"done": o.Done, "error": o.Error, "partition": o.Partition, "offset": o.Offset, "fetched": o.Fetched, "handled": o.Handled,
			"sent": o.Sent, "acknowledged": o.Acknowledged, "failed": o.Failed, "retried": o.Retried,
			"commits": o.Commits, "aborts": o.Aborts, "restarts": o.Restarts,
		}, nil
	}
}

func parseRowsProbe(a *Args) Probe {
	name := a.optionalName()
	return func(ctx *Context, c *core.Cluster) (Observation, error) {
		r, err := ctx.workloadsOn(c).FindReading(name)
		if err != nil {
			return nil, err
		}
		return Observation{
			"fetched": r.Fetched, "handled": r.Handled, "skipped": r.Skipped, "lag": r.Lag(), "partitions": r.Partitions(),
			"values": func() any { return r.Values() }, "state": func() any { return r.State() },
		}, nil
	}
}
