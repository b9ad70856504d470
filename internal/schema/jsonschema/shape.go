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
	// implied marks an allOf or anyOf that the schema does not spell. isSingle marks one that has one part, repeats included.
	implied, isSingle bool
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

// keywordsOf has the keywords that make up each kind of shape.
var keywordsOf = map[string][]string{
	"string": {"minLength", "maxLength", "pattern", "format"},
	"number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"},
	"array": {"items", "additionalItems", "prefixItems", "unevaluatedItems", "minItems", "maxItems", "uniqueItems",
		"contains"},
	"object": {"properties", "patternProperties", "additionalProperties", "unevaluatedProperties", "propertyNames",
		"required", "minProperties", "maxProperties", "dependencies", "dependentRequired", "dependentSchemas"},
	"if": {"if", "then", "else"},
}

// unheeded has the keywords that Confluent's reader of a draft passes over.
var unheeded = func() map[draft][]string {
	later := []string{"prefixItems", "unevaluatedItems", "unevaluatedProperties", "dependentRequired", "dependentSchemas"}
	earlier := []string{"format", "additionalItems", "dependencies", "then", "else"}
	return map[draft][]string{
		draft4:    append([]string{"const", "contains", "propertyNames", "if", "then", "else"}, later...),
		draft6:    append([]string{"if", "then", "else"}, later...),
		draft7:    later,
		draft2019: earlier,
		draft2020: earlier,
	}
}()

// members returns those keywords of a schema that belong to a kind of shape.
func (c *compiler) members(n *node, kind string) (members []source.Member) {
	d, keywords := c.scopes[n.value].draft, keywordsOf[family(kind)]
	if keywords == nil {
		keywords = []string{kind}
	}
	for _, key := range keywords {
		v := n.value.Get(key)
		listsNothing := d >= draft2019 && (key == "properties" || key == "patternProperties") && v != nil && v.Members == nil
		if v != nil && !listsNothing && !slices.Contains(unheeded[d], key) {
			members = append(members, source.Member{Key: key, Value: v})
		}
	}
	return members
}

// shapeOf leaves the parts of allOf, anyOf and oneOf to addBranches, since those may have yet to be compiled.
func (c *compiler) shapeOf(n *node) shape {
	if n.is("false") {
		return shape{kind: nothing, node: n}
	}
	var all []*shape
	if n.ref != nil {
		if all = append(all, &shape{kind: "$ref", node: n}); c.scopes[n.value].draft < draft2019 {
			return *all[0]
		}
	}
	for _, kind := range []string{"enum", "const", allOf, anyOf, oneOf, "not", "if"} {
		if c.members(n, kind) != nil {
			all = append(all, &shape{kind: kind, node: n})
		}
	}
	if n.value.Get("type").Is(source.Array) && n.types != nil {
		several := &shape{kind: anyOf, node: n, implied: true, isSingle: len(n.types) == 1}
		for _, name := range n.types {
			several.parts = append(several.parts, &shape{kind: name, node: n})
		}
		all = append(all, several)
	} else if n.types != nil {
		all = append(all, &shape{kind: n.types[0], node: n})
	}
	for _, name := range typeNames {
		declared := slices.ContainsFunc(n.types, func(t string) bool { return family(t) == name })
		if keywordsOf[name] != nil && !declared && c.members(n, name) != nil {
			all = append(all, &shape{kind: name, node: n})
		}
	}
	switch len(all) {
	case 0:
		return shape{node: n}
	case 1:
		return *all[0]
	}
	return shape{kind: allOf, node: n, parts: all, implied: true}
}

// addBranches gives each allOf, anyOf and oneOf of a schema its parts, without repeats. From draft 2019-09 on, Confluent
// counts each constraint of a branch as a branch, even in anyOf and oneOf.
func (c *compiler) addBranches(s *shape) {
	if s.implied {
		for _, part := range s.parts {
			c.addBranches(part)
		}
		return
	}
	n, seen, count := s.node, map[digest]bool{}, 0
	add := func(part *shape, content *source.Value) {
		if d := c.digests.of(content); !seen[d] {
			seen[d], s.parts = true, append(s.parts, part)
		}
		count++
	}
	for _, branch := range map[string][]*node{allOf: n.allOf, anyOf: n.anyOf, oneOf: n.oneOf}[s.kind] {
		if whole := &branch.shape; whole.kind != allOf || !whole.implied || c.scopes[n.value].draft < draft2019 {
			add(whole, branch.value)
			continue
		}
		for _, part := range branch.shape.parts {
			add(part, c.alone(part))
		}
	}
	s.isSingle = count == 1
}

// alone returns a schema that has only this part of its node.
func (c *compiler) alone(part *shape) *source.Value {
	v, n := &source.Value{Kind: source.Object}, part.node
	kinds := []string{part.kind}
	if part.implied {
		kinds = n.types
	}
	for _, kind := range kinds {
		v.Members = append(v.Members, c.members(n, kind)...)
	}
	if part.implied || slices.Contains(n.types, part.kind) {
		v.Members = append(v.Members, c.members(n, "type")...)
	}
	return v
}
