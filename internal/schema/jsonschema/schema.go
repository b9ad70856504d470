// Package jsonschema reads and compares JSON Schemas of drafts 4 to 2020-12, and checks records against them.
package jsonschema

import (
	"bytes"

	"github.com/ksim/ksim/internal/schema/source"
)

// Reference is a schema with the URL that a $ref has for it.
type Reference struct {
	URL    string
	Schema *Schema
}

// Schema is immutable.
type Schema struct {
	tree       *source.Value
	references []Reference
	root       *node
	tracks     bool // it has a keyword that asks which parts of a value the others looked at

	text, normalized string
}

// Parse reads a schema. A $ref can reach the schema itself and its references, and nothing else.
func Parse(text string, references []Reference) (*Schema, error) {
	tree, err := source.ParseJSON(text)
	if err != nil {
		return nil, err
	}
	s := &Schema{tree: tree, references: references, text: tree.String(), normalized: tree.Sorted().String()}
	index, err := newIndex(s, text)
	if err != nil {
		return nil, err
	}
	c := compiler{index: index, nodes: map[*source.Value]*node{}, digests: digests{}}
	s.root = c.node(tree)
	for ; len(c.waiting) > 0 && c.err == nil; c.waiting = c.waiting[1:] {
		c.compile(c.waiting[0])
	}
	if c.err != nil {
		return nil, c.err
	}
	for _, n := range c.nodes {
		c.addBranches(&n.shape)
	}
	s.tracks = c.tracks
	return s, nil
}

// Name returns the title.
func (s *Schema) Name() string {
	if title := s.tree.Get("title"); title.Is(source.String) {
		return title.Text
	}
	return ""
}

// Text returns the schema without spaces.
func (s *Schema) Text() string { return s.text }

// Normalized is Text with keys in order.
func (s *Schema) Normalized() string { return s.normalized }

// Encode returns JSON without spaces, if the schema allows it.
func (s *Schema) Encode(text []byte) ([]byte, error) {
	v, err := source.ParseJSON(string(text))
	if err != nil {
		return nil, err
	}
	if err := s.validate(v); err != nil {
		return nil, err
	}
	return v.Append(nil), nil
}

// Decode returns JSON without spaces, and with its keys in order. Like Confluent's deserializer, it does not validate.
func (s *Schema) Decode(payload []byte) ([]byte, error) {
	v, err := source.ParseJSON(string(payload))
	if err != nil {
		return nil, err
	}
	return v.Sorted().Append(nil), nil
}

// AppendWords has none to add, as a payload spells its words as Decode does, unless it has escapes that need not be.
func (s *Schema) AppendWords(out, payload []byte) ([]byte, bool) {
	return out, !bytes.Contains(payload, []byte(`\u`)) && !bytes.Contains(payload, []byte(`\/`))
}
