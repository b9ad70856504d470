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
	MaxProblems   = 20       // messages from one comparison
)

// Errors for input past a limit.
var (
	ErrTooLarge    = &Error{Reason: fmt.Sprintf("the schema is larger than the limit of %d MiB", MaxSize>>20)}
	ErrLargeRecord = fmt.Errorf("the record is past the limit of %d MiB or %d values", MaxPayload>>20, MaxValues)
	ErrDeepRecord  = fmt.Errorf("the record is nested deeper than the limit of %d", MaxDepth)
	ErrTooMuchWork = fmt.Errorf("it takes more than the limit of %d steps to check", MaxSteps)
)

// TooComplex is the verdict of a comparison that ran out of steps. It does not pass for compatible.
func TooComplex() []string {
	return []string{fmt.Sprintf("the schemas take more than the limit of %d steps to compare", MaxSteps)}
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

// AddProblems appends those that are new, up to MaxProblems.
func AddProblems[P comparable](problems []P, more ...P) []P {
	for _, p := range more {
		if len(problems) < MaxProblems && !slices.Contains(problems, p) {
			problems = append(problems, p)
		}
	}
	return problems
}
