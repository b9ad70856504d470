package core

import (
	"iter"
	"reflect"
	"slices"

	"github.com/ksim/ksim/internal/metadata"
)

// Requests and responses are trees of entries: groups hold topics, and topics hold partitions. kmsg
// names their fields alike in every API, so one walk by reflection serves them all.

// entry is a message, or an element of one of its lists.
type entry struct {
	reflect.Value
	list string
}

func rootOf(message any) entry { return entry{Value: reflect.ValueOf(message).Elem()} }

func (e entry) isRoot() bool { return e.list == "" }

// bareLists hold plain names or numbers. Each stands for the field that a struct would have.
var bareLists = map[string]string{
	"Groups": "Group", "CoordinatorKeys": "Key", "TopicNames": "Topic", "Partitions": "Partition", "TransactionalIDs": "TransactionalID",
}

// field returns the zero Value if the entry has no such field.
func (e entry) field(name string) reflect.Value {
	switch {
	case e.Kind() == reflect.Struct:
		return e.FieldByName(name)
	case bareLists[e.list] == name:
		return e.Value
	}
	return reflect.Value{}
}

func (e entry) text(name string) string {
	if v := reflect.Indirect(e.field(name)); v.Kind() == reflect.String {
		return v.String()
	}
	return ""
}

func (e entry) topicID() (id metadata.TopicID) {
	if v := e.field("TopicID"); v.IsValid() {
		id = v.Interface().([16]byte)
	}
	return id
}

// lists yields the fields that hold further entries, with their names.
func (e entry) lists() iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		if e.Kind() != reflect.Struct {
			return
		}
		for f, v := range e.Fields() {
			isList := v.Kind() == reflect.Slice && (f.Type.Elem().Kind() == reflect.Struct || bareLists[f.Name] != "")
			if isList && f.Name != "ForgottenTopics" && !yield(f.Name, v) {
				return
			}
		}
	}
}

func entriesOf(name string, list reflect.Value) []entry {
	var entries []entry
	for i := 0; list.Kind() == reflect.Slice && i < list.Len(); i++ {
		entries = append(entries, entry{list.Index(i), name})
	}
	return entries
}

func (e entry) children() (all []entry) {
	for name, list := range e.lists() {
		all = append(all, entriesOf(name, list)...)
	}
	return all
}

func (e entry) clone() entry {
	v := reflect.New(e.Type()).Elem()
	v.Set(e.Value)
	return entry{v, e.list}
}

// hasField reports whether a struct, or the elements of a list, have one of the fields at any depth.
func hasField(t reflect.Type, names ...string) bool {
	if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return false
	}
	for f := range t.Fields() {
		if slices.Contains(names, f.Name) || f.Type.Kind() == reflect.Slice && hasField(f.Type, names...) {
			return true
		}
	}
	return false
}
