package steps

import (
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
}

func newOutcome() Outcome { return Outcome{Error: code.Name(code.None), Partition: -1, Offset: -1} }

func init() {
	defineSubject(Subject{
		Name: "result", Usage: "[NAME]", Example: "expect result acknowledged=1 error=none",
		Summary: "What the client of the last workload saw, or of the one with that name.",
		Fields: []Field{
			{Name: "done", Kind: Text, Choices: Booleans}, {Name: "error", Kind: Text, Choices: code.Names()}, {Name: "partition"}, {Name: "offset"},
			{Name: "sent", Kind: Counter}, {Name: "acknowledged", Kind: Counter}, {Name: "failed", Kind: Counter}, {Name: "retried", Kind: Counter},
		},
		Implied: &Token{"done", "true"},
		Parse: outcomeProbe(func(o *Outcome) Observation {
			return Observation{
				"done": o.Done, "error": o.Error, "partition": o.Partition, "offset": o.Offset,
				"sent": o.Sent, "acknowledged": o.Acknowledged, "failed": o.Failed, "retried": o.Retried,
			}
		}),
	})
}

func outcomeProbe(observe func(*Outcome) Observation) func(*Args) Probe {
	return func(a *Args) Probe {
		name := a.Text("name", "")
		if a.HasWord() && name == "" {
			name = a.Word("")
		}
		return func(ctx *Context, c *core.Cluster) (Observation, error) {
			w, err := ctx.workloadsOn(c).find(name)
			if err != nil {
				return nil, err
			}
			return observe(w.outcome()), nil
		}
	}
}

// counted writes a number with its noun.
func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
