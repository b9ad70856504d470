package jsonschema

import (
	"math/big"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/schema/source"
)

// node is a schema's keywords, read and checked, in one form for all drafts.
type node struct {
	value                    *source.Value
	shape                    shape
	hasDefault, connectBytes bool

	ref                     *node
	types                   []string
	enum, constant          *choices
	allOf, anyOf, oneOf     []*node
	not, when, then, orElse *node

	bounds     map[string]*bound // by keyword
	multipleOf *bound
	pattern    *pattern

	isTuple          bool
	prefix           []*node
	items            *node // each item, unless it is a tuple
	moreItems        *node // each item after a tuple's prefix; Confluent compares it in most arrays
	contains         *node
	unique           bool
	unevaluatedItems *node

	properties, dependentSchemas table[*node]
	dependentRequired            table[[]string]
	patterned                    []patterned
	moreProperties, names        *node
	required                     table[bool]
	unevaluatedProperties        *node
}

func (n *node) is(literal string) bool {
	return n != nil && n.value.Is(source.Bool) && n.value.Text == literal
}

func (n *node) setBound(key string, b *bound) {
	if n.bounds == nil {
		n.bounds = map[string]*bound{}
	}
	n.bounds[key] = b
}

// table is a map that keeps the order of the text.
type table[T any] struct {
	keys []string
	get  map[string]T
}

func (t *table[T]) put(key string, value T) {
	if t.get == nil {
		t.get = map[string]T{}
	}
	if _, has := t.get[key]; !has {
		t.keys = append(t.keys, key)
	}
	t.get[key] = value
}

type choices struct {
	values  []*source.Value
	digests []digest
	has     map[digest]bool
}

type bound struct {
	*big.Rat
	text      string
	exclusive bool
}

type patterned struct {
	*pattern
	schema *node
}

// boundKeywords have a lower bound first, and then its upper one.
var boundKeywords = map[string][]string{
	"string": {"minLength", "maxLength"},
	"number": {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"},
	"array":  {"minItems", "maxItems", "minContains", "maxContains"},
	"object": {"minProperties", "maxProperties"},
}

// compiler reads only what the root reaches. It has a queue, since a chain of $ref can be of any length.
type compiler struct {
	*index
	nodes   map[*source.Value]*node
	waiting []*node
	digests digests
	tracks  bool
	err     error
}

func (c *compiler) failf(at *source.Value, format string, args ...any) {
	if c.err == nil {
		c.err = c.scopes[at].errorf(at, format, args...)
	}
}

func (c *compiler) node(v *source.Value) *node {
	if v != nil && c.nodes[v] == nil {
		if !v.Is(source.Object) && !v.Is(source.Bool) {
			c.failf(v, "a schema is an object, true or false, not %s", v.Brief())
		}
		c.nodes[v] = &node{value: v}
		c.waiting = append(c.waiting, c.nodes[v])
	}
	return c.nodes[v]
}

// keyword returns an empty value for one that is absent or wrong.
func (c *compiler) keyword(v *source.Value, key string, kind source.Kind) *source.Value {
	value := v.Get(key)
	if value.Is(kind) {
		return value
	}
	if value != nil {
		what := [...]string{"null", "true or false", "a number", "a string", "an array", "an object"}[kind]
		c.failf(value, "%q must be %s, not %s", key, what, value.Brief())
	}
	return &source.Value{}
}

func (c *compiler) list(v *source.Value, key string) (nodes []*node) {
	for _, item := range c.keyword(v, key, source.Array).Items {
		nodes = append(nodes, c.node(item))
	}
	return nodes
}

func (c *compiler) names(array *source.Value) (texts []string) {
	for _, item := range array.Items {
		if !item.Is(source.String) {
			c.failf(item, "%s is no name", item.Brief())
		}
		texts = append(texts, item.Text)
	}
	return texts
}

func (c *compiler) compile(n *node) {
	v, d := n.value, c.scopes[n.value].draft
	c.readRef(n, d)
	if n.ref == nil || d >= draft2019 {
		c.readGeneral(n)
		c.readScalars(n, d)
		c.readArray(n, d)
		c.readObject(n, d)
	}
	c.keyword(v, "title", source.String)
	c.keyword(v, "description", source.String)
	mark, preset := v.Get("connect.type"), v.Get("default")
	n.connectBytes = mark != nil && mark.Text == "bytes"
	n.hasDefault = preset != nil && (d < draft2019 || !preset.Is(source.Null)) // as Confluent reads each draft
	c.tracks = c.tracks || n.unevaluatedItems != nil || n.unevaluatedProperties != nil
	n.shape = c.shapeOf(n)
}

// readRef takes a dynamic reference for a plain one.
func (c *compiler) readRef(n *node, d draft) {
	keys := map[draft]string{draft2019: "$recursiveRef", draft2020: "$dynamicRef"}
	ref := c.keyword(n.value, "$ref", source.String)
	if key, has := keys[d]; has && !ref.Is(source.String) {
		ref = c.keyword(n.value, key, source.String)
	}
	if !ref.Is(source.String) {
		return
	}
	target, err := c.resolve(ref)
	if err != nil && c.err == nil {
		c.err = err
	}
	if n.ref = c.node(target); n.ref == nil {
		n.ref = &node{value: &source.Value{Kind: source.Object}}
	}
}

func (c *compiler) readGeneral(n *node) {
	v := n.value
	if types := v.Get("type"); types != nil {
		if n.types = []string{types.Text}; types.Is(source.Array) {
			n.types = slices.Compact(slices.Sorted(slices.Values(c.names(types))))
		}
		if !types.Is(source.String) && !types.Is(source.Array) {
			c.failf(types, `"type" must be a name in quotes or an array of them, not %s`, types.Brief())
		}
		for _, name := range n.types {
			if !slices.Contains(typeNames[:], name) && name != "integer" {
				c.failf(types, "%q is no type; there are string, number, integer, boolean, array, object and null",
					source.Brief(name))
			}
		}
	}
	if values := c.keyword(v, "enum", source.Array); values.Is(source.Array) {
		n.enum = c.choices(values.Items...)
	}
	if value := v.Get("const"); value != nil {
		n.constant = c.choices(value)
	}
	n.allOf, n.anyOf, n.oneOf = c.list(v, "allOf"), c.list(v, "anyOf"), c.list(v, "oneOf")
	n.not = c.node(v.Get("not"))
	n.when, n.then, n.orElse = c.node(v.Get("if")), c.node(v.Get("then")), c.node(v.Get("else"))
}

// typeNames is indexed by source.Kind.
var typeNames = [...]string{"null", "boolean", "number", "string", "array", "object"}

func (c *compiler) choices(values ...*source.Value) *choices {
	all := &choices{values: values, has: map[digest]bool{}}
	for _, v := range values {
		all.digests = append(all.digests, c.digests.of(v))
		all.has[c.digests.of(v)] = true
	}
	return all
}

func (c *compiler) bound(v *source.Value, key string) *bound {
	number := c.keyword(v, key, source.Number)
	if !number.Is(source.Number) {
		return nil
	}
	exact := number.Rat()
	if exact == nil {
		c.failf(number, "%q has more than the limit of %d digits", key, source.MaxDigits)
		return nil
	}
	return &bound{Rat: exact, text: number.Brief()}
}

func (c *compiler) readScalars(n *node, d draft) {
	v := n.value
	for _, family := range typeNames {
		for i, key := range boundKeywords[family] {
			exclusive := family == "number" && i >= 2
			if exclusive && d == draft4 { // there it is a flag on the other bound
				if b := n.bounds[boundKeywords[family][i-2]]; c.keyword(v, key, source.Bool).Text == "true" && b != nil {
					b.exclusive = true
				}
			} else if b := c.bound(v, key); b != nil {
				if b.exclusive = exclusive; family != "number" && !b.IsInt() {
					c.failf(v.Get(key), "%q must be a whole number, not %s", key, b.text)
				}
				n.setBound(key, b)
			}
		}
	}
	if n.multipleOf = c.bound(v, "multipleOf"); n.multipleOf != nil && n.multipleOf.Sign() <= 0 {
		c.failf(v.Get("multipleOf"), `"multipleOf" must be more than 0`)
	}
	if text := c.keyword(v, "pattern", source.String); text.Is(source.String) {
		n.pattern = c.pattern(text, text.Text)
	}
}

func (c *compiler) pattern(at *source.Value, text string) *pattern {
	if !isBalanced(text) {
		c.failf(at, "the brackets of the pattern %q do not match", source.Brief(text))
	}
	return newPattern(text)
}

func (c *compiler) readArray(n *node, d draft) {
	v := n.value
	items := v.Get("items")
	switch {
	case items.Is(source.Array) && d >= draft2019:
		c.failf(items, `from draft 2019-09 on, a registry takes no array as "items"; use "prefixItems" of draft 2020-12`)
	case items.Is(source.Array):
		n.isTuple, n.prefix, n.moreItems = true, c.list(v, "items"), c.node(v.Get("additionalItems"))
	case d == draft2020 && (v.Get("prefixItems") != nil || items.Is(source.Bool)):
		n.isTuple, n.prefix, n.moreItems = true, c.list(v, "prefixItems"), c.node(items)
	default:
		n.items, n.moreItems = c.node(items), c.node(v.Get("additionalItems"))
		if d >= draft2019 || items != nil && n.moreItems.is("false") {
			n.moreItems = nil
		}
	}
	n.contains, n.unique = c.node(v.Get("contains")), c.keyword(v, "uniqueItems", source.Bool).Text == "true"
	if d >= draft2019 {
		n.unevaluatedItems = c.node(v.Get("unevaluatedItems"))
	}
	if d < draft2019 || n.contains == nil {
		delete(n.bounds, "minContains")
		delete(n.bounds, "maxContains")
	} else if n.bounds["minContains"] == nil {
		n.setBound("minContains", &bound{Rat: big.NewRat(1, 1), text: "1"})
	}
}

func (c *compiler) readObject(n *node, d draft) {
	v := n.value
	members := func(key string) []source.Member { return c.keyword(v, key, source.Object).Members }
	for _, m := range members("properties") {
		n.properties.put(m.Key, c.node(m.Value))
	}
	for _, m := range members("patternProperties") {
		n.patterned = append(n.patterned, patterned{c.pattern(m.Value, m.Key), c.node(m.Value)})
	}
	// In order, so that a comparison gives a schema and its normalized form the same verdict.
	slices.SortFunc(n.patterned, func(a, b patterned) int { return strings.Compare(a.text, b.text) })
	for _, name := range c.names(c.keyword(v, "required", source.Array)) {
		n.required.put(name, true)
	}
	n.moreProperties, n.names = c.node(v.Get("additionalProperties")), c.node(v.Get("propertyNames"))
	dependencies := members("dependencies")
	if d >= draft2019 {
		n.unevaluatedProperties = c.node(v.Get("unevaluatedProperties"))
		dependencies = slices.Concat(dependencies, members("dependentRequired"), members("dependentSchemas"))
	}
	for _, m := range dependencies {
		if m.Value.Is(source.Array) {
			n.dependentRequired.put(m.Key, c.names(m.Value))
		} else {
			n.dependentSchemas.put(m.Key, c.node(m.Value))
		}
	}
}
