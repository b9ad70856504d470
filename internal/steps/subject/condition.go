package subject

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/suggest"
	"github.com/ksim/ksim/internal/trace"
)

// Field is one property of a subject.
type Field struct {
	Name string
	Kind Kind
	// Choices, if any, are the values that a Text field can have.
	Choices []string
}

// Kind says how a field is compared.
type Kind int

// The kinds of fields.
const (
	// Number takes =, !=, <, <=, > and >=. "none" is -1.
	Number Kind = iota
	// Counter is a Number that only grows, so `wait` reads = as >=, not to miss it.
	Counter
	// Text is compared in any letter case.
	Text
	// List is items with commas, in order. "none" is the empty list.
	List
	// Set is a List in any order.
	Set
)

// booleans are the choices of a Text field that holds a bool.
var booleans = []string{"true", "false"}

type condition struct {
	field    Field
	operator string
	want     string
	number   int64
}

func (c condition) String() string { return c.field.Name + c.operator + c.want }

// takeConditions takes the arguments that name a field. The tokenizer leaves hits>=1 as the option
// "hits>", and hits>1 as a word.
func takeConditions(a *grammar.Args, fields []Field, waiting bool) (conditions []condition) {
	take := func(name, operator, want string) bool {
		i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == name })
		if i >= 0 {
			conditions = append(conditions, newCondition(a, fields[i], operator, want, waiting))
		}
		return i >= 0
	}
	a.TakeOptions(func(t grammar.Token) bool {
		name := strings.TrimRight(t.Key, "<>!")
		return take(name, t.Key[len(name):]+"=", t.Value)
	})
	a.TakeWords(func(word string) bool {
		i := strings.IndexAny(word, "<>")
		return i > 0 && take(strings.ToLower(word[:i]), word[i:i+1], word[i+1:])
	})
	for _, f := range fields {
		a.Offer(f.Name)
	}
	return conditions
}

func newCondition(a *grammar.Args, field Field, operator, want string, waiting bool) condition {
	c := condition{field: field, operator: operator, want: want}
	operators := []string{"=", "!="}
	if field.Kind == Number || field.Kind == Counter {
		operators = append(operators, "<", "<=", ">", ">=")
		var err error
		if c.number, err = strconv.ParseInt(want, 10, 64); strings.EqualFold(want, "none") {
			c.number = int64(metadata.NoBroker)
		} else if err != nil {
			a.Failf("%s is a whole number, not %q", field.Name, grammar.Shorten(want))
		}
	}
	if !slices.Contains(operators, operator) {
		a.Failf("%s takes %s, not %s", field.Name, strings.Join(operators, " "), operator)
	}
	if len(field.Choices) > 0 && !slices.ContainsFunc(field.Choices, func(choice string) bool {
		return strings.EqualFold(choice, want)
	}) {
		a.Failf("%s is one of %s, not %q%s", field.Name, strings.Join(field.Choices, ", "), grammar.Shorten(want),
			suggest.Hint(want, field.Choices))
	}
	if waiting && field.Kind == Counter && operator == "=" && c.number > 0 {
		c.operator = ">="
	}
	return c
}

func (c condition) holds(value any) bool {
	got := spell(value)
	var order int
	switch c.field.Kind {
	case Number, Counter:
		n, _ := strconv.ParseInt(got, 10, 64)
		if n < 0 && c.number >= 0 && c.operator[0] == '<' {
			return false // -1 stands for unknown, which is below nothing
		}
		order = cmp.Compare(n, c.number)
	case Text:
		order = cmp.Compare(strings.ToLower(got), strings.ToLower(c.want))
	case List:
		order = cmp.Compare(got, cmp.Or(c.want, "none"))
	case Set:
		order = slices.Compare(members(got), members(cmp.Or(c.want, "none")))
	}
	switch c.operator {
	case "=":
		return order == 0
	case "!=":
		return order != 0
	}
	return order == 0 && strings.HasSuffix(c.operator, "=") || order < 0 && c.operator[0] == '<' ||
		order > 0 && c.operator[0] == '>'
}

func members(list string) []string {
	items := strings.Split(strings.ReplaceAll(list, " ", ""), ",")
	slices.Sort(items)
	return slices.Compact(items)
}

// spell writes a value as a condition would.
func spell(value any) string {
	switch v := value.(type) {
	case []int32:
		return trace.IDs(v)
	case []string:
		if len(v) == 0 {
			return "none"
		}
		return strings.Join(v, ",")
	}
	return fmt.Sprint(value)
}
