package avro

import (
	"slices"
	"strconv"

	"github.com/ksim/ksim/internal/schema/source"
)

func (s *Schema) print(sorted bool) (string, error) {
	p := printer{named: s.named, sorted: sorted, printed: map[string]bool{}, room: source.MaxSize}
	for name := range s.borrowed {
		p.printed[name] = true
	}
	tree := p.typ(s.root, "")
	if p.room.Spent() {
		return "", source.ErrTooLarge
	}
	// A type is printed where it is first used, which may be deeper than where it was defined.
	if tree.Depth() > source.MaxDepth {
		return "", source.Errorf("the types are nested deeper than the limit of %d", source.MaxDepth)
	}
	return tree.String(), nil
}

// Resolved is Text with the types of references in place. If that is past the limit on size, it is Text.
func (s *Schema) Resolved() string {
	p := printer{named: s.named, printed: map[string]bool{}, room: source.MaxTotalSize}
	if tree := p.typ(s.root, ""); !p.room.Spent() {
		return tree.String()
	}
	return s.text
}

// outline prints one named type, and only the names of those in it.
func (n *node) outline() string {
	p := printer{only: n, sorted: true, printed: map[string]bool{}, room: source.MaxTotalSize}
	return p.typ(n, "").String()
}

// printer puts members in the order that Java has.
type printer struct {
	named   map[string]*node
	sorted  bool
	only    *node
	printed map[string]bool
	room    source.Budget // for names, the only part that can grow
}

func (p *printer) typ(n *node, namespace string) *source.Value {
	if n.name != "" && (p.printed[n.name] || p.only != nil && p.only != n) {
		return p.use(n, namespace)
	}
	if n.kind == union {
		branches := &source.Value{Kind: source.Array}
		for _, branch := range n.branches {
			branches.Items = append(branches.Items, p.typ(branch, namespace))
		}
		return branches
	}
	if n.kind.isPrimitive() && len(n.properties) == 0 {
		return source.Str(string(n.kind))
	}
	out := &source.Value{Kind: source.Object}
	out.Add("type", source.Str(string(n.kind)))
	switch {
	case n.kind == array:
		out.Add("items", p.typ(n.element, namespace))
	case n.kind == mapping:
		out.Add("values", p.typ(n.element, namespace))
	case n.name != "":
		p.define(out, n, namespace)
		return out
	}
	p.addProperties(out, n.properties)
	return out
}

func (p *printer) use(n *node, namespace string) *source.Value {
	own, name := splitName(n.name)
	switch {
	case own == "" && p.named != nil && lookUp(p.named, name, namespace).label() != n.name:
		name = "." + name
	case own != namespace || kind(name).isPrimitive():
		name = n.name
	}
	p.room.Spend(len(name))
	return source.Str(name)
}

func (p *printer) define(out *source.Value, n *node, outer string) {
	p.printed[n.name] = true
	namespace, name := splitName(n.name)
	out.Members[0].Value = n.definition.Get("type") // a record may be called an error
	out.Add("name", source.Str(name))
	if namespace != outer {
		p.room.Spend(len(namespace))
		out.Add("namespace", source.Str(namespace))
	}
	out.Add("doc", n.doc)
	switch n.kind {
	case enum:
		out.Add("symbols", stringArray(n.symbols))
		out.Add("default", n.fallback)
	case fixed:
		out.Add("size", source.Num(strconv.Itoa(n.size)))
	default:
		fields := &source.Value{Kind: source.Array}
		for _, f := range n.fields {
			fields.Items = append(fields.Items, p.field(f, namespace))
		}
		out.Add("fields", fields)
	}
	p.addProperties(out, n.properties)
	var aliases []string
	for _, alias := range n.aliases {
		if own, short := splitName(alias); own == namespace {
			alias = short
		} else if own == "" {
			alias = "." + short
		}
		aliases = append(aliases, alias)
	}
	p.addAliases(out, aliases)
}

func (p *printer) field(f *field, namespace string) *source.Value {
	out := &source.Value{Kind: source.Object}
	out.Add("name", source.Str(f.name))
	out.Add("type", p.typ(f.typ, namespace))
	out.Add("doc", f.doc)
	out.Add("default", f.fallback)
	if f.order != "" {
		out.Add("order", source.Str(f.order))
	}
	p.addAliases(out, f.aliases)
	p.addProperties(out, f.properties)
	return out
}

func (p *printer) addAliases(out *source.Value, aliases []string) {
	if p.sorted {
		aliases = slices.Sorted(slices.Values(aliases))
	}
	if len(aliases) > 0 {
		out.Add("aliases", stringArray(aliases))
	}
}

func (p *printer) addProperties(out *source.Value, properties []source.Member) {
	if p.sorted {
		properties = (&source.Value{Members: properties}).Sorted().Members
	}
	out.Members = append(out.Members, properties...)
}

func stringArray(texts []string) *source.Value {
	out := &source.Value{Kind: source.Array}
	for _, text := range texts {
		out.Items = append(out.Items, source.Str(text))
	}
	return out
}
