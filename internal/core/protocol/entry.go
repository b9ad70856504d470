package protocol

import (
	"iter"
	"reflect"
	"slices"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

// Entry is a message, or an element of one of its lists. Messages are trees of entries: groups hold topics, and topics
// hold partitions.
type Entry struct {
	reflect.Value
	list  string
	shape *Shape
}

// Root returns the entry of a whole message.
func (s *Shape) Root(message any) Entry {
	return Entry{Value: reflect.ValueOf(message).Elem(), shape: s}
}

// IsRoot reports whether the entry is a whole message.
func (e Entry) IsRoot() bool { return e.list == "" }

// IsPartition reports whether the entry is an element of a list of partitions.
func (e Entry) IsPartition() bool { return e.list == BarePartition.list }

// Field returns the zero Value if the entry has no such field. A plain name in a list stands for each field of
// its kind.
func (e Entry) Field(name string) reflect.Value {
	switch {
	case e.Kind() == reflect.Struct:
		return e.FieldByName(name)
	case e.IsValid() && name != e.list && slices.Contains(e.shape.kindOf(e.list), name):
		return e.Value
	}
	return reflect.Value{}
}

// Text returns a field that is a string, or else "".
func (e Entry) Text(name string) string {
	if v := reflect.Indirect(e.Field(name)); v.Kind() == reflect.String {
		return v.String()
	}
	return ""
}

// named returns the entry's own name of a kind. It is invalid if there is none, or if the entry lists several.
func (e Entry) named(fields Fields) (own reflect.Value) {
	if e.Kind() != reflect.Struct && slices.Contains(fields, e.list) {
		return e.Value // a plain name in a list
	}
	for _, name := range fields {
		switch v := e.Field(name); {
		case v.Kind() == reflect.Slice && v.Len() > 0:
			return reflect.Value{}
		case v.IsValid() && v.Kind() != reflect.Slice:
			own = v
		}
	}
	return own
}

// Name returns the entry's own name of a kind, which may be empty, and whether it has one.
func (e Entry) Name(fields Fields) (name string, named bool) {
	own := e.named(fields)
	if v := reflect.Indirect(own); v.Kind() == reflect.String {
		name = v.String()
	}
	return name, own.IsValid()
}

// TopicID returns the id by which the entry names a topic, or zero.
func (e Entry) TopicID() (id metadata.TopicID) {
	if v := e.named(e.shape.TopicID); v.IsValid() {
		id = v.Interface().([16]byte)
	}
	return id
}

// Set stores a value in a field, if the entry has it.
func (e Entry) Set(name string, value any) { assign(e.Field(name), reflect.ValueOf(value)) }

// Clear zeroes those of the fields that the entry has.
func (e Entry) Clear(names ...string) {
	for _, name := range names {
		if field := e.Field(name); field.IsValid() {
			field.SetZero()
		}
	}
}

// Code returns the entry's own error code, or none.
func (e Entry) Code() int16 {
	if own := e.Field("ErrorCode"); own.IsValid() {
		return int16(own.Int())
	}
	return code.None
}

// DropResults empties the lists of an entry that has room for an error of its own.
func (e Entry) DropResults() {
	if !e.Field("ErrorCode").IsValid() {
		return
	}
	for _, list := range e.lists() {
		list.SetLen(0)
	}
}

// lists yields the fields that hold further entries, with their names.
func (e Entry) lists() iter.Seq2[string, reflect.Value] {
	return func(yield func(string, reflect.Value) bool) {
		if e.Kind() != reflect.Struct {
			return
		}
		for i := range e.NumField() {
			v := e.Value.Field(i)
			if v.Kind() != reflect.Slice { // asked first, since a field's name is dear
				continue
			}
			f := e.Type().Field(i)
			isList := f.Type.Elem().Kind() == reflect.Struct || e.shape.kindOf(f.Name) != nil
			if isList && !slices.Contains(e.shape.Other, f.Name) && !yield(f.Name, v) {
				return
			}
		}
	}
}

// entriesOf returns the elements of one of the entry's lists.
func (e Entry) entriesOf(name string) []Entry {
	var entries []Entry
	for i, list := 0, e.Field(name); list.Kind() == reflect.Slice && i < list.Len(); i++ {
		entries = append(entries, Entry{list.Index(i), name, e.shape})
	}
	return entries
}

// Children returns the elements of all its lists.
func (e Entry) Children() (all []Entry) {
	for name := range e.lists() {
		all = append(all, e.entriesOf(name)...)
	}
	return all
}

func (e Entry) clone() Entry {
	v := reflect.New(e.Type()).Elem()
	v.Set(e.Value)
	return Entry{v, e.list, e.shape}
}
