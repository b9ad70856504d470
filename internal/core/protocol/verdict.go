package protocol

import (
	"reflect"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
)

// Verdict returns the error for an entry of a request or of its response, or nil if it is to be served. The entries
// below it share the error. Injected faults and ACLs both refuse by verdicts.
type Verdict func(Entry, Subject) *code.Error

// BarePartition stands for a partition of which only the subject is at hand.
var BarePartition = Entry{list: "Partitions", shape: NoNames}

// Refuses judges a partition.
func (v Verdict) Refuses(s Subject) bool { return v(BarePartition, s) != nil }

// Serves is the opposite of Refuses.
func (v Verdict) Serves(s Subject) bool { return !v.Refuses(s) }

// Refusal builds the response that has an error wherever there is room for one.
func (s *Shape) Refusal(request kmsg.Request, err *code.Error) kmsg.Response {
	var walk func(Entry)
	walk = func(e Entry) {
		e.Fail(err)
		for _, child := range e.Children() {
			walk(child)
		}
	}
	response := s.Mirror(request)
	walk(s.Root(response))
	return response
}

// EachRefused visits the refused entries of the request or of a response to it, from the top down.
func (r Reader) EachRefused(message any, v Verdict, visit func(Entry, *code.Error)) {
	var walk func(Entry, Subject, *code.Error)
	walk = func(e Entry, s Subject, err *code.Error) {
		if err == nil {
			err = v(e, s)
		}
		if err != nil {
			visit(e, err)
		}
		for _, child := range e.Children() {
			walk(child, r.subjectOf(child, s), err)
		}
	}
	_, whole := r.Root()
	walk(r.Shape.Root(message), whole, nil)
}

// Stamp puts the errors into a response, and reports whether it had room for any.
func (r Reader) Stamp(response kmsg.Response, v Verdict) (found bool) {
	r.EachRefused(response, v, func(e Entry, err *code.Error) { found = e.Fail(err) || found })
	return found
}

// Without returns a copy of the request that lacks what is refused, and whether anything is left.
func (r Reader) Without(v Verdict) (rest kmsg.Request, left bool) {
	root, whole := r.Root()
	root, left = r.without(v, root, whole)
	return root.Addr().Interface().(kmsg.Request), left
}

func (r Reader) without(v Verdict, e Entry, s Subject) (rest Entry, left bool) {
	rest, left = e.clone(), len(e.Children()) == 0
	for name, list := range rest.lists() {
		kept := reflect.MakeSlice(list.Type(), 0, list.Len())
		for _, child := range rest.entriesOf(name) {
			if part, stays := r.without(v, child, r.subjectOf(child, s)); stays {
				kept, left = reflect.Append(kept, part.Value), true
			}
		}
		if !list.IsNil() { // null often means all
			list.Set(kept)
		}
	}
	return rest, left && v(e, s) == nil
}

// WithRefused adds the refused entries to the response that Without's request got.
func (r Reader) WithRefused(served kmsg.Response, v Verdict) kmsg.Response {
	refusals := r.Shape.Mirror(r.Request)
	r.Stamp(refusals, v)
	return overlay(r.Shape.Root(refusals), r.Shape.Root(served)).Addr().Interface().(kmsg.Response)
}
