// Package avro reads, prints and compares Avro schemas as Apache Avro's Java library does, and converts records
// between Avro and JSON.
package avro

import (
	"strconv"
	"strings"

	"github.com/ksim/ksim/internal/schema/source"
)

// Schema is immutable.
type Schema struct {
	root             *node
	named            map[string]*node // by full name, with those of its references
	borrowed         map[string]*node // the references' part of named
	text, normalized string
}

// Name returns the full name of a record, enum or fixed.
func (s *Schema) Name() string { return s.root.name }

// Text returns the schema as Java prints it, with the types of references by their names.
func (s *Schema) Text() string { return s.text }

// Normalized is Text with properties and aliases in order.
func (s *Schema) Normalized() string { return s.normalized }

// kind is the word that a schema has for a type.
type kind string

const (
	null    kind = "null"
	boolean kind = "boolean"
	integer kind = "int"
	long    kind = "long"
	float   kind = "float"
	double  kind = "double"
	octets  kind = "bytes"
	str     kind = "string"
	record  kind = "record"
	enum    kind = "enum"
	fixed   kind = "fixed"
	array   kind = "array"
	mapping kind = "map"
	union   kind = "union"
)

func (k kind) isPrimitive() bool {
	switch k {
	case null, boolean, integer, long, float, double, octets, str:
		return true
	}
	return false
}

// node is a type. A named type has one node however often it is used, so nodes can form cycles.
type node struct {
	kind kind
	annotations
	logical          string // its logicalType, if that is one that changes its JSON
	precision, scale int    // of a decimal

	name       string        // in full, for a record, enum or fixed
	definition *source.Value // of a named type

	fields   []*field
	symbols  []string
	places   map[string]int // of a record's fields, an enum's symbols, and a union's branches by label
	fallback *source.Value  // an enum's default
	size     int
	element  *node // of an array or a map
	branches []*node
}

type field struct {
	name string
	annotations
	typ      *node
	fallback *source.Value // its default
	order    string        // empty for ascending
}

type annotations struct {
	doc        *source.Value
	aliases    []string // those of a type are full names
	properties []source.Member
}

// label tells the branches of a union apart.
func (n *node) label() string {
	if n.name != "" {
		return n.name
	}
	return string(n.kind)
}

func (n *node) String() string {
	switch n.kind {
	case record, enum:
		return string(n.kind) + " " + n.name
	case fixed:
		return "fixed " + n.name + " of " + strconv.Itoa(n.size) + " bytes"
	case union:
		var labels []string
		for _, branch := range n.branches[:min(len(n.branches), 8)] {
			labels = append(labels, branch.label())
		}
		if len(labels) < len(n.branches) {
			labels = append(labels, "...")
		}
		return "[" + strings.Join(labels, ", ") + "]"
	}
	return string(n.kind)
}

func splitName(full string) (namespace, name string) {
	dot := strings.LastIndexByte(full, '.')
	return full[:max(dot, 0)], full[dot+1:]
}

// fullName puts a name without a dot in the namespace.
func fullName(name, namespace string) string {
	if strings.Contains(name, ".") {
		namespace, name = splitName(name)
	}
	if namespace == "" {
		return name
	}
	return namespace + "." + name
}
