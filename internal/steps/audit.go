package steps

import (
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/subject"
)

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

	defineSubject(subject.Audit, ofCluster(subject.ObserveAudit))
}
