package protobuf

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/ksim/ksim/internal/schema/source"
)

type printer struct {
	types   *dynamicpb.Types
	files   *protoregistry.Files
	written spellings // nil for full names
	sorted  bool

	out        bytes.Buffer
	depth      int
	wantsGap   bool
	innerNames map[string]bool
	err        error
}

func (p *printer) line(format string, args ...any) {
	if p.out.Len() > source.MaxSize {
		p.err = source.ErrTooLarge
		return
	}
	if p.wantsGap && !bytes.HasSuffix(p.out.Bytes(), []byte("{\n")) {
		p.out.WriteByte('\n')
	}
	p.wantsGap = false
	fmt.Fprintf(&p.out, "%s%s\n", strings.Repeat("  ", p.depth), fmt.Sprintf(format, args...))
}

// gap asks for an empty line, if anything follows in this block.
func (p *printer) gap() { p.wantsGap = true }

func (p *printer) block(head string, body func()) {
	p.line("%s {", head)
	p.depth++
	body()
	p.depth--
	p.wantsGap = false
	p.line("}")
}

// list is any of protoreflect's lists.
type list[T any] interface {
	Len() int
	Get(int) T
}

func items[T any](l list[T]) []T {
	all := make([]T, l.Len())
	for i := range all {
		all[i] = l.Get(i)
	}
	return all
}

// inOrder sorts for the normalized text only.
func inOrder[T any, K cmp.Ordered](p *printer, all []T, key func(T) K) []T {
	if p.sorted {
		slices.SortStableFunc(all, func(a, b T) int { return cmp.Compare(key(a), key(b)) })
	}
	return all
}

func (p *printer) print(file protoreflect.FileDescriptor) (string, error) {
	if file.Syntax() == protoreflect.Editions {
		p.line(`edition = "2023";`) // the only one that parses
	} else {
		p.line("syntax = %q;", file.Syntax())
	}
	if file.Package() != "" {
		p.line("package %s;", file.Package())
	}
	p.gap()
	for _, imported := range inOrder(p, items(file.Imports()), protoreflect.FileImport.Path) {
		if imported.IsPublic {
			p.line("import public %s;", quote(imported.Path()))
		} else {
			p.line("import %s;", quote(imported.Path()))
		}
	}
	p.gap()
	p.optionLines(file)
	p.gap()
	p.declarations(file, nil)
	for _, service := range items(file.Services()) {
		p.gap()
		p.service(service)
	}
	return p.out.String(), p.err
}

// scope is a file or a message.
type scope interface {
	Messages() protoreflect.MessageDescriptors
	Enums() protoreflect.EnumDescriptors
	Extensions() protoreflect.ExtensionDescriptors
}

// spellsOutMaps reports whether a scope has a map's entry before another message, as a client's descriptor can. Records
// name a message by its index, and map<> would move the entry to the end.
func (p *printer) spellsOutMaps(s scope) bool {
	messages := items(s.Messages())
	for i := 1; i < len(messages) && !p.sorted; i++ {
		if messages[i-1].IsMapEntry() && !messages[i].IsMapEntry() {
			return true
		}
	}
	return false
}

// group returns the message that a group declares along with its field.
func group(f protoreflect.FieldDescriptor) protoreflect.MessageDescriptor {
	if f.Kind() == protoreflect.GroupKind && f.Syntax() == protoreflect.Proto2 {
		return f.Message()
	}
	return nil
}

// nested holds back a scope's messages. To keep its index, each is printed after as many groups as it followed before.
type nested struct {
	waiting       []protoreflect.MessageDescriptor
	after         []int
	groups        int
	spellsOutMaps bool
}

func (p *printer) newNested(s scope, fields []protoreflect.FieldDescriptor) *nested {
	n := &nested{spellsOutMaps: p.spellsOutMaps(s)}
	inField := map[protoreflect.MessageDescriptor]bool{}
	for _, f := range fields {
		if group(f) != nil || f.IsMap() && !n.spellsOutMaps {
			inField[f.Message()] = true
		}
	}
	groups := 0
	for _, m := range items(s.Messages()) {
		if !inField[m] {
			n.waiting, n.after = append(n.waiting, m), append(n.after, groups)
		} else if !m.IsMapEntry() {
			groups++
		}
	}
	return n
}

// makeWay prints the messages that must precede these fields.
func (p *printer) makeWay(n *nested, fields ...protoreflect.FieldDescriptor) {
	for _, f := range fields {
		if group(f) == nil {
			continue
		}
		for ; len(n.waiting) > 0 && n.after[0] <= n.groups; n.waiting, n.after = n.waiting[1:], n.after[1:] {
			p.message(n.waiting[0])
		}
		n.groups++
	}
}

func (p *printer) declarations(s scope, fields []protoreflect.FieldDescriptor) {
	extensions := inOrder(p, items(s.Extensions()), protoreflect.FieldDescriptor.Number)
	n := p.newNested(s, slices.Concat(fields, extensions))
	printed := map[protoreflect.OneofDescriptor]bool{}
	for _, f := range fields {
		if oneof := realOneof(f); oneof == nil {
			p.makeWay(n, f)
			p.field(f, n)
		} else if !printed[oneof] {
			printed[oneof] = true
			members := inOrder(p, items(oneof.Fields()), protoreflect.FieldDescriptor.Number)
			p.makeWay(n, members...)
			p.block("oneof "+string(oneof.Name()), func() {
				p.optionLines(oneof)
				for _, member := range members {
					p.field(member, n)
				}
			})
		}
	}
	p.gap()
	for _, f := range extensions {
		p.makeWay(n, f)
		p.block("extend "+p.typeName(f, 1, f.ContainingMessage()), func() { p.field(f, n) })
	}
	for _, m := range n.waiting {
		p.message(m)
	}
	for _, enum := range items(s.Enums()) {
		p.enum(enum)
	}
}

// realOneof leaves out the oneof that stands for proto3's optional.
func realOneof(f protoreflect.FieldDescriptor) protoreflect.OneofDescriptor {
	if oneof := f.ContainingOneof(); oneof != nil && !oneof.IsSynthetic() {
		return oneof
	}
	return nil
}

func (p *printer) message(m protoreflect.MessageDescriptor) {
	p.block("message "+string(m.Name()), func() { p.messageBody(m) })
}

func (p *printer) messageBody(m protoreflect.MessageDescriptor) {
	p.optionLines(m)
	p.gap()
	start := func(r [2]protoreflect.FieldNumber) protoreflect.FieldNumber { return r[0] }
	for _, r := range inOrder(p, items(m.ReservedRanges()), start) {
		p.line("reserved %s;", span(int32(r[0]), int32(r[1])-1, int32(protowire.MaxValidNumber)))
	}
	p.reservedNames(m, m.ReservedNames())
	for i, r := range items(m.ExtensionRanges()) {
		options := bracket(p.options(m.ExtensionRangeOptions(i)))
		p.line("extensions %s%s;", span(int32(r[0]), int32(r[1])-1, int32(protowire.MaxValidNumber)), options)
	}
	p.gap()
	p.declarations(m, inOrder(p, items(m.Fields()), protoreflect.FieldDescriptor.Number))
}

func span(first, last, highest int32) string {
	switch last {
	case first:
		return strconv.Itoa(int(first))
	case highest:
		return fmt.Sprintf("%d to max", first)
	}
	return fmt.Sprintf("%d to %d", first, last)
}

func (p *printer) reservedNames(owner protoreflect.Descriptor, names protoreflect.Names) {
	for _, name := range inOrder(p, items(names), func(n protoreflect.Name) protoreflect.Name { return n }) {
		if owner.Syntax() == protoreflect.Editions && name.IsValid() {
			p.line("reserved %s;", name)
		} else {
			p.line("reserved %s;", quote(string(name)))
		}
	}
}

// typeName spells the first or second type that a field or method names.
func (p *printer) typeName(user protoreflect.Descriptor, which int, named protoreflect.Descriptor) string {
	return cmp.Or(p.written[user.FullName()][which], "."+string(named.FullName()))
}

func (p *printer) fieldType(f protoreflect.FieldDescriptor) string {
	switch {
	case f.IsMap():
		return fmt.Sprintf("map<%s, %s>", f.MapKey().Kind(), p.fieldType(f.MapValue()))
	case f.Message() != nil:
		return p.typeName(f, 0, f.Message())
	case f.Enum() != nil:
		return p.typeName(f, 0, f.Enum())
	}
	return f.Kind().String()
}

// label returns the word before a field's type, if its text has one.
func label(f protoreflect.FieldDescriptor) string {
	switch {
	case f.IsList():
		return "repeated"
	case f.IsMap() || realOneof(f) != nil || f.Syntax() == protoreflect.Editions:
		return ""
	case f.Syntax() == protoreflect.Proto2 || f.HasOptionalKeyword():
		return f.Cardinality().String()
	}
	return ""
}

func (p *printer) field(f protoreflect.FieldDescriptor, n *nested) {
	var options []string
	if f.HasDefault() && f.Enum() != nil { // its number may have other names too
		options = append(options, "default = "+string(f.DefaultEnumValue().Name()))
	} else if f.HasDefault() {
		options = append(options, "default = "+p.value(f, f.Default()))
	}
	if !f.IsExtension() && f.JSONName() != defaultJSONName(f.Name()) {
		options = append(options, "json_name = "+quote(f.JSONName()))
	}
	rest := fmt.Sprintf("= %d%s", f.Number(), bracket(append(options, p.options(f.Options())...)))
	switch m := f.Message(); {
	case group(f) != nil:
		p.block(strings.TrimSpace(fmt.Sprintf("%s group %s %s", label(f), m.Name(), rest)), func() { p.messageBody(m) })
	case f.IsMap() && n.spellsOutMaps:
		p.line("repeated %s %s %s;", p.typeName(f, 0, m), f.Name(), rest)
	default:
		p.line("%s %s %s;", strings.TrimSpace(label(f)+" "+p.fieldType(f)), f.Name(), rest)
	}
}

func defaultJSONName(name protoreflect.Name) string {
	words := strings.Split(string(name), "_")
	for i, word := range words {
		if i > 0 && word != "" {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

func (p *printer) enum(enum protoreflect.EnumDescriptor) {
	p.block("enum "+string(enum.Name()), func() {
		p.optionLines(enum)
		start := func(r [2]protoreflect.EnumNumber) protoreflect.EnumNumber { return r[0] }
		for _, r := range inOrder(p, items(enum.ReservedRanges()), start) {
			p.line("reserved %s;", span(int32(r[0]), int32(r[1]), math.MaxInt32))
		}
		p.reservedNames(enum, enum.ReservedNames())
		values := items(enum.Values())
		inOrder(p, values[1:], protoreflect.EnumValueDescriptor.Number) // the first is the default
		for _, value := range values {
			p.line("%s = %d%s;", value.Name(), value.Number(), bracket(p.options(value.Options())))
		}
	})
}

func (p *printer) service(service protoreflect.ServiceDescriptor) {
	stream := map[bool]string{true: "stream "}
	p.block("service "+string(service.Name()), func() {
		p.optionLines(service)
		for _, m := range items(service.Methods()) {
			head := fmt.Sprintf("rpc %s(%s%s) returns (%s%s)", m.Name(),
				stream[m.IsStreamingClient()], p.typeName(m, 0, m.Input()),
				stream[m.IsStreamingServer()], p.typeName(m, 1, m.Output()))
			if len(p.options(m.Options())) == 0 {
				p.line("%s;", head)
			} else {
				p.block(head, func() { p.optionLines(m) })
			}
		}
	})
}
