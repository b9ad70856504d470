package avro

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ksim/ksim/internal/schema/source"
)

// Parse reads a schema, which may use every named type of its references.
func Parse(text string, references []*Schema) (*Schema, error) {
	tree, err := source.ParseJSON(blankComments(text))
	if err != nil {
		return nil, err
	}
	s := &Schema{borrowed: map[string]*node{}}
	for _, reference := range references {
		if err := s.borrow(reference); err != nil {
			return nil, err
		}
	}
	s.named = maps.Clone(s.borrowed)
	p := parser{text: text, named: s.named}
	if err := p.parse(&s.root, tree, ""); err != nil {
		return nil, err
	}
	if err := p.link(); err != nil {
		return nil, err
	}
	if err := p.checkDefaults(); err != nil {
		return nil, err
	}
	if s.text, err = s.print(false); err != nil {
		return nil, err
	}
	s.normalized, err = s.print(true)
	return s, err
}

// borrow takes a reference's types. Two references may bring the same type, as when both refer to a third.
func (s *Schema) borrow(reference *Schema) error {
	for _, name := range slices.Sorted(maps.Keys(reference.named)) {
		theirs, known := reference.named[name], s.borrowed[name]
		if known == nil {
			s.borrowed[name] = theirs
		} else if known != theirs && known.outline() != theirs.outline() {
			return source.Errorf("two references define %s differently", name)
		}
	}
	return nil
}

// blankComments overwrites the comments that Java allows in a schema, and moves nothing.
func blankComments(text string) string {
	out := []byte(text)
	for i, quoted := 0, false; i < len(text); i++ {
		length := 0
		switch rest := text[i:]; {
		case quoted && rest[0] == '\\':
			i++
		case rest[0] == '"':
			quoted = !quoted
		case !quoted && strings.HasPrefix(rest, "//"):
			line, _, _ := strings.Cut(rest, "\n")
			length = len(line)
		case !quoted && strings.HasPrefix(rest, "/*"):
			comment, _, closed := strings.Cut(rest[2:], "*/")
			if !closed {
				return string(out)
			}
			length = len(comment) + len("/**/")
		}
		for end := i + length; i < end; i++ {
			if out[i] != '\n' {
				out[i] = ' '
			}
		}
		if length > 0 {
			i--
		}
	}
	return string(out)
}

type parser struct {
	text  string
	named map[string]*node

	// What waits until all types are defined, since a name may be used first.
	uses     []use
	unions   []placed[*node]
	defaults []*field
}

type use struct {
	slot      **node
	name      *source.Value
	namespace string
}

type placed[T any] struct {
	it T
	at *source.Value
}

func (p *parser) errorf(at *source.Value, format string, args ...any) error {
	return source.ErrorAt(p.text, at.Offset, format, args...)
}

// need returns a member that must be there.
func (p *parser) need(v *source.Value, key string, kind source.Kind, what string) (*source.Value, error) {
	member := v.Get(key)
	if member == nil {
		return nil, p.errorf(v, "%q is missing", key)
	}
	if member.Kind != kind {
		return nil, p.errorf(member, "%q must be %s, not %s", key, what, member.Brief())
	}
	return member, nil
}

// parse puts the type in its slot, now or in link.
func (p *parser) parse(slot **node, v *source.Value, namespace string) error {
	switch {
	case v.Is(source.String) && kind(v.Text).isPrimitive():
		*slot = &node{kind: kind(v.Text)}
	case v.Is(source.String):
		p.uses = append(p.uses, use{slot, v, namespace})
	case v.Is(source.Array):
		n := &node{kind: union, branches: make([]*node, len(v.Items))}
		*slot, p.unions = n, append(p.unions, placed[*node]{n, v})
		for i, item := range v.Items {
			if err := p.parse(&n.branches[i], item, namespace); err != nil {
				return err
			}
		}
	case v.Is(source.Object):
		return p.parseObject(slot, v, namespace)
	default:
		return p.errorf(v, "a type is a name, an object or an array, not %s", v.Brief())
	}
	return nil
}

func (p *parser) parseObject(slot **node, v *source.Value, namespace string) error {
	word, err := p.need(v, "type", source.String, "a name")
	if err != nil {
		return err
	}
	n := &node{kind: kind(word.Text)}
	if word.Text == "error" {
		n.kind = record
	}
	reserved := []string{"type", "name", "namespace", "doc", "aliases", "fields", "symbols", "size", "items", "values"}
	if n.kind == enum {
		reserved = append(reserved, "default")
	}
	*slot, n.properties = n, otherMembers(v, reserved...)
	switch {
	case n.kind == array:
		err = p.parseMember(&n.element, v, "items", namespace)
	case n.kind == mapping:
		err = p.parseMember(&n.element, v, "values", namespace)
	case n.kind == record || n.kind == enum || n.kind == fixed:
		err = p.parseNamed(slot, v, namespace)
	case !n.kind.isPrimitive():
		return p.parse(slot, word, namespace)
	}
	n.readLogicalType(v)
	return err
}

func (p *parser) parseMember(slot **node, v *source.Value, key, namespace string) error {
	if v.Get(key) == nil {
		return p.errorf(v, "%q is missing", key)
	}
	return p.parse(slot, v.Get(key), namespace)
}

func otherMembers(v *source.Value, reserved ...string) []source.Member {
	return slices.DeleteFunc(slices.Clone(v.Members), func(m source.Member) bool {
		return slices.Contains(reserved, m.Key)
	})
}

func (p *parser) parseNamed(slot **node, v *source.Value, namespace string) error {
	n := *slot
	name, err := p.need(v, "name", source.String, "a string")
	if err != nil {
		return err
	}
	if own := v.Get("namespace"); own.Is(source.String) {
		namespace = own.Text
	}
	n.name, n.definition = fullName(name.Text, namespace), v
	if err := p.checkFullName(name, n.name); err != nil {
		return err
	}
	if kind(n.name).isPrimitive() {
		return p.errorf(name, "a type cannot be named %q, as a primitive type is", n.name)
	}
	namespace, _ = splitName(n.name)
	if err := p.annotate(&n.annotations, v, func(alias string) string { return fullName(alias, namespace) }); err != nil {
		return err
	}
	known := p.named[n.name]
	if known == nil {
		p.named[n.name] = n
	}
	switch n.kind {
	case enum:
		err = p.parseEnum(n, v)
	case fixed:
		err = p.parseFixed(n, v)
	default:
		err = p.parseFields(n, v, namespace)
	}
	if err != nil || known == nil {
		return err
	}
	// Java lets an enum or a fixed be repeated, but no record.
	if n.kind == record || n.kind != known.kind || n.size != known.size || !slices.Equal(n.symbols, known.symbols) {
		return p.errorf(name, "%s is defined twice; use it by its name", n.name)
	}
	*slot = known
	return nil
}

func (p *parser) checkFullName(at *source.Value, name string) error {
	if len(name) > source.MaxName {
		return p.errorf(at, "a name is longer than the limit of %d bytes", source.MaxName)
	}
	for part := range strings.SplitSeq(name, ".") {
		if !isName(part) {
			return p.badName(at, name)
		}
	}
	return nil
}

func (p *parser) checkName(name *source.Value) error {
	if !name.Is(source.String) || !isName(name.Text) {
		return p.badName(name, name.Text)
	}
	return p.checkFullName(name, name.Text)
}

func (p *parser) badName(at *source.Value, name string) error {
	return p.errorf(at, "%q is no name: a name has letters, digits and _, and starts with no digit", source.Brief(name))
}

func isName(name string) bool {
	for i, c := range []byte(name) {
		if letter := c|0x20 >= 'a' && c|0x20 <= 'z'; !letter && c != '_' && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return name != ""
}

func (p *parser) annotate(a *annotations, v *source.Value, qualify func(string) string) error {
	if doc := v.Get("doc"); doc.Is(source.String) {
		a.doc = doc
	}
	if v.Get("aliases") == nil {
		return nil
	}
	aliases, err := p.need(v, "aliases", source.Array, "an array")
	if err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, item := range aliases.Items {
		if !item.Is(source.String) {
			return p.errorf(item, "an alias must be a string, not %s", item.Brief())
		}
		alias := qualify(item.Text)
		if len(alias) > source.MaxName || strings.HasPrefix(alias, ".") {
			return p.checkFullName(item, alias)
		}
		if !seen[alias] {
			seen[alias], a.aliases = true, append(a.aliases, alias)
		}
	}
	return nil
}

// place gives a field, symbol or branch the next index.
func (n *node) place(name string) (isNew bool) {
	if n.places == nil {
		n.places = map[string]int{}
	}
	if _, taken := n.places[name]; taken {
		return false
	}
	n.places[name] = len(n.places)
	return true
}

func (p *parser) parseEnum(n *node, v *source.Value) error {
	symbols, err := p.need(v, "symbols", source.Array, "an array")
	if err != nil {
		return err
	}
	for _, symbol := range symbols.Items {
		if err := p.checkName(symbol); err != nil {
			return err
		}
		if !n.place(symbol.Text) {
			return p.errorf(symbol, "%s has the symbol %s twice", n.name, symbol.Text)
		}
		n.symbols = append(n.symbols, symbol.Text)
	}
	if fallback := v.Get("default"); fallback.Is(source.String) {
		if _, listed := n.places[fallback.Text]; !listed {
			return p.errorf(fallback, "the default %s is no symbol of %s", fallback.Brief(), n.name)
		}
		n.fallback = fallback
	}
	return nil
}

func (p *parser) parseFixed(n *node, v *source.Value) error {
	size, err := p.need(v, "size", source.Number, "a number")
	if err != nil {
		return err
	}
	bytes, err := strconv.ParseUint(size.Text, 10, 31)
	if err != nil {
		return p.errorf(size, "%s is no size in bytes", size.Brief())
	}
	n.size = int(bytes)
	return nil
}

func (p *parser) parseFields(n *node, v *source.Value, namespace string) error {
	fields, err := p.need(v, "fields", source.Array, "an array")
	if err != nil {
		return err
	}
	for _, item := range fields.Items {
		f, err := p.parseField(item, namespace)
		if err != nil {
			return err
		}
		if !n.place(f.name) {
			return p.errorf(item, "%s has the field %s twice", n.name, f.name)
		}
		n.fields = append(n.fields, f)
	}
	return nil
}

func (p *parser) parseField(v *source.Value, namespace string) (*field, error) {
	name, err := p.need(v, "name", source.String, "a string")
	if err != nil {
		return nil, err
	}
	if err := p.checkName(name); err != nil {
		return nil, err
	}
	f := &field{name: name.Text, fallback: v.Get("default")}
	f.properties = otherMembers(v, "name", "type", "doc", "default", "order", "aliases")
	if f.fallback != nil {
		p.defaults = append(p.defaults, f)
	}
	if order := v.Get("order"); order != nil {
		switch word := strings.ToLower(order.Text); word {
		case "ascending":
		case "descending", "ignore":
			f.order = word
		default:
			return nil, p.errorf(order, "the order is ascending, descending or ignore, not %s", order.Brief())
		}
	}
	if err := p.annotate(&f.annotations, v, func(alias string) string { return alias }); err != nil {
		return nil, err
	}
	return f, p.parseMember(&f.typ, v, "type", namespace)
}

func (p *parser) link() error {
	for _, u := range p.uses {
		if *u.slot = lookUp(p.named, u.name.Text, u.namespace); *u.slot == nil {
			return p.errorf(u.name, "the type %s is not defined, here or in a reference", u.name.Brief())
		}
	}
	for _, u := range p.unions {
		for i, branch := range u.it.branches {
			if branch.kind == union {
				return p.errorf(u.at.Items[i], "a union cannot be a branch of a union")
			}
			if !u.it.place(branch.label()) {
				return p.errorf(u.at.Items[i], "the union has %s twice", branch.label())
			}
		}
	}
	return nil
}

// lookUp tries a name in the namespace, and then in none.
func lookUp(named map[string]*node, name, namespace string) *node {
	if n := named[fullName(name, namespace)]; n != nil {
		return n
	}
	return named[name]
}
