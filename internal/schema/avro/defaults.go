package avro

import (
	"slices"
	"strconv"

	"github.com/ksim/ksim/internal/schema/source"
)

func (p *parser) checkDefaults() error {
	steps := source.Budget(source.MaxSteps)
	for _, f := range p.defaults {
		if _, isWord := nonFinite(f.fallback); isWord && (f.typ.kind == float || f.typ.kind == double) {
			continue
		}
		if !suits(f.typ, f.fallback, 0, &steps) {
			if steps.Spent() {
				return p.errorf(f.fallback, "the default of the field %s: %v", f.name, source.ErrTooMuchWork)
			}
			return p.errorf(f.fallback, "the default of the field %s, %s, is no %s", f.name, f.fallback.Brief(), f.typ)
		}
	}
	return nil
}

// suits is as lenient as Java: it takes any string for an enum or a fixed, and any branch of a union.
func suits(n *node, v *source.Value, depth int, steps *source.Budget) bool {
	if v == nil || depth > source.MaxDepth || !steps.Spend(1) {
		return false
	}
	unsuited := func(part *source.Value) bool { return !suits(n.element, part, depth+1, steps) }
	switch n.kind {
	case null:
		return v.Is(source.Null)
	case boolean:
		return v.Is(source.Bool)
	case integer, long:
		_, err := strconv.ParseInt(v.Text, 10, n.bits())
		return v.Is(source.Number) && err == nil
	case float, double:
		return v.Is(source.Number)
	case array:
		return v.Is(source.Array) && !slices.ContainsFunc(v.Items, unsuited)
	case mapping:
		return v.Is(source.Object) &&
			!slices.ContainsFunc(v.Members, func(m source.Member) bool { return unsuited(m.Value) })
	case union:
		return slices.ContainsFunc(n.branches, func(branch *node) bool { return suits(branch, v, depth, steps) })
	case record:
		if !v.Is(source.Object) || !steps.Spend(len(v.Members)+len(n.fields)) {
			return false
		}
		given, _ := n.arrange(v)
		for i, f := range n.fields {
			if given[i] == nil {
				given[i] = f.fallback
			}
			if !suits(f.typ, given[i], depth+1, steps) {
				return false
			}
		}
		return true
	}
	return v.Is(source.String)
}

func (n *node) bits() int {
	if n.kind == integer || n.kind == float {
		return 32
	}
	return 64
}

// arrange puts an object's values in the order of a record's fields, and returns a member that is no field.
func (n *node) arrange(object *source.Value) (values []*source.Value, stray *source.Member) {
	values = make([]*source.Value, len(n.fields))
	for _, m := range object.Members {
		if i, isField := n.places[m.Key]; isField {
			values[i] = m.Value
		} else if stray == nil {
			stray = &m
		}
	}
	return values, stray
}
