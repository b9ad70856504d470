package steps

import (
	"errors"
	"strings"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
)

func init() {
	plain("check-invariants", Checks, func(c *core.Cluster) error { c.CheckInvariants(); return nil },
		"From here on, ksim checks its own replication after every event. `expect invariants` gives the verdict.")
	defineSubject(Subject{
		Name: "invariants", Example: "expect invariants broken=0",
		Summary: "What `check-invariants` has found: replicas that disagree below the high watermark, two leaders of one epoch, or an offset acknowledged twice. Each is a bug in ksim.",
		Fields:  []Field{{Name: "broken", Kind: Counter}}, Implied: &grammar.Token{Key: "broken<", Value: "0"},
		Parse: func(*Args) Probe { return observeInvariants },
	})
	defineSubject(Subject{
		Name: "converged", Example: "expect converged",
		Summary: "Counts the partitions that lack a leader, a full ISR, or the same committed log on every replica. Without a condition, there must be none.",
		Fields:  []Field{{Name: "behind"}}, Implied: &grammar.Token{Key: "behind", Value: "0"},
		Parse: func(*Args) Probe {
			return func(_ *Context, c *core.Cluster) (Observation, error) {
				problems := c.Unconverged()
				return Observation{"behind": len(problems), detailField: strings.Join(problems[:min(len(problems), 10)], "\n")}, nil
			}
		},
	})
}

func observeInvariants(_ *Context, c *core.Cluster) (Observation, error) {
	if !c.ChecksInvariants() {
		return nil, errors.New("nothing was checked; put check-invariants before the first fault")
	}
	var lines []string
	for _, e := range c.BrokenInvariants() {
		lines = append(lines, strings.TrimSpace(e.String()))
	}
	return Observation{"broken": len(lines), detailField: strings.Join(lines, "\n")}, nil
}
