package jsonschema

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/schema/source"
)

// shape is a schema as the comparison sees it: one kind of constraint. A schema with several is an allOf of them, and
// one with several types is an anyOf. Confluent's verdicts follow from taking schemas apart in this way.
type shape struct {
	kind  string // a type's name, one of the keywords below, or empty for a schema that allows all
	node  *node
	parts []*shape // of allOf, anyOf and oneOf
}

const (
	nothing = "false"
	allOf   = "allOf"
	anyOf   = "anyOf"
	oneOf   = "oneOf"
)

func (s *shape) String() string {
	word := func(s *shape) string { return cmp.Or(s.kind, "schema without constraints") }
	if len(s.parts) == 0 || len(s.parts) > 4 {
		return word(s)
	}
	var words []string
	for _, part := range s.parts {
		words = append(words, word(part))
	}
	return s.kind + "(" + strings.Join(words, ", ") + ")"
}

// family is the type whose keywords apply.
func family(typeName string) string {
	if typeName == "integer" {
		return "number"
	}
	return typeName
}

func (c *compiler) shapeOf(n *node) shape {
	var all []*shape
	add := func(kind string, present bool, parts ...*shape) {
		if present {
			all = append(all, &shape{kind, n, parts})
		}
	}
	add(nothing, n.is("false"))
	add("$ref", n.ref != nil)
	add("enum", n.enum != nil)
	add("const", n.constant != nil)
	add(allOf, n.allOf != nil, c.distinct(n.allOf)...)
	add(anyOf, n.anyOf != nil, c.distinct(n.anyOf)...)
	add(oneOf, n.oneOf != nil, c.distinct(n.oneOf)...)
	add("not", n.not != nil)
	add("if", n.when != nil || n.then != nil || n.orElse != nil)
	if n.value.Get("type").Is(source.Array) && n.types != nil {
		var typed []*shape
		for _, name := range n.types {
			typed = append(typed, &shape{kind: name, node: n})
		}
		add(anyOf, true, typed...)
	} else if n.types != nil {
		add(n.types[0], true)
	}
	for _, name := range typeNames {
		add(name, n.constrains(name) && !slices.ContainsFunc(n.types, func(t string) bool { return family(t) == name }))
	}
	switch len(all) {
	case 0:
		return shape{node: n}
	case 1:
		return *all[0]
	}
	return shape{allOf, n, all}
}

// distinct leaves out a branch that repeats another.
func (c *compiler) distinct(branches []*node) (shapes []*shape) {
	seen := map[digest]bool{}
	for _, branch := range branches {
		if d := c.digests.of(branch.value); !seen[d] {
			seen[d], shapes = true, append(shapes, &branch.shape)
		}
	}
	return shapes
}

// constrains reports whether the schema has a keyword for values of this type.
func (n *node) constrains(typeName string) bool {
	if slices.ContainsFunc(boundKeywords[typeName], func(key string) bool { return n.bounds[key] != nil }) {
		return true
	}
	switch typeName {
	case "string":
		return n.pattern != nil
	case "number":
		return n.multipleOf != nil
	case "array":
		return n.prefix != nil || n.unique || cmp.Or(n.items, n.moreItems, n.contains, n.unevaluatedItems) != nil
	case "object":
		return len(n.properties.keys)+len(n.required.keys)+len(n.patterned)+len(n.dependentRequired.keys)+
			len(n.dependentSchemas.keys) > 0 || cmp.Or(n.moreProperties, n.names, n.unevaluatedProperties) != nil
	}
	return false
}
