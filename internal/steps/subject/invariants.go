package subject

import (
	"errors"
	"strings"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// Invariants is the subject "invariants".
var Invariants = &Subject{
	Name: "invariants", Example: "expect invariants broken=0",
	Summary: "What `check-invariants` has found: replicas that disagree below the high watermark, two leaders of one epoch, or an offset acknowledged twice. Each is a bug in ksim.",
	Fields:  []Field{{Name: "broken", Kind: Counter}}, Implied: &grammar.Token{Key: "broken<", Value: "0"},
}

// Converged is the subject "converged".
var Converged = &Subject{
	Name: "converged", Example: "expect converged",
	Summary: "Counts the partitions that lack a leader, a full ISR, or the same committed log on every replica. Without a condition, there must be none.",
	Fields:  []Field{{Name: "behind"}}, Implied: &grammar.Token{Key: "behind", Value: "0"},
}

// ObserveInvariants fails if none were checked.
func ObserveInvariants(c *core.Cluster) (Observation, error) {
	if !c.ChecksInvariants() {
		return nil, errors.New("nothing was checked; put check-invariants before the first fault")
	}
	var lines []string
	for _, e := range c.BrokenInvariants() {
		lines = append(lines, strings.TrimSpace(e.String()))
	}
	return Observation{"broken": len(lines), Detail: strings.Join(lines, "\n")}, nil
}

// ObserveConverged counts the partitions that are behind.
func ObserveConverged(c *core.Cluster) (Observation, error) {
	problems := c.Unconverged()
	return Observation{"behind": len(problems), Detail: strings.Join(problems[:min(len(problems), 10)], "\n")}, nil
}
