package steps

import (
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/workload"
)

func init() {
	define(Definition{
		Verb: "end", Group: Workloads, Usage: "[NAME] [crash]", Example: "end",
		Summary: "Ends one background workload, program or `chaos`, or all. A producer waits for its answers; a consumer closes, which commits if it has auto-commit, and leaves its group. With crash, they do none of that, and a program is killed.",
		Parse:   parseEnd,
	})
}

func parseEnd(a *Args) Action {
	crash, name := a.Flag("crash"), ""
	if !a.Flag("all") {
		name = a.optionalName()
	}
	endSimulated := direct(func(ctx *Context, c *core.Cluster) error {
		// Chaos ends first, so that the workloads finish on a mended cluster.
		if found, err := ctx.havocOn(c).End(c, name); err != nil || found && name != "" {
			return err
		}
		all := ctx.workloadsOn(c)
		ending := all.InBackground()
		if name != "" {
			w, err := all.Find(name)
			if err != nil {
				return err
			}
			ending = []workload.Workload{w}
		}
		for _, w := range ending {
			w.End(crash)
		}
		for _, w := range ending {
			if err := finish(ctx, all, w); err != nil {
				return err
			}
		}
		return nil
	})
	return func(ctx *Context) error {
		if ctx.Programs != nil && ctx.Programs.End(name, crash) && name != "" {
			return ctx.note()
		}
		return endSimulated(ctx)
	}
}
