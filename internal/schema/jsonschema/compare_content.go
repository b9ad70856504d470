package jsonschema

import (
	"slices"

	"github.com/ksim/ksim/internal/schema/source"
)

// rest is what an object allows under a name that it does not list, or an array after the items that it lists.
type rest struct {
	open   bool  // anything
	schema *node // or what fits this, or else nothing
}

func restOf(additional, unevaluated *node) rest {
	for _, n := range []*node{additional, unevaluated} {
		switch {
		case n == nil || n.is("true") || n == unevaluated && n.shape.kind == "":
		case n.is("false"):
			return rest{}
		default:
			return rest{schema: n}
		}
	}
	return rest{open: true}
}

func (c *comparison) restFor(n *node, name string) rest {
	for _, p := range n.patterned {
		if !c.Spend(1) {
			break
		}
		if matches, _ := c.match(p.pattern, name); matches {
			return rest{schema: p.schema}
		}
	}
	others := restOf(n.moreProperties, n.unevaluatedProperties)
	others.open = others.open && n.patterned == nil
	return others
}

// compareAdded is for a property or an item that only the reader lists.
func (c *comparison) compareAdded(reader *node, writer rest, closing string) problems {
	switch {
	case writer.open && reader.shape.kind != "":
		return because("the reader constrains it, and the writer allows any value there, since it lacks %q: false", closing)
	case writer.schema != nil:
		return c.compareNodes(reader, writer.schema)
	}
	return nil
}

// compareRemoved is for one that only the writer lists.
func (c *comparison) compareRemoved(reader rest, writer *node) problems {
	switch {
	case reader.schema != nil:
		return c.compareNodes(reader.schema, writer)
	case !reader.open && !writer.is("false"):
		return because("the writer has it, and the reader does not allow it")
	}
	return nil
}

// compareKeyword is for additionalProperties and its like. Absent and true are the same.
func (c *comparison) compareKeyword(found *problems, keyword, step string, reader, writer *node) {
	switch {
	case reader == nil || reader.is("true") || writer.is("false"):
	case reader.is("false"):
		found.addf("the reader has %q: false, and the writer does not", keyword)
	case writer == nil || writer.is("true"):
		found.addf("the reader constrains %q, and the writer does not", keyword)
	default:
		found.add(step, c.compareNodes(reader, writer))
	}
}

func (c *comparison) compareArrays(found *problems, reader, writer *node) {
	if !c.Spend(len(reader.prefix) + len(writer.prefix)) {
		return
	}
	if reader.unique && !writer.unique {
		found.addf("the reader needs unique items, and the writer does not")
	}
	if reader.items != nil && writer.items == nil {
		found.addf(`the reader constrains "items", and the writer does not`)
	} else if reader.items != nil {
		found.add("[]", c.compareNodes(reader.items, writer.items))
	}
	readers, writers := restOf(reader.moreItems, reader.unevaluatedItems),
		restOf(writer.moreItems, writer.unevaluatedItems)
	for i := range max(len(reader.prefix), len(writer.prefix)) {
		switch {
		case i >= len(writer.prefix):
			found.add(itemStep(i), c.compareAdded(reader.prefix[i], writers, "additionalItems"))
		case i >= len(reader.prefix):
			found.add(itemStep(i), c.compareRemoved(readers, writer.prefix[i]))
		default:
			found.add(itemStep(i), c.compareNodes(reader.prefix[i], writer.prefix[i]))
		}
	}
	c.compareKeyword(found, "additionalItems", "[]", reader.moreItems, writer.moreItems)
	c.compareKeyword(found, "unevaluatedItems", "[]", reader.unevaluatedItems, writer.unevaluatedItems)
}

func (c *comparison) compareObjects(found *problems, reader, writer *node) {
	if !c.Spend(len(reader.properties.keys) + len(writer.properties.keys)) {
		return
	}
	for _, name := range reader.properties.keys {
		read, written := reader.properties.get[name], writer.properties.get[name]
		mustBeThere := reader.required.get[name] && !read.hasDefault
		if written != nil {
			found.add(name, c.compareNodes(read, written))
			mustBeThere = mustBeThere && !writer.required.get[name]
		} else {
			others := c.restFor(writer, name)
			found.add(name, c.compareAdded(read, others, "additionalProperties"))
			mustBeThere = mustBeThere && (!others.open || read.shape.kind != "")
		}
		if mustBeThere {
			found.add(name, because("the reader requires it without a default, and the writer does not"))
		}
	}
	for _, name := range writer.properties.keys {
		if reader.properties.get[name] == nil {
			found.add(name, c.compareRemoved(c.restFor(reader, name), writer.properties.get[name]))
		}
	}
	c.compareDependencies(found, reader, writer)
	c.compareKeyword(found, "additionalProperties", "*", reader.moreProperties, writer.moreProperties)
	c.compareKeyword(found, "unevaluatedProperties", "*", reader.unevaluatedProperties, writer.unevaluatedProperties)
}

func (c *comparison) compareDependencies(found *problems, reader, writer *node) {
	for _, name := range reader.dependentRequired.keys {
		own, theirs := reader.dependentRequired.get[name], writer.dependentRequired.get[name]
		if !c.Spend(1 + len(own)*(1+len(theirs)/16)) {
			return
		}
		for _, needed := range own {
			if !slices.Contains(theirs, needed) {
				found.add(name, because("with it, the reader requires %s, and the writer does not", source.Brief(needed)))
			}
		}
	}
	for _, name := range reader.dependentSchemas.keys {
		if !c.Spend(1) {
			return
		}
		if written := writer.dependentSchemas.get[name]; written == nil {
			found.add(name, because("with it, the reader has further constraints, and the writer does not"))
		} else {
			found.add("", c.compareNodes(reader.dependentSchemas.get[name], written))
		}
	}
}
