package registry

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/schema"
	"github.com/ksim/ksim/internal/serde"
)

var formats = []schema.Format{schema.JSON, schema.Protobuf, schema.Avro}

// schemaOf parses a stored version, once.
func (s *state) schemaOf(v *version) (*schema.Schema, error) { return s.schemaAt(v, 0) }

// schemaAt counts the references on the way, since imported versions can refer to each other in a circle.
func (s *state) schemaAt(v *version, depth int) (*schema.Schema, error) {
	if parsed := v.parsed.Load(); parsed != nil {
		return parsed, nil
	}
	if depth > schema.MaxReferences {
		return nil, refuse(invalidSchema, "Invalid schema: its references go in a circle, or more than %d deep",
			schema.MaxReferences)
	}
	parsed, err := s.parse(contextOf(v.Subject), &v.definition, depth)
	if err == nil {
		v.parsed.Store(parsed)
	}
	return parsed, err
}

func (s *state) parse(context string, d *definition, depth int) (*schema.Schema, error) {
	references := make([]schema.Reference, len(d.References))
	for i, r := range d.References {
		v, err := s.referred(context, r, alsoDeleted)
		if err != nil {
			return nil, err
		}
		references[i].Name = r.Name
		if references[i].Schema, err = s.schemaAt(v, depth+1); err != nil {
			return nil, err
		}
	}
	parsed, err := schema.Parse(d.Format, d.Text, references)
	if err != nil {
		return nil, refuse(invalidSchema, "Invalid schema: %v", err)
	}
	return parsed, nil
}

func (s *state) referred(context string, r serde.Reference, shown visibility) (*version, error) {
	v, err := s.find(qualify(context, r.Subject), r.Version, shown)
	if err != nil {
		return nil, refuse(invalidSchema, "Invalid schema: the reference %.300q is to version %d of the subject %.300q, "+
			"which does not exist", r.Name, r.Version, r.Subject)
	}
	return v, nil
}

// candidate is a schema that a request has brought, in the form in which it would be stored.
type candidate struct {
	definition
	parsed *schema.Schema
}

// prepare parses a schema for a subject. Its references must be to versions that are shown.
func (s *state) prepare(subject string, d definition, normalize bool, shown visibility) (*candidate, error) {
	d.Format = cmp.Or(d.Format, schema.Avro)
	switch {
	case !slices.Contains(formats, d.Format):
		return nil, refuse(invalidSchema, "Invalid schema type %.100q; it is AVRO, PROTOBUF or JSON", d.Format)
	case strings.TrimSpace(d.Text) == "":
		return nil, refuse(invalidSchema, "Empty schema")
	case len(d.Text) > schema.MaxSize:
		return nil, refuse(schemaTooLarge, "A schema has at most %d bytes, and this one has %d", schema.MaxSize,
			len(d.Text))
	case len(d.References) > schema.MaxReferences:
		return nil, refuse(invalidSchema, "Invalid schema: it has more than %d references", schema.MaxReferences)
	}
	d.References = slices.Clone(d.References)
	for i, r := range d.References {
		v, err := s.referred(contextOf(subject), r, shown)
		if err != nil {
			return nil, err
		}
		d.References[i].Version = v.Number
	}
	parsed, err := s.parse(contextOf(subject), &d, 0)
	if err != nil {
		return nil, err
	}
	if d.Text = parsed.Text(); normalize || s.configOf(subject).normalizes() {
		d.Text = parsed.Normalized()
		slices.SortStableFunc(d.References, func(a, b serde.Reference) int {
			return cmp.Or(cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Version, b.Version))
		})
		d.References = slices.Compact(d.References)
	}
	return &candidate{d, parsed}, nil
}

// textIn returns a version's text in the form that a request's format names.
func (s *state) textIn(format string, v *version) (string, error) {
	form := map[string]func(*schema.Schema) string{
		"serialized": (*schema.Schema).Serialized, "resolved": (*schema.Schema).Resolved,
	}[strings.ToLower(format)]
	if form == nil {
		return v.Text, nil
	}
	parsed, err := s.schemaOf(v)
	if err != nil {
		return "", err
	}
	return form(parsed), nil
}
