package server

import (
	"bytes"
	"reflect"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// field is how one part of a request lies on the wire. Tagged fields have none, as they state their size.
type field struct {
	kind fieldKind
	size int     // of a fixed field
	of   []field // an element of a list, or the content of an optional
}

type fieldKind uint8

const (
	fixed fieldKind = iota
	text
	blob
	list
	optional
	tags
)

// layouts holds a []field for each key and version that has been needed. None ever changes.
var layouts sync.Map

// layoutOf returns the fields of a request's body. kmsg does not publish them, so they are learnt from
// its encoder: a field is on the wire if changing it changes the bytes.
func layoutOf(key, version int16) []field {
	id := [2]int16{key, version}
	if known, ok := layouts.Load(id); ok {
		return known.([]field)
	}
	s := specimen{kmsg.RequestForKey(key)}
	s.SetVersion(version)
	fields := s.learn(reflect.ValueOf(s.Request).Elem())
	layouts.Store(id, fields)
	return fields
}

// specimen is a request whose parts are changed one at a time, and put back.
type specimen struct{ kmsg.Request }

func (s specimen) learn(v reflect.Value) []field {
	original := reflect.New(v.Type()).Elem()
	original.Set(v)
	defer v.Set(original)
	switch t := v.Type(); {
	case t.Kind() == reflect.Struct:
		return s.learnStruct(v)
	case t.Kind() == reflect.String || t == reflect.TypeFor[*string]():
		return s.learnSequence(v, text)
	case t == reflect.TypeFor[[]byte]():
		return s.learnSequence(v, blob)
	case t.Kind() == reflect.Slice:
		return s.learnSequence(v, list)
	case t.Kind() == reflect.Pointer:
		absent := s.AppendTo(nil)
		if v.Set(reflect.New(t.Elem())); bytes.Equal(absent, s.AppendTo(nil)) {
			return nil
		}
		return []field{{kind: optional, of: s.learn(v.Elem())}}
	}
	before := s.AppendTo(nil)
	alter(v)
	if after := s.AppendTo(nil); len(after) != len(before) || bytes.Equal(after, before) {
		return nil
	}
	return []field{{kind: fixed, size: int(v.Type().Size())}}
}

func (s specimen) learnStruct(v reflect.Value) (fields []field) {
	for f, value := range v.Fields() {
		switch {
		case f.Type == reflect.TypeFor[kmsg.Tags]():
			if s.growsByOneTag(value.Addr().Interface().(*kmsg.Tags)) {
				fields = append(fields, field{kind: tags})
			}
		case f.IsExported() && (f.Name != "Version" || v.Addr().Interface() != s.Request):
			fields = append(fields, s.learn(value)...)
		}
	}
	return fields
}

// growsByOneTag is false for a struct that is itself a tagged field, which then appears whole or not at all.
func (s specimen) growsByOneTag(t *kmsg.Tags) bool {
	const unusedKey, emptyTagSize = 100, 2
	before := len(s.AppendTo(nil))
	t.Set(unusedKey, nil)
	defer func() { *t = kmsg.Tags{} }()
	return len(s.AppendTo(nil)) == before+emptyTagSize
}

// learnSequence knows a tagged sequence by its first element, which costs more than its second.
func (s specimen) learnSequence(v reflect.Value, kind fieldKind) []field {
	unset := len(s.AppendTo(nil))
	resize(v, 2)
	two := len(s.AppendTo(nil))
	resize(v, 1)
	if one := len(s.AppendTo(nil)); one == two || one-unset > two-one {
		return nil
	}
	if kind == list {
		return []field{{kind: list, of: s.learn(v.Index(0))}}
	}
	return []field{{kind: kind}}
}

func resize(v reflect.Value, n int) {
	switch letters := "aa"[:n]; v.Kind() {
	case reflect.String:
		v.SetString(letters)
	case reflect.Pointer:
		v.Set(reflect.ValueOf(&letters))
	default:
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			if element, ok := v.Index(i).Addr().Interface().(interface{ Default() }); ok {
				element.Default()
			}
		}
	}
}

func alter(v reflect.Value) {
	switch {
	case v.CanInt():
		v.SetInt(v.Int() + 1)
	case v.CanUint():
		v.SetUint(v.Uint() + 1)
	case v.CanFloat():
		v.SetFloat(v.Float() + 1)
	case v.Kind() == reflect.Bool:
		v.SetBool(!v.Bool())
	default:
		alter(v.Index(0)) // of a UUID
	}
}
