package steps

import (
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/subject"
)

func init() {
	defineSubject(subject.Result, parseResultProbe)
	defineSubject(subject.Rows, parseRowsProbe)
}

func parseResultProbe(a *Args) Probe {
	name := a.optionalName()
	return func(ctx *Context, c *core.Cluster) (subject.Observation, error) {
		w, err := ctx.workloadsOn(c).Find(name)
		if err != nil {
			return nil, err
		}
		return subject.ObserveResult(w)
	}
}

func parseRowsProbe(a *Args) Probe {
	name := a.optionalName()
	return func(ctx *Context, c *core.Cluster) (subject.Observation, error) {
		r, err := ctx.workloadsOn(c).FindReading(name)
		if err != nil {
			return nil, err
		}
		return subject.ObserveRows(r)
	}
}
