package registry

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/schema"
)

// plan is an answer, and what must be stored before it is given.
type plan struct {
	answer  any
	records []batch.Record
	// note tells the trace of it.
	note string
}

// registration is a request to add a schema to a subject, or to find it there.
type registration struct {
	definition
	// ID is given only in an import.
	ID *int32 `json:"id"`
	// Number is 0 for any version, and latest to add one unless the schema is the latest.
	Number int32 `json:"version"`

	subject          string
	normalize, force bool
}

func (r *registration) imports() bool { return r.ID != nil && *r.ID >= 0 }

// register answers with a *version.
func (s *state) register(r registration) (plan, error) {
	if err := checkSubject(r.subject); err != nil {
		return plan{}, err
	}
	if previous := last(s.versions(r.subject, onlyLive)); previous != nil && strings.TrimSpace(r.Text) == "" {
		r.Format, r.Text, r.References = previous.Format, previous.Text, previous.References // only the contract is new
	}
	c, err := s.prepare(r.subject, r.definition, r.normalize, onlyLive)
	if err != nil {
		return plan{}, err
	}
	// A serializer registers its schema at each start, and needs neither a mode nor a topic that takes writes for that.
	if known := s.registered(&r, c); known != nil {
		return plan{answer: known}, nil
	}
	if err := s.checkMayRegister(&r); err != nil {
		return plan{}, err
	}
	v, err := s.newVersion(&r, c)
	if err != nil {
		return plan{}, err
	}
	if !r.imports() && !r.force {
		reasons, err := s.incompatibilities(r.subject, &candidate{v.definition, c.parsed}, s.versions(r.subject, onlyLive))
		if err != nil {
			return plan{}, err
		}
		if len(reasons) > 0 {
			return plan{}, refuse(incompatibleSchema, "The schema is incompatible with an earlier schema of the "+
				"subject %q: %s", r.subject, strings.Join(reasons, "; "))
		}
	}
	note := fmt.Sprintf("stores version %d of %s, with the id %d", v.Number, v.Subject, v.ID)
	return plan{v, s.recordsFor(v), note}, nil
}

// registered returns the live version that a request asks for again, or nil.
func (s *state) registered(r *registration, c *candidate) *version {
	live := s.versions(r.subject, onlyLive)
	return s.match(r.subject, c, slices.DeleteFunc(slices.Clone(live), func(v *version) bool {
		return r.imports() && v.ID != *r.ID || r.Number > 0 && (v.Number != r.Number || !r.imports()) ||
			r.Number == latest && v != last(live)
	}))
}

// match returns the newest of some versions that has a schema, with the contract that it came with or would be given.
func (s *state) match(subject string, c *candidate, among []*version) *version {
	spellings := []definition{s.withContract(subject, c.definition)}
	if !s.configOf(subject).addsContract() {
		spellings = slices.Insert(spellings, 0, c.definition)
	}
	for _, d := range spellings {
		for _, v := range slices.Backward(among) {
			if s.sameSchema(&d, v) && sameContract(&d, &v.definition) {
				return v
			}
		}
	}
	return nil
}

// sameSchema also knows a schema by its text with all references resolved, as Java's Avro classes send it.
func (s *state) sameSchema(d *definition, v *version) bool {
	if d.Format == schema.Avro && v.Format == schema.Avro && len(d.References) == 0 && len(v.References) > 0 {
		parsed, err := s.schemaOf(v)
		return err == nil && parsed.Resolved() == d.Text
	}
	return d.Format == v.Format && d.Text == v.Text && slices.Equal(d.References, v.References)
}

func sameContract(a, b *definition) bool {
	spell := func(d *definition) []byte {
		return mustMarshal([]any{d.Metadata.withoutVersion(), mergeRules(ruleSet{}, d.RuleSet)})
	}
	return bytes.Equal(spell(a), spell(b))
}

// withContract gives a schema the metadata and rules of the version before, unless it has its own, and those of the
// subject's config.
func (s *state) withContract(subject string, d definition) definition {
	if previous := last(s.versions(subject, onlyLive)); previous != nil {
		if d.Metadata = cmp.Or(d.Metadata, previous.Metadata); d.RuleSet == nil {
			d.RuleSet = previous.RuleSet
		}
	}
	c := s.configOf(subject)
	d.Metadata = mergeMetadata(c.DefaultMetadata, d.Metadata, c.OverrideMetadata)
	d.RuleSet = mergeRules(c.DefaultRuleSet, d.RuleSet, c.OverrideRuleSet)
	return d
}

func (s *state) checkMayRegister(r *registration) error {
	switch mode := s.modeOf(r.subject); {
	case r.imports() && mode == readWrite:
		return refuse(notPermitted, "The subject %s is not in import mode, so a schema cannot bring its id", r.subject)
	case !r.imports() && mode == importing:
		return refuse(notPermitted, "The subject %s is in import mode, so a schema must bring its id", r.subject)
	}
	return s.checkWritable(r.subject)
}

func (s *state) newVersion(r *registration, c *candidate) (_ *version, err error) {
	v := &version{Subject: r.subject, Number: 1, definition: c.definition}
	if previous := last(s.subjects[r.subject]); previous != nil {
		v.Number = previous.Number + 1
	}
	switch {
	case r.Number > 0 && r.imports():
		v.Number = r.Number
	case r.Number > 0 && r.Number != v.Number:
		return nil, refuse(invalidSchema, "Invalid schema: the next version is %d, not %d", v.Number, r.Number)
	case v.Number < 0:
		return nil, refuse(invalidVersion, "The subject %s has used up its versions", r.subject)
	}
	if !r.imports() {
		if v.definition = s.withContract(r.subject, v.definition); r.Number != 0 ||
			v.Metadata.property(versionProperty) != "" {
			v.Metadata = mergeMetadata(v.Metadata,
				&metadata{Properties: map[string]string{versionProperty: strconv.Itoa(int(v.Number))}})
		}
	}
	v.GUID = v.guid()
	v.ID, err = s.idFor(r, v)
	return v, err
}

// idFor gives equal schemas of one context the same id.
func (s *state) idFor(r *registration, v *version) (int32, error) {
	context := contextOf(v.Subject)
	isOther := func(stored *version) bool { return stored.GUID != v.GUID || stored.Format != v.Format }
	if r.imports() {
		if slices.ContainsFunc(s.holders[schemaID{context, *r.ID}], isOther) {
			return 0, refuse(notPermitted, "The id %d belongs to another schema", *r.ID)
		}
		if taken, _ := s.find(v.Subject, v.Number, onlyLive); taken != nil {
			return 0, refuse(notPermitted, "Version %d of %s has another schema or id", v.Number, v.Subject)
		}
		return *r.ID, nil
	}
	if id, known := s.ids[schemaGUID{context, v.GUID}]; known &&
		!slices.ContainsFunc(s.holders[schemaID{context, id}], isOther) {
		return id, nil
	}
	if s.highestID[context] == math.MaxInt32 {
		return 0, refuse(notPermitted, "The context %s has used up its ids", contextName(context))
	}
	return s.highestID[context] + 1, nil
}

// recordsFor has a new version replace a soft-deleted one of the same schema, unless something refers to that.
func (s *state) recordsFor(v *version) (records []batch.Record) {
	if context := contextOf(v.Subject); context != "" && !s.contexts[context] {
		records = append(records, contextKey(context).with(map[string]string{"context": contextName(context)}))
	}
	for _, old := range s.versions(v.Subject, onlyDeleted) {
		if old.ID == v.ID && old.Number < v.Number && s.referrers(old.Subject, old.Number, alsoDeleted) == nil {
			records = append(records, old.key().tombstone())
		}
	}
	return append(records, v.key().with(v))
}

// lookUp finds the version of a subject that has a schema.
func (s *state) lookUp(r registration, shown visibility) (*version, error) {
	return s.searchContexts(r.subject, func(subject string) (*version, error) {
		versions := s.versions(subject, shown)
		if len(versions) == 0 {
			return nil, noSubject(subject)
		}
		c, err := s.prepare(subject, r.definition, r.normalize, alsoDeleted)
		if err != nil {
			return nil, err
		}
		if v := s.match(subject, c, versions); v != nil {
			return v, nil
		}
		return nil, refuse(schemaNotFound, "Schema not found")
	})
}
