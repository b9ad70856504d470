package steps

import (
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/workload"
)

// Unwritten says why a produce step with this result has written nothing, or is empty. A step in the
// background has no result yet.
func (s *Step) Unwritten(result any) string {
	o, finished := result.(workload.Outcome)
	if !finished || s.Verb != "produce" {
		return ""
	}
	transactional := slices.ContainsFunc(s.tokens, func(t grammar.Token) bool {
		return strings.EqualFold(t.Key, "transaction")
	})
	switch {
	case o.Acknowledged == 0:
		return "no record was acknowledged: " + o.Error
	case transactional && o.Commits == 0 && o.Error != code.Name(code.None):
		return "no commit of the transaction was acknowledged: " + o.Error
	}
	return ""
}
