package registry

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/batch"
)

// config is the settings of a scope, which is a subject or a context.
type config struct {
	Level     string `json:"compatibilityLevel,omitempty"`
	Normalize *bool  `json:"normalize,omitempty"`
	// Alias is the subject that requests for this one are about.
	Alias string `json:"alias,omitempty"`
	// Group names a property of the metadata. Only versions that agree in it must be compatible.
	Group            string    `json:"compatibilityGroup,omitempty"`
	DefaultMetadata  *metadata `json:"defaultMetadata,omitempty"`
	OverrideMetadata *metadata `json:"overrideMetadata,omitempty"`
	DefaultRuleSet   ruleSet   `json:"defaultRuleSet,omitzero"`
	OverrideRuleSet  ruleSet   `json:"overrideRuleSet,omitzero"`
}

func (c config) normalizes() bool { return c.Normalize != nil && *c.Normalize }

func (c config) addsContract() bool {
	return cmp.Or(c.DefaultMetadata, c.OverrideMetadata) != nil || c.DefaultRuleSet != nil || c.OverrideRuleSet != nil
}

// fields are those of a JSON object.
type fields map[string]json.RawMessage

// overlaid replaces some of a config's fields. A null clears one.
func (c config) overlaid(with fields) (merged config, err error) {
	all := c.fields()
	maps.Copy(all, with)
	err = json.Unmarshal(mustMarshal(all), &merged)
	return merged, err
}

func (c config) fields() (all fields) {
	_ = json.Unmarshal(mustMarshal(c), &all) // a struct is an object
	return all
}

// scopesOf lists where a config or a mode is looked for, in order.
func scopesOf(scope string) []string { return []string{scope, contextOf(scope), globalContext} }

// ownConfig returns the nearest that is stored. One without a level has the default, and not that of a wider scope.
func (s *state) ownConfig(scopes ...string) (c config, stored bool) {
	for _, scope := range scopes {
		if c, stored = s.configs[scope]; stored {
			break
		}
	}
	c.Level = cmp.Or(c.Level, defaultLevel)
	return c, stored
}

// configOf returns what holds for a scope. The default context's config fills the gaps in a subject's own.
func (s *state) configOf(scope string) config {
	c, _ := s.ownConfig(scopesOf(scope)...)
	if _, own := s.configs[scope]; own && !isContext(scope) {
		c, _ = s.configs[""].overlaid(c.fields()) // both are configs
	}
	return c
}

func (s *state) describeConfig(scope string, orInherited bool) (config, error) {
	if orInherited {
		return s.configOf(scope), nil
	}
	c, stored := s.ownConfig(scope)
	if !stored && scope != "" && scope != globalContext {
		return c, refuse(noOwnConfig, "The subject '%.300s' has no compatibility level of its own", scope)
	}
	return c, nil
}

// setConfig changes the fields that a request has, and answers with the request. That calls the level compatibility.
func (s *state) setConfig(scope string, request fields) (plan, error) {
	if err := cmp.Or(checkScope(scope), s.checkWritable(scope)); err != nil {
		return plan{}, err
	}
	request = maps.Clone(request)
	delete(request, "compatibilityLevel") // only answers have it, so it is neither taken nor confirmed
	update := maps.Clone(request)
	if request["compatibility"] != nil {
		update["compatibilityLevel"] = request["compatibility"]
	}
	c, err := s.configs[scope].overlaid(update)
	if err != nil {
		return plan{}, refuse(http.StatusBadRequest, "The config is malformed: %v", err)
	}
	if c.Level != "" || string(request["compatibility"]) == `""` {
		if c.Level, err = levelNamed(c.Level); err != nil {
			return plan{}, err
		}
	}
	note := fmt.Sprintf("sets the config of %s to %.200s", scopeName(scope), mustMarshal(c))
	return plan{request, []batch.Record{keyOf(configRecord, scope).with(c)}, note}, nil
}

// deleteConfig answers with the one that was there.
func (s *state) deleteConfig(scope string) (plan, error) {
	c, err := s.describeConfig(scope, false)
	if err != nil {
		return plan{}, noSubject(scope)
	}
	records := []batch.Record{keyOf(configRecord, scope).tombstone()}
	return plan{c, records, "deletes the config of " + scopeName(scope)}, s.checkWritable(scope)
}

func scopeName(scope string) string { return cmp.Or(scope, "the default context") }

// The modes.
const (
	readWrite = "READWRITE"
	readOnly  = "READONLY"
	// readOnlyOverride on a context wins over its subjects' own modes.
	readOnlyOverride = "READONLY_OVERRIDE"
	importing        = "IMPORT"
)

func (s *state) modeOf(scope string) string {
	mode := ""
	for _, wider := range scopesOf(scope) {
		if mode == "" || s.modes[wider] == readOnlyOverride {
			mode = s.modes[wider]
		}
	}
	return cmp.Or(mode, readWrite)
}

func (s *state) checkWritable(scope string) error {
	if mode := s.modeOf(scope); mode == readOnly || mode == readOnlyOverride {
		return refuse(notPermitted, "The registry is in read-only mode for %s", scopeName(scope))
	}
	return nil
}

func (s *state) describeMode(scope string, orInherited bool) (modeValue, error) {
	switch own := s.modes[scope]; {
	case orInherited:
		return modeValue{s.modeOf(scope)}, nil
	case own == "" && scope != "" && scope != globalContext:
		return modeValue{}, refuse(noOwnMode, "The subject '%.300s' has no mode of its own", scope)
	default:
		return modeValue{cmp.Or(own, readWrite)}, nil
	}
}

// setMode starts an import, unless it is forced, only where no subject is live, and erases the soft-deleted versions.
func (s *state) setMode(scope, mode string, force bool) (plan, error) {
	if mode = strings.ToUpper(mode); !slices.Contains([]string{readWrite, readOnly, readOnlyOverride, importing}, mode) {
		return plan{}, refuse(invalidMode, "Invalid mode %.100q; it is READWRITE, READONLY, READONLY_OVERRIDE or IMPORT",
			mode)
	}
	p := plan{answer: modeValue{mode}, note: fmt.Sprintf("sets the mode of %s to %s", scopeName(scope), mode)}
	if mode == importing && s.modeOf(scope) != importing && !force {
		for _, subject := range s.subjectsIn(scope) {
			for _, v := range s.subjects[subject] {
				if !v.Deleted {
					return plan{}, refuse(notPermitted, "An import cannot start while the subject %s exists, "+
						"unless force=true", subject)
				}
				if slices.ContainsFunc(s.referrers(subject, v.Number, alsoDeleted), func(referrer *version) bool {
					return !covers(scope, referrer.Subject)
				}) {
					return plan{}, refuse(referenceExists, "Version %d of %s has a reference to it", v.Number, subject)
				}
				p.records = append(p.records, v.key().tombstone())
			}
		}
	}
	p.records = append(p.records, keyOf(modeRecord, scope).with(p.answer))
	return p, checkScope(scope)
}

func covers(scope, subject string) bool { return slices.Contains(scopesOf(subject), scope) }

func (s *state) subjectsIn(scope string) []string {
	return slices.DeleteFunc(s.subjectNames(anyContext, alsoDeleted), func(name string) bool {
		return !covers(scope, name)
	})
}

// deleteMode answers with the one that was there. With recursive, a context's subjects lose theirs too.
func (s *state) deleteMode(scope string, recursive bool) (plan, error) {
	mode, err := s.describeMode(scope, false)
	if err != nil {
		return plan{}, noSubject(scope)
	}
	p := plan{answer: mode, note: "deletes the mode of " + scopeName(scope)}
	for _, other := range slices.Sorted(maps.Keys(s.modes)) {
		if other == scope || recursive && contextOf(other) == scope {
			p.records = append(p.records, keyOf(modeRecord, other).tombstone())
		}
	}
	return p, nil
}
