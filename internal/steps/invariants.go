package steps

import (
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/subject"
)

func init() {
	plain("check-invariants", Checks, func(c *core.Cluster) error { c.CheckInvariants(); return nil },
		"From here on, ksim checks its own replication after every event. `expect invariants` gives the verdict.")
	defineSubject(subject.Invariants, ofCluster(subject.ObserveInvariants))
	defineSubject(subject.Converged, ofCluster(subject.ObserveConverged))
}
