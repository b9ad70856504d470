package steps

import (
	"strings"

	"github.com/ksim/ksim/internal/core"
)

func init() {
	define(Definition{
		Verb: "clear", Group: SetUp, Usage: "[keep=TOPICS]", Example: "clear",
		Summary: "Ends faults and background workloads, brings back brokers, empties topics and clears the audit, " +
			"while [clients carry on](sharing.md). Offsets do not start again.",
		Parse: parseClear,
	})
}

// Judging is a Host that has a use for the audit before it is cleared.
type Judging interface {
	Host
	// Clear must call clear.
	Clear(clear func() error) error
}

func parseClear(a *Args) Action {
	keep := strings.FieldsFunc(a.Text("keep", ""), func(r rune) bool { return r == ',' || r == ' ' })
	clearAll := direct(func(ctx *Context, c *core.Cluster) error {
		for _, topic := range keep {
			if err := c.CheckPartition(topic, 0); err != nil {
				return err
			}
		}
		_, _ = ctx.havocOn(c).End(c, "") // what it has failed to do no longer matters
		for _, w := range ctx.workloadsOn(c).InBackground() {
			w.End(true)
		}
		ctx.last, ctx.workloadsHome = nil, nil
		return c.Clear(keep)
	})
	return func(ctx *Context) error {
		ctx.Host.TakeIn()
		if judge, ok := ctx.Runner.Host.(Judging); ok {
			return judge.Clear(func() error { return clearAll(ctx) })
		}
		return clearAll(ctx)
	}
}
