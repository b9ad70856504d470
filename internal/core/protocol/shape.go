// Package protocol reads and builds Kafka's messages by their shapes, with pure functions. With it, ACLs and injected
// faults can refuse any part of any request.
package protocol

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

// Fields names the fields that hold one kind of name, at any depth of a request and of its response. A list among
// them holds several such names, as plain values or in entries of their own.
type Fields []string

// Shape says where the messages of one API name groups, transactional ids, topics and partitions. ACLs and injected
// faults see only what it declares, and Check finds what it leaves out.
type Shape struct {
	Group, TransactionalID, Topic, TopicID, Partition Fields
	// Only, if set, says whether the group or topic of an entry really is one, where a type beside it decides that.
	Only func(request kmsg.Request, e Entry) bool
	// Other holds the fields that look as if they belonged above, and name nothing that the request asks about.
	Other Fields
}

// NoNames is the shape of an API whose requests name no group, transactional id, topic or partition.
var NoNames = &Shape{}

// Resources is the shape of an API whose entries have a resource's type and name.
var Resources = &Shape{
	Topic: Fields{"ResourceName"},
	Only: func(_ kmsg.Request, e Entry) bool {
		kind := e.Field("ResourceType") // settings and ACLs give topics the same number
		return kind.CanInt() && kind.Int() == int64(kmsg.ConfigResourceTypeTopic)
	},
}

func (s *Shape) declared() []Fields {
	return []Fields{s.Group, s.TransactionalID, s.Topic, s.TopicID, s.Partition}
}

// kindOf returns the declared fields among which a field is, or nil.
func (s *Shape) kindOf(field string) Fields {
	for _, fields := range s.declared() {
		if slices.Contains(fields, field) {
			return fields
		}
	}
	return nil
}

// Check says how the shape fails to describe an API's messages.
func (s *Shape) Check(key kmsg.Key) (err error) {
	request, response := reflect.TypeOf(key.Request()).Elem(), reflect.TypeOf(key.Response()).Elem()
	for _, name := range slices.Concat(append(s.declared(), s.Other)...) {
		if !hasField(request, name) && !hasField(response, name) {
			err = errors.Join(err, fmt.Errorf("its shape declares the field %s, which its messages lack", name))
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(s.undeclared(request)))) {
		err = errors.Join(err, fmt.Errorf("its shape does not say what the request's field %s names", name))
	}
	if !s.Root(s.Refusal(sample(key), &code.Error{Code: code.UnknownServerError})).hasError() {
		err = errors.Join(err, errors.New("a refusal of it would carry no error; askedIn may lack one of its lists"))
	}
	return err
}

// sample returns a request with one element in each list.
func sample(key kmsg.Key) kmsg.Request {
	var fill func(reflect.Value)
	fill = func(v reflect.Value) {
		switch {
		case v.Kind() == reflect.Slice && v.CanSet():
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			fill(v.Index(0))
		case v.Kind() == reflect.Struct:
			for _, field := range v.Fields() {
				fill(field)
			}
		}
	}
	request := key.Request()
	fill(reflect.ValueOf(request).Elem())
	return request
}

// undeclared lists the fields whose names and types suggest a subject, and which the shape does not mention.
func (s *Shape) undeclared(t reflect.Type) (names []string) {
	for f := range t.Fields() {
		held := f.Type
		for held.Kind() == reflect.Pointer || held.Kind() == reflect.Slice {
			held = held.Elem()
		}
		has := func(word string) bool { return strings.Contains(f.Name, word) }
		isName := (held.Kind() == reflect.String || held.Kind() == reflect.Array) &&
			slices.ContainsFunc([]string{"Group", "Transaction", "Topic", "ResourceName", "CoordinatorKey"}, has)
		switch {
		case slices.Contains(s.Other, f.Name):
		case held.Kind() == reflect.Struct:
			names = append(names, s.undeclared(held)...)
		case s.kindOf(f.Name) == nil && (isName || f.Name == "Partition" || f.Name == "Partitions"):
			names = append(names, f.Name)
		}
	}
	return names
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
