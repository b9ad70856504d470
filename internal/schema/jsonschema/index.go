package jsonschema

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/ksim/ksim/internal/schema/source"
)

type draft int

const (
	draft4 draft = iota
	draft6
	draft7 // and whatever is unknown
	draft2019
	draft2020
)

// draftOf takes $schema as a name, never as a place.
func draftOf(root *source.Value) draft {
	if name := root.Get("$schema"); name != nil {
		switch _, path, _ := strings.Cut(name.Text, "json-schema.org/"); {
		case strings.HasPrefix(path, "draft-04/"), strings.TrimSuffix(path, "#") == "schema":
			return draft4
		case strings.HasPrefix(path, "draft-06/"):
			return draft6
		case strings.HasPrefix(path, "draft/2019-09/"):
			return draft2019
		case strings.HasPrefix(path, "draft/2020-12/"):
			return draft2020
		}
	}
	return draft7
}

type document struct {
	name  string // of the reference, or empty for the schema itself
	text  string // of the schema itself
	draft draft
}

func (d *document) errorf(at *source.Value, format string, args ...any) error {
	if d.text == "" {
		return source.Errorf("in the reference %q: %s", source.Brief(d.name), fmt.Sprintf(format, args...))
	}
	return source.ErrorAt(d.text, at.Offset, format, args...)
}

// scope is what a value inherits from those around it.
type scope struct {
	*document
	base     *url.URL
	resource *source.Value // what # means
}

type anchor struct {
	resource *source.Value
	name     string
}

// index finds what a $ref names. URLs are only keys of its maps.
type index struct {
	scopes  map[*source.Value]*scope
	byURL   map[string]*source.Value
	byName  map[string]*source.Value
	anchors map[anchor]*source.Value
	members map[*source.Value]map[string]*source.Value
	room    source.Budget // of maxSchemas
}

// maxSchemas bounds the values that a $ref could take for a schema. Three bytes of text make a node of a kilobyte.
const maxSchemas = 50_000

func newIndex(s *Schema, text string) (*index, error) {
	x := &index{
		map[*source.Value]*scope{}, map[string]*source.Value{}, map[string]*source.Value{},
		map[anchor]*source.Value{}, map[*source.Value]map[string]*source.Value{}, maxSchemas,
	}
	if err := x.addDocument(s.tree, &document{text: text}); err != nil {
		return nil, err
	}
	// Of two references with one name, the nearer counts.
	for queue := s.references[:len(s.references):len(s.references)]; len(queue) > 0; queue = queue[1:] {
		r := queue[0]
		if name := strings.TrimPrefix(r.URL, "./"); x.byName[name] == nil {
			x.byName[name], queue = r.Schema.tree, append(queue, r.Schema.references...)
			if err := x.addDocument(r.Schema.tree, &document{name: name}); err != nil {
				return nil, err
			}
		}
	}
	return x, nil
}

func (x *index) addDocument(root *source.Value, d *document) error {
	d.draft = draftOf(root)
	base := &url.URL{Scheme: "schema", Path: "/"}
	if named, err := base.Parse(d.name); err == nil && len(d.name) <= source.MaxName {
		base = named
	}
	x.addURL(base, root)
	return x.add(root, &scope{d, base, root}, isSchema)
}

func (x *index) addURL(at *url.URL, v *source.Value) {
	if key := withoutFragment(at); x.byURL[key] == nil {
		x.byURL[key] = v
	}
}

func withoutFragment(u *url.URL) string {
	text, _, _ := strings.Cut(u.String(), "#")
	return text
}

// role says whether an object's keys are keywords.
type role int

const (
	isSchema role = iota
	isTable       // of schemas by name
	isData
)

func (r role) of(key string) role {
	if r == isTable {
		return isSchema
	}
	switch key {
	case "enum", "const", "default", "examples":
		return isData
	case "properties", "patternProperties", "definitions", "$defs", "dependencies", "dependentSchemas":
		return max(r, isTable)
	}
	return r
}

func (x *index) add(v *source.Value, in *scope, r role) (err error) {
	if (v.Is(source.Object) || v.Is(source.Bool)) && !x.room.Spend(1) {
		return source.Errorf("the schema and its references have more than the limit of %d objects and booleans",
			maxSchemas)
	}
	if r == isSchema && v.Is(source.Object) {
		if in, err = x.identify(v, in); err != nil {
			return err
		}
	}
	x.scopes[v] = in
	for _, item := range v.Items {
		if err := x.add(item, in, r); err != nil {
			return err
		}
	}
	for _, m := range v.Members {
		if err := x.add(m.Value, in, r.of(m.Key)); err != nil {
			return err
		}
	}
	return nil
}

// identify notes a schema's id and anchors, and returns the scope inside it.
func (x *index) identify(v *source.Value, in *scope) (*scope, error) {
	id := v.Get("$id")
	if in.draft == draft4 {
		id = v.Get("id")
	}
	hidden := in.draft < draft2019 && v.Get("$ref") != nil && v != in.resource
	if id.Is(source.String) && !hidden {
		if named, err := in.base.Parse(id.Text); err == nil {
			if len(named.String()) > source.MaxName {
				return nil, in.errorf(id, "an id is longer than the limit of %d bytes", source.MaxName)
			}
			if !strings.HasPrefix(id.Text, "#") && id.Text != "" {
				in = &scope{in.document, named, v}
				x.addURL(named, v)
			}
			x.anchors[anchor{in.resource, named.Fragment}] = v
		}
	}
	for _, key := range []string{"$anchor", "$dynamicAnchor"} {
		if name := v.Get(key); name.Is(source.String) {
			x.anchors[anchor{in.resource, name.Text}] = v
		}
	}
	return in, nil
}

// resolve returns nil for a draft's own meta-schema, which is not at hand.
func (x *index) resolve(ref *source.Value) (*source.Value, error) {
	in := x.scopes[ref]
	location, fragment, _ := strings.Cut(ref.Text, "#")
	target := in.resource
	if location != "" {
		target = nil
		at, err := in.base.Parse(location)
		if err == nil {
			target = x.byURL[withoutFragment(at)]
		}
		if target == nil {
			target = x.byName[strings.TrimPrefix(location, "./")]
		}
		if target == nil && err == nil && at.Host == "json-schema.org" && strings.HasSuffix(at.Path, "/schema") {
			return nil, nil
		}
		if target == nil {
			return nil, in.errorf(ref, "$ref %s: no reference has this name", ref.Brief())
		}
	}
	if plain, err := url.PathUnescape(fragment); err == nil {
		fragment = plain
	}
	if pointer, isPointer := strings.CutPrefix(fragment, "/"); isPointer {
		document := target
		target = x.follow(document, pointer)
		if name, inDefs := strings.CutPrefix(pointer, "$defs/"); target == nil && inDefs { // as Confluent allows
			target = x.follow(document, "definitions/"+name)
		}
	} else if fragment != "" {
		target = x.anchors[anchor{target, fragment}]
	}
	if target == nil {
		return nil, in.errorf(ref, "$ref %s: nothing is there", ref.Brief())
	}
	return target, nil
}

func (x *index) follow(v *source.Value, pointer string) *source.Value {
	for step := range strings.SplitSeq(pointer, "/") {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(v.Items) {
			v = v.Items[i]
			continue
		}
		if x.members[v] == nil {
			x.members[v] = byKey(v)
		}
		if v = x.members[v][strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")]; v == nil {
			return nil
		}
	}
	return v
}

func byKey(object *source.Value) map[string]*source.Value {
	values := make(map[string]*source.Value, len(object.Members))
	for _, m := range object.Members {
		values[m.Key] = m.Value
	}
	return values
}
