// Package schema is the registry's one way to Avro, Protobuf and JSON Schema: parsing, printing, compatibility, and
// records as JSON. Nothing in it reads a file or the network.
package schema

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ksim/ksim/internal/schema/avro"
	"github.com/ksim/ksim/internal/schema/jsonschema"
	"github.com/ksim/ksim/internal/schema/protobuf"
	"github.com/ksim/ksim/internal/schema/source"
)

// Format is what the registry's API calls a schemaType.
type Format string

// The formats.
const (
	Avro     Format = "AVRO"
	Protobuf Format = "PROTOBUF"
	JSON     Format = "JSON"
)

// The limits that callers meet. The package source has them all.
const (
	MaxSize       = source.MaxSize
	MaxDepth      = source.MaxDepth
	MaxReferences = source.MaxReferences
	MaxPayload    = source.MaxPayload
)

// Error is the type of every error from Parse.
type Error = source.Error

// Reference gives a schema the name by which another knows it: an import's path, a $ref's URL, or an Avro type's name.
type Reference struct {
	Name   string
	Schema *Schema
}

// Schema is immutable, and safe for concurrent use.
type Schema struct {
	format     Format
	references []Reference
	parsed     interface {
		Name() string
		Text() string
		Normalized() string
		Decode(payload []byte) ([]byte, error)
		AppendWords(out, payload []byte) ([]byte, bool)
	}
}

// Parse reads a schema. Protobuf may be the text of a .proto file, or its descriptor in base64.
func Parse(format Format, text string, references []Reference) (*Schema, error) {
	s := &Schema{format: format, references: references}
	err := s.parse(strings.TrimPrefix(text, "\ufeff"))
	if err == nil {
		return s, nil
	}
	if placed, ok := errors.AsType[*Error](err); ok {
		return nil, placed
	}
	return nil, &Error{Reason: err.Error()}
}

func (s *Schema) parse(text string) error {
	if len(text) > MaxSize {
		return source.ErrTooLarge
	}
	if strings.TrimSpace(text) == "" {
		return errors.New("the schema is empty")
	}
	room, err := s.checkReferences()
	if err != nil {
		return err
	}
	if err := room.fit(text); err != nil {
		return err
	}
	switch s.format {
	case Avro:
		var references []*avro.Schema
		for _, r := range s.references {
			references = append(references, r.Schema.parsed.(*avro.Schema))
		}
		s.parsed, err = avro.Parse(text, references)
	case Protobuf:
		var references []protobuf.Reference
		for _, r := range s.references {
			references = append(references, protobuf.Reference{Path: r.Name, Schema: r.Schema.parsed.(*protobuf.Schema)})
		}
		s.parsed, err = protobuf.Parse(text, references)
	case JSON:
		var references []jsonschema.Reference
		for _, r := range s.references {
			references = append(references, jsonschema.Reference{URL: r.Name, Schema: r.Schema.parsed.(*jsonschema.Schema)})
		}
		s.parsed, err = jsonschema.Parse(text, references)
	default:
		err = fmt.Errorf("the type of a schema is AVRO, PROTOBUF or JSON, not %q", source.Brief(string(s.format)))
	}
	if err != nil {
		return err
	}
	// What is stored must parse again.
	return errors.Join(room.fit(s.Text()), room.fit(s.Normalized()))
}

// room is the bytes that a schema's references leave for it.
type room int

func (r room) fit(text string) error {
	if len(text) > MaxSize {
		return source.ErrTooLarge
	}
	if len(text) > int(r) {
		return source.Errorf("the schema and its references are larger than the limit of %d MiB", source.MaxTotalSize>>20)
	}
	return nil
}

func (s *Schema) checkReferences() (room, error) {
	// A schema that is reached twice counts once, even if the caller parsed it twice.
	type identity struct{ name, text string }
	left, visited, counted := room(source.MaxTotalSize), map[*Schema]bool{}, map[identity]bool{}
	for queue := []*Schema{s}; len(queue) > 0; queue = queue[1:] {
		for _, r := range queue[0].references {
			if r.Schema.format != s.format {
				return 0, fmt.Errorf("the reference %q is %s, not %s", source.Brief(r.Name), r.Schema.format, s.format)
			}
			if id := (identity{r.Name, r.Schema.Text()}); !counted[id] {
				counted[id] = true
				left -= room(len(id.text))
			}
			if len(counted) > MaxReferences {
				return 0, fmt.Errorf("the references reach more than the limit of %d schemas", MaxReferences)
			}
			if !visited[r.Schema] {
				visited[r.Schema], queue = true, append(queue, r.Schema)
			}
		}
	}
	return left, nil
}

// Format returns the format that it was parsed as.
func (s *Schema) Format() Format { return s.format }

// Name returns the full name of Avro's named type or of Protobuf's first message, or a JSON Schema's title.
func (s *Schema) Name() string { return s.parsed.Name() }

// Text returns the canonical reprint, which the registry stores. Parsing it gives the same Text.
func (s *Schema) Text() string { return s.parsed.Text() }

// Normalized is a Text that does not depend on orders and spellings without a meaning.
func (s *Schema) Normalized() string { return s.parsed.Normalized() }

// Serialized returns Protobuf's descriptor in base64, and otherwise Text.
func (s *Schema) Serialized() string {
	if p, ok := s.parsed.(*protobuf.Schema); ok {
		return p.Serialized()
	}
	return s.Text()
}

// Resolved returns Avro with the types of its references in place, and otherwise Text.
func (s *Schema) Resolved() string {
	if a, ok := s.parsed.(*avro.Schema); ok {
		return a.Resolved()
	}
	return s.Text()
}

// Incompatibilities says why the reader cannot read what the writer wrote. It is empty if it can.
func Incompatibilities(reader, writer *Schema) []string {
	if reader.format != writer.format {
		return []string{fmt.Sprintf("the reader is %s, and the writer is %s", reader.format, writer.format)}
	}
	switch reader.format {
	case Protobuf:
		return protobuf.Incompatibilities(reader.parsed.(*protobuf.Schema), writer.parsed.(*protobuf.Schema))
	case JSON:
		return jsonschema.Incompatibilities(reader.parsed.(*jsonschema.Schema), writer.parsed.(*jsonschema.Schema))
	default:
		return avro.Incompatibilities(reader.parsed.(*avro.Schema), writer.parsed.(*avro.Schema))
	}
}

// Encode turns JSON into a payload, which is what follows the schema's id in a record. For Protobuf, message names
// the message, or is empty for the first.
func (s *Schema) Encode(json []byte, message string) ([]byte, error) {
	if p, ok := s.parsed.(*protobuf.Schema); ok {
		return bounded(json, func(json []byte) ([]byte, error) { return p.Encode(json, message) })
	}
	if message != "" {
		return nil, fmt.Errorf("only Protobuf has messages to choose from, and the schema is %s", s.format)
	}
	return bounded(json, s.parsed.(interface{ Encode([]byte) ([]byte, error) }).Encode)
}

// Decode turns a payload into compact JSON. The order of a map or an object in the payload does not show.
func (s *Schema) Decode(payload []byte) ([]byte, error) { return bounded(payload, s.parsed.Decode) }

// MessageOf returns the message of a Protobuf payload, unless it is the first.
func (s *Schema) MessageOf(payload []byte) string {
	if p, ok := s.parsed.(*protobuf.Schema); ok {
		return p.MessageOf(payload)
	}
	return ""
}

// AppendWords appends the words of a payload's JSON that the payload does not spell, for much less than Decode
// costs. It may add others, and returns false if only decoding can tell.
func (s *Schema) AppendWords(out, payload []byte) ([]byte, bool) {
	return s.parsed.AppendWords(out, payload)
}

func bounded(in []byte, convert func([]byte) ([]byte, error)) ([]byte, error) {
	if len(in) > MaxPayload {
		return nil, source.ErrLargeRecord
	}
	out, err := convert(in)
	if len(out) > MaxPayload {
		return nil, source.ErrLargeRecord
	}
	return out, err
}
