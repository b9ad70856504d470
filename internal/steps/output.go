package steps

import (
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/subject"
)

func init() {
	defineSubject(subject.Output, func(a *Args) Probe {
		input, output := a.inputAndOutput()
		return func(ctx *Context, c *core.Cluster) (subject.Observation, error) {
			return subject.ObserveOutput(c, ctx.workloadsOn(c), input, output)
		}
	})
}
