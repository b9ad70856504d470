package registry

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/schema"
)

const defaultLevel = "BACKWARD"

// level says which way a new schema must fit, and whether with all earlier versions or only the latest.
type level struct{ backward, forward, transitive bool }

var levels = map[string]level{
	"NONE":                {},
	"BACKWARD":            {backward: true},
	"BACKWARD_TRANSITIVE": {backward: true, transitive: true},
	"FORWARD":             {forward: true},
	"FORWARD_TRANSITIVE":  {forward: true, transitive: true},
	"FULL":                {backward: true, forward: true},
	"FULL_TRANSITIVE":     {backward: true, forward: true, transitive: true},
}

func levelNamed(name string) (string, error) {
	name = strings.ToUpper(name)
	if _, known := levels[name]; !known {
		return "", refuse(invalidLevel, "Invalid compatibility level %.100q; it is NONE, BACKWARD, FORWARD or FULL, "+
			"or one of the last three with _TRANSITIVE", name)
	}
	return name, nil
}

// incompatibilities says how a schema breaks with the newest of some versions that it does break with, by the subject's
// level.
func (s *state) incompatibilities(subject string, c *candidate, earlier []*version) (reasons []string, err error) {
	config := s.configOf(subject)
	l := levels[config.Level]
	for _, v := range slices.Backward(earlier) {
		if l == (level{}) || config.Group != "" && v.Metadata.property(config.Group) != c.Metadata.property(config.Group) {
			continue
		}
		old, err := s.schemaOf(v)
		if err != nil {
			return nil, err
		}
		add := func(needed bool, what string, reader, writer *schema.Schema) {
			if needed {
				for _, why := range schema.Incompatibilities(reader, writer) {
					reasons = append(reasons, fmt.Sprintf("%s (%s): %s", fmt.Sprintf(what, v.Number), config.Level, why))
				}
			}
		}
		add(l.backward, "the new schema cannot read what version %d wrote", c.parsed, old)
		add(l.forward, "version %d cannot read what the new schema writes", old, c.parsed)
		if len(reasons) > 0 || !l.transitive {
			break
		}
	}
	return reasons, nil
}

// verdict is the answer to a test of compatibility.
type verdict struct {
	Compatible bool     `json:"is_compatible"`
	Messages   []string `json:"messages,omitzero"`
}

// test stores nothing. With verbose it gives its reasons, and an invalid schema is one.
func (s *state) test(r registration, earlier []*version, verbose bool) (verdict, error) {
	c, err := s.prepare(r.subject, r.definition, r.normalize, onlyLive)
	if verbose && hasCode(err, invalidSchema) {
		return verdict{Messages: []string{err.Error()}}, nil
	} else if err != nil {
		return verdict{}, err
	}
	c.definition = s.withContract(r.subject, c.definition)
	reasons, err := s.incompatibilities(r.subject, c, earlier)
	if verbose {
		return verdict{len(reasons) == 0, append([]string{}, reasons...)}, err
	}
	return verdict{Compatible: len(reasons) == 0}, err
}
