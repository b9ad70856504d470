package steps

import (
	"errors"
	"fmt"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
)

// Outcome is how a workload has fared, as its client sees it. It is the result of a workload's step.
type Outcome struct {
	Done bool `json:"done"`
	// Error names the last error that the client gave up on, or is NONE.
	Error string `json:"error"`
	// Partition and Offset are those of the last record that was acknowledged or fetched, or -1.
	Partition int32 `json:"partition"`
	Offset    int64 `json:"offset"`

	Sent         int `json:"sent"`
	Acknowledged int `json:"acknowledged"`
	Failed       int `json:"failed"`
	// Retried counts the records that were sent more than once.
	Retried int `json:"retried"`

	// Fetched counts the rows that polls have returned, of which some were Skipped and some Handled.
	Fetched int `json:"fetched"`
	Skipped int `json:"skipped"`
	Handled int `json:"handled"`

	// Commits and Aborts count the ends of transactions that were confirmed; Commits also a processor's plain ones.
	Commits  int `json:"commits"`
	Aborts   int `json:"aborts"`
	Restarts int `json:"restarts"`
}

func newOutcome() Outcome { return Outcome{Error: code.Name(code.None), Partition: -1, Offset: -1} }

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
		Implied: &Token{"done", "true"},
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
		w, err := ctx.workloadsOn(c).find(name)
		if err != nil {
			return nil, err
		}
		o := w.outcome()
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
		all := ctx.workloadsOn(c)
		r := all.lastReading
		if name != "" {
			if r, _ = all.named[name].(*reading); r == nil {
				return nil, fmt.Errorf("no consume step has name=%s", shorten(name))
			}
		} else if r == nil {
			return nil, errors.New("no consume step has run yet")
		}
		return Observation{
			"fetched": r.Fetched, "handled": r.Handled, "skipped": r.Skipped, "lag": r.consumer.Lag(), "partitions": r.consumer.Partitions(),
			"values": func() any { return r.values(len(r.touched)) }, "state": func() any { return r.state() },
		}, nil
	}
}
