package jsonschema

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ksim/ksim/internal/schema/source"
)

func (s *Schema) validate(v *source.Value) error {
	c := validator{newWork(), digests{}, s.tracks}
	broken := c.check(s.root, v, nil)
	switch {
	case c.Spent():
		return source.ErrTooMuchWork
	case broken == nil:
		return nil
	case broken.path == "":
		return fmt.Errorf("%s %s", broken.value.Brief(), broken.reason)
	}
	return fmt.Errorf("field %s: %s %s", source.Brief(broken.path), broken.value.Brief(), broken.reason)
}

type violation struct {
	path   string
	value  *source.Value
	reason string
}

func violates(v *source.Value, reason ...string) *violation {
	return &violation{value: v, reason: strings.Join(reason, " ")}
}

func (b *violation) within(step string) *violation {
	if b != nil {
		b.path = joinPath(step, b.path)
	}
	return b
}

func joinPath(outer, inner string) string {
	if inner != "" && inner[0] != '[' {
		inner = "." + inner
	}
	return source.Brief(outer) + source.Brief(inner)
}

func itemStep(i int) string { return "[" + strconv.Itoa(i) + "]" }

// marks say which of a value's items or members some keyword has looked at. They are nil if nothing asks.
type marks []bool

func (m marks) set(i int) {
	if m != nil {
		m[i] = true
	}
}

type validator struct {
	work
	digests digests
	tracks  bool
}

// check adds to the caller's marks only if the value passes.
func (c *validator) check(n *node, v *source.Value, outer marks) *violation {
	defer c.Leave()
	parts := len(v.Items) + len(v.Members)
	if !c.Enter(1+parts/4+len(v.Text)/128) || n.is("false") {
		return violates(v, "is not allowed")
	}
	var seen marks
	if c.tracks {
		seen = make(marks, parts)
	}
	broken := c.checkValue(n, v)
	if broken == nil {
		broken = c.checkParts(n, v, seen)
	}
	if broken == nil {
		broken = c.checkCombined(n, v, seen)
	}
	if broken == nil {
		broken = c.checkUnevaluated(n, v, seen)
	}
	for i, marked := range seen {
		if marked && broken == nil {
			outer.set(i)
		}
	}
	return broken
}

func (c *validator) checkValue(n *node, v *source.Value) *violation {
	var number *big.Rat
	if v.Is(source.Number) {
		if number = v.Rat(); number == nil {
			return violates(v, "has more than the limit of", strconv.Itoa(source.MaxDigits), "digits")
		}
		c.Spend(costOf(number))
	}
	whole := number != nil && number.IsInt() && slices.Contains(n.types, "integer")
	switch {
	case n.types != nil && !whole && !slices.Contains(n.types, typeNames[v.Kind]):
		return violates(v, "is no", strings.Join(n.types, " or "))
	case n.enum != nil && !n.enum.has[c.digests.of(v)]:
		return violates(v, "is not in the enum")
	case n.constant != nil && !n.constant.has[c.digests.of(v)]:
		return violates(v, "is not the const,", n.constant.values[0].Brief())
	case number != nil:
		if n.multipleOf != nil && !c.divides(n.multipleOf.Rat, number) {
			return violates(v, "is no multiple of", n.multipleOf.text)
		}
		return c.checkBounds(n, v, number, boundKeywords["number"])
	case v.Is(source.String):
		if n.pattern != nil {
			if matches, known := c.match(n.pattern, v.Text); known && !matches {
				return violates(v, "does not match", source.Brief(n.pattern.text))
			}
		}
		return c.checkCount(n, v, utf8.RuneCountInString(v.Text), "minLength", "maxLength")
	case v.Is(source.Array):
		return c.checkCount(n, v, len(v.Items), "minItems", "maxItems")
	case v.Is(source.Object):
		return c.checkCount(n, v, len(v.Members), "minProperties", "maxProperties")
	}
	return nil
}

func costOf(number *big.Rat) int { return (number.Num().BitLen() + number.Denom().BitLen()) / 64 }

func (w *work) divides(divisor, number *big.Rat) bool {
	w.Spend(1 + costOf(divisor) + costOf(number))
	return new(big.Rat).Quo(number, divisor).IsInt()
}

func (c *validator) checkCount(n *node, v *source.Value, count int, keys ...string) *violation {
	if n.bounds == nil {
		return nil
	}
	return c.checkBounds(n, v, big.NewRat(int64(count), 1), keys)
}

func (c *validator) checkBounds(n *node, v *source.Value, measure *big.Rat, keys []string) *violation {
	for i, key := range keys {
		if b := n.bounds[key]; b != nil {
			c.Spend(costOf(b.Rat))
			if side := measure.Cmp(b.Rat); side == outward(i) || side == 0 && b.exclusive {
				return violates(v, "breaks", key, b.text)
			}
		}
	}
	return nil
}

// outward is the result of Cmp for a value outside the bound at this place in boundKeywords.
func outward(i int) int { return 2*(i%2) - 1 }

func (c *validator) checkParts(n *node, v *source.Value, seen marks) *violation {
	switch v.Kind {
	case source.Array:
		return c.checkItems(n, v, seen)
	case source.Object:
		if broken := c.checkPresence(n, v, seen); broken != nil {
			return broken
		}
		for i, m := range v.Members {
			if broken := c.checkMember(n, m, func() { seen.set(i) }); broken != nil {
				return broken.within(m.Key)
			}
		}
	}
	return nil
}

func (c *validator) checkItems(n *node, v *source.Value, seen marks) *violation {
	contained, distinct := 0, map[digest]bool{}
	for i, item := range v.Items {
		schema := n.items
		if i < len(n.prefix) {
			schema = n.prefix[i]
		} else if n.isTuple {
			schema = n.moreItems
		}
		if schema != nil {
			if broken := c.check(schema, item, nil); broken != nil {
				return broken.within(itemStep(i))
			}
			seen.set(i)
		}
		if n.contains != nil && c.check(n.contains, item, nil) == nil {
			contained++
			seen.set(i)
		}
		if n.unique {
			if distinct[c.digests.of(item)] = true; len(distinct) <= i {
				return violates(item, "is repeated").within(itemStep(i))
			}
		}
	}
	if n.contains == nil {
		return nil
	}
	if least := n.bounds["minContains"]; contained == 0 && (least == nil || least.Sign() > 0) {
		return violates(v, `has no item that fits "contains"`)
	}
	return c.checkCount(n, v, contained, "minContains", "maxContains")
}

func (c *validator) checkPresence(n *node, v *source.Value, seen marks) *violation {
	if len(n.required.keys)+len(n.dependentRequired.keys)+len(n.dependentSchemas.keys) == 0 {
		return nil
	}
	present := byKey(v)
	lacks := func(names []string) *violation {
		c.Spend(len(names) / 4)
		if i := slices.IndexFunc(names, func(name string) bool { return present[name] == nil }); i >= 0 {
			return violates(v, "lacks the required field", source.Brief(names[i]))
		}
		return nil
	}
	broken := lacks(n.required.keys)
	for _, m := range v.Members {
		if broken == nil {
			broken = lacks(n.dependentRequired.get[m.Key])
		}
		if schema := n.dependentSchemas.get[m.Key]; schema != nil && broken == nil {
			broken = c.check(schema, v, seen)
		}
	}
	return broken
}

func (c *validator) checkMember(n *node, m source.Member, mark func()) *violation {
	c.Spend(len(m.Key) / 128)
	if n.names != nil {
		if broken := c.check(n.names, source.Str(m.Key), nil); broken != nil {
			return broken
		}
	}
	var schemas []*node
	if declared := n.properties.get[m.Key]; declared != nil {
		schemas = append(schemas, declared)
	}
	unsure := false
	for _, p := range n.patterned {
		if !c.Spend(1) {
			return violates(m.Value)
		}
		matches, known := c.match(p.pattern, m.Key)
		if unsure = unsure || !known; matches {
			schemas = append(schemas, p.schema)
		}
	}
	if schemas == nil && !unsure && n.moreProperties != nil {
		schemas = append(schemas, n.moreProperties)
	}
	for _, schema := range schemas {
		if broken := c.check(schema, m.Value, nil); broken != nil {
			return broken
		}
	}
	if schemas != nil || unsure {
		mark()
	}
	return nil
}

func (c *validator) checkCombined(n *node, v *source.Value, seen marks) *violation {
	if n.not != nil && c.check(n.not, v, nil) == nil {
		return violates(v, `fits the schema under "not"`)
	}
	var branch *node
	if n.when != nil {
		if branch = n.then; c.check(n.when, v, seen) != nil {
			branch = n.orElse
		}
	}
	for _, schemas := range [][]*node{{n.ref, branch}, n.allOf} {
		for _, schema := range schemas {
			if schema == nil {
				continue
			}
			if broken := c.check(schema, v, seen); broken != nil {
				return broken
			}
		}
	}
	if _, broken := c.countFits(n.anyOf, v, seen); broken != nil {
		return broken
	}
	fits, broken := c.countFits(n.oneOf, v, seen)
	if fits > 1 {
		return violates(v, `fits more than one branch of "oneOf"`)
	}
	return broken
}

// countFits reports, if no branch fits, the violation that lies deepest in the value.
func (c *validator) countFits(branches []*node, v *source.Value, seen marks) (fits int, closest *violation) {
	for _, branch := range branches {
		broken := c.check(branch, v, seen)
		switch {
		case c.Spent():
			return 0, broken
		case broken == nil:
			fits++
		case closest == nil || len(broken.path) >= len(closest.path):
			closest = broken
		}
	}
	if fits > 0 {
		return fits, nil
	}
	return 0, closest
}

func (c *validator) checkUnevaluated(n *node, v *source.Value, seen marks) *violation {
	for i, marked := range seen {
		switch {
		case marked:
		case v.Is(source.Array) && n.unevaluatedItems != nil:
			if broken := c.check(n.unevaluatedItems, v.Items[i], nil); broken != nil {
				return broken.within(itemStep(i))
			}
			seen.set(i)
		case v.Is(source.Object) && n.unevaluatedProperties != nil:
			if broken := c.check(n.unevaluatedProperties, v.Members[i].Value, nil); broken != nil {
				return broken.within(v.Members[i].Key)
			}
			seen.set(i)
		}
	}
	return nil
}
