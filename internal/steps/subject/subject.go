// Package subject holds what `expect` and `wait` can look at, and how conditions on it are read and judged.
package subject

import (
	"strings"

	"github.com/ksim/ksim/internal/steps/grammar"
)

// Subject is something that `expect` and `wait` can look at.
type Subject struct {
	Name    string
	Usage   string // what follows the name, apart from conditions
	Summary string
	Example string // a whole line
	Fields  []Field
	// Implied is the condition that holds when none is written, such as {"count>", "1"} for count>=1.
	Implied *grammar.Token
	// undecided, if set, returns those of the conditions, which all hold, that may yet be false.
	undecided func(Observation, []condition) []condition
}

// FieldNames lists the subject's fields.
func (s *Subject) FieldNames() string {
	names := make([]string, len(s.Fields))
	for i, f := range s.Fields {
		names[i] = f.Name
	}
	return strings.Join(names, ", ")
}

// Observation holds the value of each field: a number, a string, a bool, []int32 or []string. A
// costly one can be a func() any, which is called only if needed.
type Observation map[string]any

// Detail may hold text that a failed check prints below its reason.
const Detail = "detail"

func (o Observation) get(field string) any {
	if lazy, ok := o[field].(func() any); ok {
		o[field] = lazy()
	}
	return o[field]
}
