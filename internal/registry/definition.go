package registry

import (
	"cmp"
	"crypto/md5"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/ksim/ksim/internal/schema"
	"github.com/ksim/ksim/internal/serde"
)

// definition is all that makes up a schema's identity.
type definition struct {
	Format     schema.Format     `json:"schemaType"`
	References []serde.Reference `json:"references,omitempty"`
	Metadata   *metadata         `json:"metadata,omitempty"`
	RuleSet    ruleSet           `json:"ruleSet,omitzero"`
	Text       string            `json:"schema"`
}

// guid is the MD5 of the definition, written as a UUID.
func (d *definition) guid() string {
	content := []byte(d.Text)
	for _, r := range d.References {
		content = binary.BigEndian.AppendUint32(append(content, r.Name+r.Subject...), uint32(r.Version))
	}
	if d.Metadata != nil || d.RuleSet != nil {
		content = append(content, mustMarshal([]any{d.Metadata, d.RuleSet})...)
	}
	return formatGUID(md5.Sum(content))
}

func formatGUID(b [16]byte) string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}

// mustMarshal is for values that came from JSON, and so go back into it.
func mustMarshal(value any) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}

// metadata and ruleSet are a schema's data contract. The registry keeps them, and clients act on them.
type metadata struct {
	Tags       map[string][]string `json:"tags,omitempty"`
	Properties map[string]string   `json:"properties,omitempty"`
	Sensitive  []string            `json:"sensitive,omitempty"`
}

// versionProperty, where a schema has it, follows the number of its version.
const versionProperty = "confluent:version"

func (m *metadata) property(name string) string {
	if m == nil {
		return ""
	}
	return m.Properties[name]
}

// mergeMetadata lets later layers win. It returns nil if all are nil.
func mergeMetadata(layers ...*metadata) (merged *metadata) {
	for _, layer := range layers {
		if layer == nil {
			continue
		}
		merged = cmp.Or(merged, &metadata{Tags: map[string][]string{}, Properties: map[string]string{}})
		maps.Copy(merged.Tags, layer.Tags)
		maps.Copy(merged.Properties, layer.Properties)
		merged.Sensitive = slices.Compact(slices.Sorted(slices.Values(append(merged.Sensitive, layer.Sensitive...))))
	}
	return merged
}

// withoutVersion leaves out versionProperty, and returns nil if nothing else is there.
func (m *metadata) withoutVersion() *metadata {
	rest := mergeMetadata(&metadata{}, m)
	if delete(rest.Properties, versionProperty); len(rest.Tags)+len(rest.Properties)+len(rest.Sensitive) == 0 {
		return nil
	}
	return rest
}

// ruleSet has lists of rules, such as domainRules, and a few settings.
type ruleSet map[string]any

// mergeRules lets a later layer's rule replace one of the same name. It returns nil if all are nil.
func mergeRules(layers ...ruleSet) (merged ruleSet) {
	for _, layer := range layers {
		if layer != nil && merged == nil {
			merged = ruleSet{}
		}
		for key, value := range layer {
			if rules, isList := value.([]any); isList {
				earlier, _ := merged[key].([]any)
				kept := slices.DeleteFunc(slices.Clone(earlier), func(old any) bool {
					return slices.ContainsFunc(rules, func(rule any) bool { return ruleName(rule) == ruleName(old) })
				})
				value = append(append([]any{}, kept...), rules...)
			}
			if value != nil {
				merged[key] = value
			}
		}
	}
	return merged
}

func ruleName(rule any) string {
	fields, _ := rule.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}
