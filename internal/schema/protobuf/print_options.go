package protobuf

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/bufbuild/protocompile/walk"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/ksim/ksim/internal/schema/source"
)

func (p *printer) optionLines(d protoreflect.Descriptor) {
	for _, option := range p.options(d.Options()) {
		p.line("option %s;", option)
	}
}

func bracket(options []string) string {
	if len(options) == 0 {
		return ""
	}
	return " [" + strings.Join(options, ", ") + "]"
}

// options spells each as "name = value". One that no import defines has no name, and is left out.
func (p *printer) options(options proto.Message) []string {
	packed, err := proto.MarshalOptions{AllowPartial: true}.Marshal(options)
	if len(packed) == 0 && err == nil || p.err != nil {
		return nil
	}
	// A descriptor from a client has its custom options as unknown fields.
	resolved := options.ProtoReflect().New()
	reading := proto.UnmarshalOptions{Resolver: p.types, AllowPartial: true, RecursionLimit: source.MaxDepth}
	if err == nil {
		err = reading.Unmarshal(packed, resolved.Interface())
	}
	if err != nil {
		p.err = tidy(err)
		return nil
	}
	return p.assignments(resolved, " = ", func(f protoreflect.FieldDescriptor) string {
		if !f.IsExtension() {
			return string(f.Name())
		}
		if p.couldBeHidden(f.FullName()) {
			return "(." + string(f.FullName()) + ")"
		}
		return "(" + string(f.FullName()) + ")"
	})
}

// couldBeHidden reports whether something in an inner scope is named as this name starts.
func (p *printer) couldBeHidden(name protoreflect.FullName) bool {
	if p.innerNames == nil {
		p.innerNames = map[string]bool{}
		p.files.RangeFiles(func(file protoreflect.FileDescriptor) bool {
			for _, part := range strings.Split(string(file.Package()), ".")[1:] {
				p.innerNames[part] = true
			}
			return nil == walk.Descriptors(file, func(d protoreflect.Descriptor) error {
				p.innerNames[string(d.Name())] = true
				return nil
			})
		})
	}
	first, _, _ := strings.Cut(string(name), ".")
	return p.innerNames[first]
}

// assignments spells a message's fields in the order of their names, and a repeated one once for each value.
func (p *printer) assignments(
	m protoreflect.Message, sign string, name func(protoreflect.FieldDescriptor) string,
) []string {
	var fields []protoreflect.FieldDescriptor
	for f := range m.Range {
		fields = append(fields, f)
	}
	slices.SortFunc(fields, func(a, b protoreflect.FieldDescriptor) int { return strings.Compare(name(a), name(b)) })
	var spelled []string
	size := 0
	for _, f := range fields {
		for _, value := range p.values(f, m.Get(f)) {
			spelled = append(spelled, name(f)+sign+value)
			if size += len(spelled[len(spelled)-1]); size > source.MaxSize {
				p.err = source.ErrTooLarge
				return nil
			}
		}
	}
	return spelled
}

func (p *printer) values(f protoreflect.FieldDescriptor, v protoreflect.Value) (spelled []string) {
	size := 0
	add := func(text string) {
		if size += len(text); size > source.MaxSize {
			p.err = source.ErrTooLarge
		}
		spelled = append(spelled, text)
	}
	switch {
	case f.IsMap():
		for key, value := range v.Map().Range {
			add(fmt.Sprintf("{ key: %s, value: %s }", p.value(f.MapKey(), key.Value()), p.value(f.MapValue(), value)))
		}
		slices.Sort(spelled)
	case f.IsList():
		for _, item := range items(v.List()) {
			add(p.value(f, item))
		}
	default:
		add(p.value(f, v))
	}
	return spelled
}

// value is written out here because prototext varies its output from build to build.
func (p *printer) value(f protoreflect.FieldDescriptor, v protoreflect.Value) string {
	if p.err != nil {
		return ""
	}
	switch f.Kind() {
	case protoreflect.StringKind:
		return quote(v.String())
	case protoreflect.BytesKind:
		return quote(string(v.Bytes()))
	case protoreflect.FloatKind:
		return spellFloat(v.Float(), 32)
	case protoreflect.DoubleKind:
		return spellFloat(v.Float(), 64)
	case protoreflect.EnumKind:
		if named := f.Enum().Values().ByNumber(v.Enum()); named != nil {
			return string(named.Name())
		}
	case protoreflect.MessageKind, protoreflect.GroupKind:
		if fields := p.assignments(v.Message(), ": ", protoreflect.FieldDescriptor.TextName); len(fields) > 0 {
			return "{ " + strings.Join(fields, ", ") + " }"
		}
		return "{}"
	}
	return v.String()
}

func spellFloat(value float64, bits int) string {
	if value == 0 && math.Signbit(value) {
		return "-0.0" // as an integer, it would lose its sign
	}
	return strings.TrimPrefix(strings.ToLower(strconv.FormatFloat(value, 'g', -1, bits)), "+")
}

// quote uses only the escapes that all parsers of .proto files know.
func quote(text string) string {
	out := []byte{'"'}
	for len(text) > 0 {
		c, size := utf8.DecodeRuneInString(text)
		switch {
		case c == '"' || c == '\\':
			out = append(out, '\\', byte(c))
		case c == '\n':
			out = append(out, `\n`...)
		case c != utf8.RuneError && unicode.IsPrint(c):
			out = append(out, text[:size]...)
		default:
			for _, b := range []byte(text[:size]) {
				out = fmt.Appendf(out, `\%03o`, b)
			}
		}
		text = text[size:]
	}
	return string(append(out, '"'))
}
