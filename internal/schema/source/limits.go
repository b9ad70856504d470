// Package source holds what the three formats of schema share: the limits, errors with their line, and JSON that
// keeps its order.
package source

import (
	"fmt"
	"slices"
)

// The limits that docs/schemas.md states.
const (
	MaxSize       = 1 << 20  // bytes of a schema, as given and as printed
	MaxTotalSize  = 4 << 20  // bytes of a schema with all that it refers to
	MaxReferences = 100      // schemas that are reached by references, at any depth
	MaxDepth      = 200      // nesting, in a schema and in a record
	MaxName       = 1000     // bytes of a full name
	MaxDigits     = 1000     // of a number that takes exact arithmetic, and of its exponent's value
	MaxPayload    = 16 << 20 // bytes of a record, encoded or as JSON
	MaxValues     = 1 << 20  // values in a record
	MaxSteps      = 2 << 20  // work for one comparison, or for checking one record
	MaxChain      = 5000     // types that such work may follow, one inside the other
	MaxProblems   = 20       // messages from one comparison
)

// Errors for input past a limit.
var (
	ErrTooLarge    = &Error{Reason: fmt.Sprintf("the schema is larger than the limit of %d MiB", MaxSize>>20)}
	ErrLargeRecord = fmt.Errorf("the record is past the limit of %d MiB or %d values", MaxPayload>>20, MaxValues)
	ErrDeepRecord  = fmt.Errorf("the record is nested deeper than the limit of %d", MaxDepth)
	ErrTooMuchWork = fmt.Errorf("the check is past the limit of %d steps or a chain of %d types", MaxSteps, MaxChain)
)

// TooComplex is the verdict of a comparison that ran out of steps. It does not pass for compatible.
func TooComplex() []string {
	return []string{"the schemas cannot be compared: " + ErrTooMuchWork.Error()}
}

// Budget counts down the work that is left.
type Budget int

// Spend reports whether there was enough left.
func (b *Budget) Spend(n int) bool {
	*b -= Budget(n)
	return *b >= 0
}

// Spent reports whether any Spend has failed.
func (b *Budget) Spent() bool { return *b < 0 }

// Walk is the budget of a recursion that follows references, and so can go deeper than any text is nested.
type Walk struct {
	Budget
	depth int
}

// NewWalk returns one with MaxSteps.
func NewWalk() Walk { return Walk{Budget: MaxSteps} }

// Enter spends steps on a level that Leave must end. Going deeper than MaxChain spends all.
func (w *Walk) Enter(steps int) bool {
	if w.depth++; w.depth > MaxChain {
		w.Budget = -1
	}
	return w.Spend(steps)
}

// Leave ends a level.
func (w *Walk) Leave() { w.depth-- }

// AddProblems appends those that are new, up to MaxProblems.
func AddProblems[P comparable](problems []P, more ...P) []P {
	for _, p := range more {
		if len(problems) < MaxProblems && !slices.Contains(problems, p) {
			problems = append(problems, p)
		}
	}
	return problems
}
