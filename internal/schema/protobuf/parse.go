// Package protobuf reads, prints and compares Protobuf schemas, and converts records between Protobuf and JSON.
package protobuf

import (
	"cmp"
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/ast"
	"github.com/bufbuild/protocompile/linker"
	"github.com/bufbuild/protocompile/options"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"github.com/bufbuild/protocompile/walk"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/ksim/ksim/internal/schema/source"
)

// ownPath is the file name that Confluent's registry gives every schema.
const ownPath = "default"

// Reference is a schema with the path that imports it.
type Reference struct {
	Path   string
	Schema *Schema
}

// Schema is immutable.
type Schema struct {
	references []Reference
	descriptor *descriptorpb.FileDescriptorProto
	file       protoreflect.FileDescriptor
	types      *dynamicpb.Types // of the file and all that it imports

	text, normalized, serialized string
}

// Name returns the full name of the first message.
func (s *Schema) Name() string {
	if s.file.Messages().Len() == 0 {
		return ""
	}
	return string(s.file.Messages().Get(0).FullName())
}

// Text returns the schema reformatted, without its comments.
func (s *Schema) Text() string { return s.text }

// Normalized is Text with full names for types, and with imports, fields and values in order.
func (s *Schema) Normalized() string { return s.normalized }

// Serialized returns the descriptor in base64.
func (s *Schema) Serialized() string { return s.serialized }

// Parse reads the text of a .proto file, or its descriptor in base64.
func Parse(text string, references []Reference) (s *Schema, err error) {
	// The libraries are known to panic on some malformed input, and protocompile's own driver recovers too.
	defer func() {
		if cause := recover(); cause != nil {
			s, err = nil, source.Errorf("the schema is malformed: %v", cause)
		}
	}()
	if descriptor := unpack(text); descriptor != nil {
		s, err = fromDescriptor(descriptor, references)
	} else {
		s, err = fromText(text, references, true)
	}
	if placed, ok := errors.AsType[reporter.ErrorWithPos](err); ok {
		at := placed.GetPosition()
		return nil, &source.Error{Line: at.Line, Column: at.Col, Reason: tidy(placed.Unwrap()).Error()}
	}
	return s, err
}

// tidy takes off the library's prefix, whose space differs from build to build on purpose.
func tidy(err error) error {
	text := strings.ReplaceAll(strings.ReplaceAll(err.Error(), "\u00a0", " "), "proto: ", "")
	if len(text) > source.MaxName {
		text = source.Brief(text)
	}
	return errors.New(text)
}

func unpack(text string) *descriptorpb.FileDescriptorProto {
	packed, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	descriptor := &descriptorpb.FileDescriptorProto{}
	if err != nil || (proto.UnmarshalOptions{RecursionLimit: source.MaxDepth}).Unmarshal(packed, descriptor) != nil {
		return nil
	}
	return descriptor
}

// fromDescriptor goes by way of text, so that both forms of a schema meet the same checks and give the same result.
func fromDescriptor(descriptor *descriptorpb.FileDescriptorProto, references []Reference) (*Schema, error) {
	descriptor.Name, descriptor.SourceCodeInfo = new(ownPath), nil
	if err := walk.DescriptorProtos(descriptor, checkNameLength); err != nil {
		return nil, err
	}
	imports := newImports(references)
	if _, err := imports.all(descriptor); err != nil {
		return nil, err
	}
	draft, err := finish(descriptor, imports, nil)
	if err != nil {
		return nil, err
	}
	return fromReprint(draft.text, references, true)
}

func fromText(text string, references []Reference, allowMapEntry bool) (*Schema, error) {
	if err := checkTokens(text); err != nil {
		return nil, err
	}
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse(ownPath, strings.NewReader(text), handler)
	if err != nil {
		return nil, err
	}
	spellsOutMaps, err := screen(tree)
	if err != nil {
		return nil, err
	}
	spellsOutMaps = spellsOutMaps && allowMapEntry
	parsed, err := parser.ResultFromAST(tree, !spellsOutMaps, handler)
	if err != nil {
		return nil, err
	}
	descriptor := parsed.FileDescriptorProto()
	written, entries, err := survey(descriptor)
	if err != nil {
		return nil, err
	}
	imports := newImports(references)
	if err := link(parsed, imports, handler); err != nil {
		return nil, err
	}
	if spellsOutMaps && len(entries) == 0 {
		return nil, errors.New("map_entry can only be true, and only in a message")
	}
	putEntriesLast(descriptor.MessageType)
	for _, entry := range entries {
		entry.Options.MapEntry = new(true)
	}
	s, err := finish(descriptor, imports, written)
	if err == nil && spellsOutMaps { // for the checks that were left out
		_, err = fromReprint(s.normalized, references, false)
	}
	return s, err
}

// fromReprint gives no line for an error, since the user never saw this text.
func fromReprint(text string, references []Reference, allowMapEntry bool) (*Schema, error) {
	s, err := fromText(text, references, allowMapEntry)
	if placed, ok := errors.AsType[reporter.ErrorWithPos](err); ok {
		return nil, tidy(placed.Unwrap())
	}
	return s, err
}

// putEntriesLast numbers nested messages as Confluent's registry does for text. protoc counts each map where it stands.
func putEntriesLast(messages []*descriptorpb.DescriptorProto) {
	var declared, entries []*descriptorpb.DescriptorProto
	for _, m := range messages {
		if putEntriesLast(m.NestedType); m.Options.GetMapEntry() {
			entries = append(entries, m)
		} else {
			declared = append(declared, m)
		}
	}
	copy(messages, append(declared, entries...))
}

// spellings has the names of types as the text wrote them, by the full name of what uses them. Linking replaces them.
type spellings map[protoreflect.FullName][2]string

// survey also takes the option map_entry off the messages that it returns.
func survey(file *descriptorpb.FileDescriptorProto) (spellings, []*descriptorpb.DescriptorProto, error) {
	written := spellings{}
	var entries []*descriptorpb.DescriptorProto
	err := walk.DescriptorProtos(file, func(name protoreflect.FullName, part proto.Message) error {
		switch part := part.(type) {
		case *descriptorpb.FieldDescriptorProto:
			written[name] = [2]string{part.GetTypeName(), part.GetExtendee()}
		case *descriptorpb.MethodDescriptorProto:
			written[name] = [2]string{part.GetInputType(), part.GetOutputType()}
		case *descriptorpb.DescriptorProto:
			if i := slices.IndexFunc(part.Options.GetUninterpretedOption(), marksMapEntry); i >= 0 {
				part.Options.UninterpretedOption = slices.Delete(part.Options.UninterpretedOption, i, i+1)
				entries = append(entries, part)
			}
		}
		return checkNameLength(name, part)
	})
	return written, entries, err
}

func marksMapEntry(option *descriptorpb.UninterpretedOption) bool {
	name := option.GetName()
	return len(name) == 1 && !name[0].GetIsExtension() && name[0].GetNamePart() == "map_entry" &&
		option.GetIdentifierValue() == "true"
}

func link(parsed parser.Result, imports *imports, handler *reporter.Handler) error {
	files, err := imports.all(parsed.FileDescriptorProto())
	if failed, ok := errors.AsType[*importError](err); ok {
		for _, declaration := range parsed.AST().Decls {
			if line, ok := declaration.(*ast.ImportNode); ok && line.Name.AsString() == failed.path {
				return reporter.Error(parsed.AST().NodeInfo(line), err)
			}
		}
	}
	if err != nil {
		return err
	}
	symbols := &linker.Symbols{}
	linked, err := linker.Link(parsed, files, symbols, handler)
	if err != nil {
		return err
	}
	if _, err := options.InterpretOptions(linked, handler); err != nil {
		return err
	}
	return linked.ValidateOptions(handler, symbols)
}

func finish(descriptor *descriptorpb.FileDescriptorProto, imports *imports, written spellings) (*Schema, error) {
	packed, err := proto.MarshalOptions{Deterministic: true}.Marshal(descriptor)
	if err != nil {
		return nil, tidy(err)
	}
	// Serialized must parse again too.
	if base64.StdEncoding.EncodedLen(len(packed)) > source.MaxSize {
		return nil, source.ErrTooLarge
	}
	s := &Schema{references: imports.direct, descriptor: descriptor, serialized: base64.StdEncoding.EncodeToString(packed)}
	if s.file, err = imports.register(descriptor); err != nil {
		return nil, err
	}
	s.types = dynamicpb.NewTypes(imports.registry)
	p := printer{types: s.types, files: imports.registry, written: written}
	if s.text, err = p.print(s.file); err != nil {
		return nil, err
	}
	p = printer{types: s.types, files: imports.registry, sorted: true}
	if s.normalized, err = p.print(s.file); err != nil {
		return nil, err
	}
	return s, cmp.Or(checkTokens(s.text), checkTokens(s.normalized)) // what is stored must parse again
}
