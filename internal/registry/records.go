package registry

import (
	"cmp"
	"encoding/json"
	"sync/atomic"

	"github.com/ksim/ksim/internal/batch"
	"github.com/ksim/ksim/internal/schema"
)

// The kinds of records. Their keys and values are JSON, as Confluent's registry and Karapace write them.
const (
	schemaRecord        = "SCHEMA"
	configRecord        = "CONFIG"
	modeRecord          = "MODE"
	contextRecord       = "CONTEXT"
	deleteSubjectRecord = "DELETE_SUBJECT"
	noopRecord          = "NOOP"
)

// recordKey has a null subject for the config and the mode of the default context.
type recordKey struct {
	Kind    string  `json:"keytype"`
	Subject *string `json:"subject"`
	Version int32   `json:"version,omitempty"`
	Context string  `json:"context,omitempty"`
	Magic   int     `json:"magic"`
}

func keyOf(kind, scope string) recordKey {
	if scope == "" {
		return recordKey{Kind: kind}
	}
	return recordKey{Kind: kind, Subject: &scope}
}

func (v *version) key() recordKey {
	return recordKey{Kind: schemaRecord, Subject: &v.Subject, Version: v.Number, Magic: 1}
}

func contextKey(context string) recordKey {
	return recordKey{Kind: contextRecord, Context: contextName(context)}
}

func (k recordKey) tombstone() batch.Record { return batch.Record{Key: mustMarshal(k)} }

func (k recordKey) with(value any) batch.Record {
	return batch.Record{Key: mustMarshal(k), Value: mustMarshal(value)}
}

// subjectDeletion soft-deletes the versions up to one.
type subjectDeletion struct {
	Subject string `json:"subject"`
	Version int32  `json:"version"`
}

type modeValue struct {
	Mode string `json:"mode"`
}

// apply skips a record that it cannot read, as any client may write to the topic.
func (s *state) apply(r batch.Record) {
	var key recordKey
	if json.Unmarshal(r.Key, &key) != nil {
		return
	}
	scope := qualify("", *cmp.Or(key.Subject, new(string)))
	switch key.Kind {
	case schemaRecord:
		s.applySchema(scope, key.Version, r.Value)
	case deleteSubjectRecord:
		s.applyDeletion(scope, r.Value)
	case configRecord:
		var c config
		if r.Value == nil {
			delete(s.configs, scope)
		} else if json.Unmarshal(r.Value, &c) == nil {
			s.configs[scope] = c
		}
	case modeRecord:
		var m modeValue
		if r.Value == nil {
			delete(s.modes, scope)
		} else if json.Unmarshal(r.Value, &m) == nil && m.Mode != "" {
			s.modes[scope] = m.Mode
		}
	case contextRecord:
		if context := contextNamed(key.Context); r.Value == nil {
			delete(s.contexts, context)
		} else if context != "" {
			s.contexts[context] = true
		}
	}
}

func (s *state) applySchema(subject string, number int32, value []byte) {
	v := &version{parsed: new(atomic.Pointer[schema.Schema])}
	if value == nil {
		s.remove(subject, number)
	} else if json.Unmarshal(value, v) == nil && number > 0 && v.Text != "" && !isContext(subject) {
		v.Subject, v.Number, v.GUID, v.Format = subject, number, v.guid(), cmp.Or(v.Format, schema.Avro)
		s.put(v)
	}
}

func (s *state) applyDeletion(subject string, value []byte) {
	var upTo subjectDeletion
	if json.Unmarshal(value, &upTo) != nil {
		return
	}
	for _, v := range s.versions(subject, onlyLive) {
		if v.Number <= upTo.Version {
			s.put(v.softDeleted())
		}
	}
}

func (v *version) softDeleted() *version {
	deleted := *v
	deleted.Deleted = true
	return &deleted
}
