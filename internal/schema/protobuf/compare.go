package protobuf

import (
	"fmt"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/ksim/ksim/internal/schema/source"
)

// Incompatibilities says why the reader cannot read what the writer wrote, by the rules in docs/schemas.md.
func Incompatibilities(reader, writer *Schema) []string {
	c := comparison{seen: map[[2]protoreflect.MessageDescriptor]bool{}, steps: source.NewWalk()}
	if r, w := reader.file.Package(), writer.file.Package(); r != w {
		c.add("the reader's package is %q, and the writer's is %q", r, w)
	}
	c.messages(reader.file, writer.file)
	if c.steps.Spent() {
		return source.TooComplex()
	}
	return c.problems
}

type comparison struct {
	seen     map[[2]protoreflect.MessageDescriptor]bool
	problems []string
	steps    source.Walk
}

func (c *comparison) add(format string, args ...any) {
	if len(c.problems) < source.MaxProblems {
		c.problems = append(c.problems, fmt.Sprintf(format, args...))
	}
}

func (c *comparison) addAbout(f protoreflect.FieldDescriptor, format string, args ...any) {
	c.add("field %s (number %d): %s", f.FullName(), f.Number(), fmt.Sprintf(format, args...))
}

func (c *comparison) messages(reader, writer scope) {
	for _, written := range items(writer.Messages()) {
		if written.IsMapEntry() {
			continue
		}
		if read := reader.Messages().ByName(written.Name()); read != nil {
			c.message(read, written)
		} else {
			c.add("message %s: the reader lacks it", written.FullName())
		}
	}
}

func (c *comparison) message(reader, writer protoreflect.MessageDescriptor) {
	pair := [2]protoreflect.MessageDescriptor{reader, writer}
	if c.seen[pair] {
		return
	}
	defer c.steps.Leave()
	if !c.steps.Enter(1 + reader.Fields().Len() + writer.Fields().Len() + writer.Messages().Len()) {
		return
	}
	c.seen[pair] = true
	for _, read := range items(reader.Fields()) {
		if written := writer.Fields().ByNumber(read.Number()); written != nil {
			c.field(read, read, written)
		} else if read.Cardinality() == protoreflect.Required {
			c.addAbout(read, "the reader requires it, and the writer lacks it")
		}
	}
	for _, written := range items(writer.Fields()) {
		if written.Cardinality() == protoreflect.Required && reader.Fields().ByNumber(written.Number()) == nil {
			c.addAbout(written, "the writer requires it, and the reader lacks it")
		}
	}
	for _, oneof := range items(writer.Oneofs()) {
		c.keepsMembers(reader, oneof)
	}
	for _, oneof := range items(reader.Oneofs()) {
		c.joinsNothing(oneof, writer)
	}
	c.messages(reader, writer)
}

// keepsMembers lets a writer's oneof go only as a whole.
func (c *comparison) keepsMembers(reader protoreflect.MessageDescriptor, oneof protoreflect.OneofDescriptor) {
	var lost []protoreflect.FieldDescriptor
	for _, member := range items(oneof.Fields()) {
		if reader.Fields().ByNumber(member.Number()) == nil {
			lost = append(lost, member)
		}
	}
	if oneof.IsSynthetic() || len(lost) == oneof.Fields().Len() && reader.Oneofs().ByName(oneof.Name()) == nil {
		return
	}
	for _, member := range lost {
		c.addAbout(member, "the reader lacks this member of the oneof %s", oneof.Name())
	}
}

// joinsNothing refuses a reader's oneof with two fields that the writer can set together.
func (c *comparison) joinsNothing(oneof protoreflect.OneofDescriptor, writer protoreflect.MessageDescriptor) {
	var first protoreflect.FieldDescriptor
	for _, member := range items(oneof.Fields()) {
		switch written := writer.Fields().ByNumber(member.Number()); {
		case written == nil:
		case first == nil:
			first = written
		case realOneof(written) == nil || realOneof(written) != realOneof(first):
			c.addAbout(member, "the writer can set it along with %s, and the reader has both in the oneof %s",
				first.Name(), oneof.Name())
		}
	}
}

// field compares two fields, or the keys or values of the map that is named in messages.
func (c *comparison) field(named, reader, writer protoreflect.FieldDescriptor) {
	switch {
	case reader.IsMap() && writer.IsMap():
		c.field(named, reader.MapKey(), writer.MapKey())
		c.field(named, reader.MapValue(), writer.MapValue())
	case reader.IsMap() != writer.IsMap() || family(reader.Kind()) != family(writer.Kind()),
		reader.Message() != nil && localName(reader.Message()) != localName(writer.Message()):
		c.addAbout(named, "the reader's %s cannot read the writer's %s", describe(reader), describe(writer))
	case reader.Message() != nil:
		c.message(reader.Message(), writer.Message())
	case family(reader.Kind()) != protoreflect.BytesKind:
		if r, w := label(reader), label(writer); r != w && r != "" && w != "" {
			c.addAbout(named, "it is %s for the reader, and %s for the writer", r, w)
		}
	}
}

// family returns one kind for all that can read each other's encoding.
func family(kind protoreflect.Kind) protoreflect.Kind {
	switch kind {
	case protoreflect.Int32Kind, protoreflect.Uint32Kind, protoreflect.Uint64Kind, protoreflect.BoolKind,
		protoreflect.EnumKind:
		return protoreflect.Int64Kind
	case protoreflect.Sint32Kind:
		return protoreflect.Sint64Kind
	case protoreflect.Sfixed32Kind:
		return protoreflect.Fixed32Kind
	case protoreflect.Sfixed64Kind:
		return protoreflect.Fixed64Kind
	case protoreflect.StringKind:
		return protoreflect.BytesKind
	}
	return kind
}

// localName leaves out the package.
func localName(m protoreflect.MessageDescriptor) string {
	return strings.TrimPrefix(string(m.FullName()), string(m.ParentFile().Package())+".")
}

func describe(f protoreflect.FieldDescriptor) string {
	switch {
	case f.IsMap():
		return "map"
	case f.Message() != nil:
		return fmt.Sprint(f.Kind(), " ", f.Message().FullName())
	case f.Enum() != nil:
		return fmt.Sprint("enum ", f.Enum().FullName())
	}
	return f.Kind().String()
}
