package subject

import (
	"cmp"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// Schemas is the subject "subject".
var Schemas = &Subject{
	Name: "subject", Usage: "NAME", Example: "expect subject orders-value versions=1,2 compatibility=BACKWARD",
	Summary: "A subject of the schema registry, which may not exist yet. `version`, `id` and `type` are those of its " +
		"latest version, and `deleted` lists the soft-deleted ones.",
	Fields: []Field{
		{Name: "versions", Kind: List}, {Name: "deleted", Kind: List}, {Name: "version"}, {Name: "id"},
		{Name: "type", Kind: Text, Choices: []string{"AVRO", "PROTOBUF", "JSON", "none"}},
		{Name: "compatibility", Kind: Text}, {Name: "mode", Kind: Text},
	},
	Implied: &grammar.Token{Key: "version>", Value: "1"},
}

// ObserveSchemas reads what the registry has of a subject.
func ObserveSchemas(c *core.Cluster, name string) (Observation, error) {
	registry, err := c.Registry()
	if err != nil {
		return nil, err
	}
	s := registry.Describe(name)
	return Observation{
		"versions": s.Versions, "deleted": s.Deleted, "version": cmp.Or(s.Latest.Version, -1),
		"id": cmp.Or(s.Latest.ID, -1), "type": cmp.Or(s.Format, "none"), "compatibility": s.Compatibility, "mode": s.Mode,
	}, nil
}
