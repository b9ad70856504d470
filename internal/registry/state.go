// Package registry is a schema registry with Confluent's API, whose state is the records of a topic of the cluster.
//
// A state is immutable. A request is planned on one, outside the cluster's lock, as an answer and the records that
// make it true. The store appends those only if the state is still the newest.
package registry

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/ksim/ksim/internal/schema"
)

// latest stands for a subject's highest version.
const latest = -1

// version is one of a subject's, as the topic and the API spell it.
type version struct {
	Subject string `json:"subject,omitempty"`
	Number  int32  `json:"version,omitempty"`
	ID      int32  `json:"id"`
	GUID    string `json:"guid,omitempty"`
	definition
	Deleted bool `json:"deleted,omitempty"`

	// parsed is filled when it is first needed.
	parsed *atomic.Pointer[schema.Schema]
}

// schemaID and schemaGUID name a schema in a context.
type (
	schemaID struct {
		context string
		id      int32
	}
	schemaGUID struct{ context, guid string }
)

// state is what the topic's records come to. Its slices are shared with earlier states, and never written to.
type state struct {
	// subjects has versions in ascending order, the soft-deleted ones too.
	subjects map[string][]*version
	// holders are the versions that have a schema, in the order in which they were stored.
	holders map[schemaID][]*version
	ids     map[schemaGUID]int32
	// highestID is by context, and does not fall when a schema is deleted.
	highestID map[string]int32
	// contexts leaves out the default one.
	contexts map[string]bool
	// configs and modes are by scope, which is a subject or a context.
	configs map[string]config
	modes   map[string]string
}

func newState() *state {
	return &state{
		subjects: map[string][]*version{}, holders: map[schemaID][]*version{}, ids: map[schemaGUID]int32{},
		highestID: map[string]int32{}, contexts: map[string]bool{}, configs: map[string]config{},
		modes: map[string]string{},
	}
}

func (s *state) clone() *state {
	return &state{
		subjects: maps.Clone(s.subjects), holders: maps.Clone(s.holders), ids: maps.Clone(s.ids),
		highestID: maps.Clone(s.highestID), contexts: maps.Clone(s.contexts), configs: maps.Clone(s.configs),
		modes: maps.Clone(s.modes),
	}
}

// put and remove are for a clone that is not yet published.
func (s *state) put(v *version) {
	s.remove(v.Subject, v.Number)
	context, others := contextOf(v.Subject), s.subjects[v.Subject]
	at, _ := slices.BinarySearchFunc(others, v.Number, compareNumber)
	s.subjects[v.Subject] = slices.Concat(others[:at], []*version{v}, others[at:])
	id := schemaID{context, v.ID}
	s.holders[id], s.ids[schemaGUID{context, v.GUID}] = append(slices.Clip(s.holders[id]), v), v.ID
	if s.highestID[context] = max(s.highestID[context], v.ID); context != "" {
		s.contexts[context] = true
	}
}

func (s *state) remove(subject string, number int32) {
	at, found := slices.BinarySearchFunc(s.subjects[subject], number, compareNumber)
	if !found {
		return
	}
	v, context := s.subjects[subject][at], contextOf(subject)
	dropFrom(s.subjects, subject, v)
	dropFrom(s.holders, schemaID{context, v.ID}, v)
	if guid := (schemaGUID{context, v.GUID}); s.holders[schemaID{context, s.ids[guid]}] == nil {
		delete(s.ids, guid)
	}
}

func dropFrom[K comparable](index map[K][]*version, key K, v *version) {
	index[key] = slices.DeleteFunc(slices.Clone(index[key]), func(other *version) bool { return other == v })
	if len(index[key]) == 0 {
		delete(index, key)
	}
}

func compareNumber(v *version, number int32) int { return cmp.Compare(v.Number, number) }

// visibility says which versions a request is about.
type visibility struct{ live, deleted bool }

var (
	onlyLive    = visibility{live: true}
	onlyDeleted = visibility{deleted: true}
	alsoDeleted = visibility{live: true, deleted: true}
)

func (shown visibility) among(all []*version) []*version {
	hidden := func(v *version) bool { return v.Deleted && !shown.deleted || !v.Deleted && !shown.live }
	if !slices.ContainsFunc(all, hidden) {
		return all
	}
	return slices.DeleteFunc(slices.Clone(all), hidden)
}

func (s *state) versions(subject string, shown visibility) []*version {
	return shown.among(s.subjects[subject])
}

// find takes latest for the highest version that is live or, if none is, for the highest that is shown.
func (s *state) find(subject string, number int32, shown visibility) (*version, error) {
	versions := s.versions(subject, shown)
	if len(versions) == 0 {
		return nil, noSubject(subject)
	}
	if number == latest {
		return cmp.Or(last(onlyLive.among(versions)), last(versions)), nil
	}
	if at, found := slices.BinarySearchFunc(versions, number, compareNumber); found {
		return versions[at], nil
	}
	return nil, refuse(versionNotFound, "Version %d not found.", number)
}

func last(versions []*version) *version {
	if len(versions) == 0 {
		return nil
	}
	return versions[len(versions)-1]
}

// subjectNames returns, in order, those with a prefix that have a version to show.
func (s *state) subjectNames(prefix string, shown visibility) (names []string) {
	for name := range s.subjects {
		if hasPrefix(name, prefix) && len(s.versions(name, shown)) > 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// allContexts starts with the default one.
func (s *state) allContexts() []string {
	return append([]string{""}, slices.Sorted(maps.Keys(s.contexts))...)
}

// searchContexts asks about a subject and then, if it names no context, about its namesakes in the others.
func (s *state) searchContexts(subject string, ask func(subject string) (*version, error)) (*version, error) {
	v, err := ask(subject)
	if err == nil || contextOf(subject) != "" {
		return v, err
	}
	for _, context := range s.allContexts()[1:] {
		if v, elsewhere := ask(context + subject); elsewhere == nil {
			return v, nil
		}
	}
	return nil, err
}

// withID prefers the version that a subject has, in whichever context. Otherwise any of the subject's context serves.
func (s *state) withID(id int32, subject string) (*version, error) {
	if !isContext(subject) {
		own, _ := s.searchContexts(subject, func(subject string) (*version, error) {
			for _, v := range slices.Backward(s.holders[schemaID{contextOf(subject), id}]) {
				if v.Subject == subject {
					return v, nil
				}
			}
			return nil, noSubject(subject)
		})
		if own != nil {
			return own, nil
		}
	}
	if holders := s.holders[schemaID{contextOf(subject), id}]; holders != nil {
		return holders[0], nil
	}
	return nil, refuse(schemaNotFound, "Schema %d not found", id)
}

// withGUID returns a version from each context that has the schema.
func (s *state) withGUID(guid string) (found []*version, err error) {
	for _, context := range s.allContexts() {
		if id, known := s.ids[schemaGUID{context, guid}]; known && s.holders[schemaID{context, id}] != nil {
			found = append(found, s.holders[schemaID{context, id}][0])
		}
	}
	if found == nil {
		return nil, refuse(schemaNotFound, "Schema %.100s not found", guid)
	}
	return found, nil
}

// referrers returns the versions that refer to one of a subject's, in no order.
func (s *state) referrers(subject string, number int32, shown visibility) (found []*version) {
	for name, versions := range s.subjects {
		for _, v := range shown.among(versions) {
			for _, r := range v.References {
				if r.Version == number && qualify(contextOf(name), r.Subject) == subject {
					found = append(found, v)
				}
			}
		}
	}
	return found
}

func numbersOf(versions []*version) []int32 {
	numbers := make([]int32, len(versions))
	for i, v := range versions {
		numbers[i] = v.Number
	}
	return numbers
}
