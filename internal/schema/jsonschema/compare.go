package jsonschema

import (
	"fmt"

	"github.com/ksim/ksim/internal/schema/source"
)

// Incompatibilities says why the reader could refuse what the writer allows, by the rules in docs/schemas.md.
func Incompatibilities(reader, writer *Schema) []string {
	c := comparison{work: newWork(), failed: map[pair]problems{}}
	var found problems
	for again := true; again && found == nil && !c.Spent(); again = c.misled {
		c.trusted, c.misled = map[pair]bool{}, false
		found = c.compare(&reader.root.shape, &writer.root.shape)
	}
	if c.Spent() {
		return source.TooComplex()
	}
	var messages []string
	for _, p := range found {
		if p.path != "" {
			p.reason = "field " + p.path + ": " + p.reason
		}
		messages = append(messages, p.reason)
	}
	return messages
}

type problem struct{ path, reason string }

type problems []problem

func (ps *problems) addf(format string, args ...any) {
	if len(*ps) < source.MaxProblems {
		*ps = append(*ps, problem{reason: fmt.Sprintf(format, args...)})
	}
}

// add takes problems from inside a field or an item, or with an empty step from the same value.
func (ps *problems) add(step string, inner problems) {
	for _, p := range inner[:min(len(inner), source.MaxProblems-len(*ps))] {
		if step != "" {
			p.path = joinPath(step, p.path)
		}
		*ps = source.AddProblems(*ps, p)
	}
}

func because(format string, args ...any) (ps problems) {
	ps.addf(format, args...)
	return ps
}

type pair struct{ reader, writer *shape }

// comparison looks at each pair once in a round. A pair that it meets again inside itself is trusted. If such a pair
// then fails, others may have passed wrongly, and there is another round. Failures always stand.
type comparison struct {
	work
	failed  map[pair]problems
	trusted map[pair]bool // true once that trust was used
	misled  bool
}

func (c *comparison) compare(reader, writer *shape) problems {
	defer c.Leave()
	p := pair{reader, writer}
	if !c.Enter(1) || c.failed[p] != nil {
		return c.failed[p]
	}
	if _, met := c.trusted[p]; met {
		c.trusted[p] = true
		return nil
	}
	c.Spend(4) // for the memory
	c.trusted[p] = false
	found := c.compareShapes(reader, writer)
	if found != nil {
		c.Spend(len(found))
		c.failed[p], c.misled = found, c.misled || c.trusted[p]
	}
	return found
}

func (c *comparison) compareNodes(reader, writer *node) problems {
	return c.compare(&reader.shape, &writer.shape)
}

func (c *comparison) compareShapes(reader, writer *shape) problems {
	switch {
	case reader.kind == "$ref":
		return c.compare(&reader.node.ref.shape, writer)
	case writer.kind == "$ref":
		return c.compare(reader, &writer.node.ref.shape)
	case reader.kind == "" || writer.kind == nothing:
		return nil
	case reader.parts != nil && writer.parts != nil:
		return c.compareCombined(reader, writer)
	case family(reader.kind) == family(writer.kind):
		return c.compareAlike(reader, writer)
	case isConnectBytes(reader) && isConnectBytes(writer):
		return nil
	case reader.isSingle || reader.kind == anyOf || reader.kind == oneOf:
		return c.compareAny(reader.parts, []*shape{writer}, mismatch(reader, writer))
	case writer.isSingle || writer.kind == allOf:
		return c.compareAny([]*shape{reader}, writer.parts, mismatch(reader, writer))
	}
	return mismatch(reader, writer)
}

func mismatch(reader, writer *shape) problems {
	return because("the reader's %s cannot read the writer's %s", reader, writer)
}

// isConnectBytes finds Kafka Connect's mark for a decimal, which it has written both as a string and as a number.
func isConnectBytes(s *shape) bool { return s.node != nil && s.node.connectBytes }

// compareAny needs one compatible pair. Failing that, a pair of one kind has the problems that say the most.
func (c *comparison) compareAny(readers, writers []*shape, otherwise problems) problems {
	for _, reader := range readers {
		for _, writer := range writers {
			found := c.compare(reader, writer)
			if found == nil {
				return nil
			}
			if found[0].path != "" || family(reader.kind) == family(writer.kind) {
				otherwise = found
			}
		}
	}
	return otherwise
}

func (c *comparison) compareAlike(reader, writer *shape) (found problems) {
	r, w := reader.node, writer.node
	for i, key := range boundKeywords[family(reader.kind)] {
		if own, theirs := r.bounds[key], w.bounds[key]; own != nil && theirs == nil {
			found.addf("the reader has %s %s, and the writer has none", key, own.text)
		} else if own != nil && c.Spend(costOf(own.Rat)+costOf(theirs.Rat)) && theirs.Cmp(own.Rat) == outward(i) {
			found.addf("the reader has %s %s, and the writer has %s", key, own.text, theirs.text)
		}
	}
	switch family(reader.kind) {
	case "string":
		if r.pattern != nil && (w.pattern == nil || w.pattern.text != r.pattern.text) {
			found.addf("the reader has the pattern %s, and the writer does not", source.Brief(r.pattern.text))
		}
	case "number":
		if reader.kind == "integer" && writer.kind != "integer" {
			found.add("", mismatch(reader, writer))
		}
		if r.multipleOf != nil && (w.multipleOf == nil || !c.divides(r.multipleOf.Rat, w.multipleOf.Rat)) {
			found.addf("the reader needs a multiple of %s, and the writer does not", r.multipleOf.text)
		}
	case "enum":
		return c.compareChoices(r.enum, w.enum)
	case "const":
		return c.compareChoices(r.constant, w.constant)
	case "not":
		if c.compareNodes(w.not, r.not) != nil {
			found.addf(`the reader's "not" excludes more than the writer's`)
		}
	case "array":
		c.compareArrays(&found, r, w)
	case "object":
		c.compareObjects(&found, r, w)
	}
	return found
}

func (c *comparison) compareChoices(reader, writer *choices) (found problems) {
	if c.Spend(len(writer.values) / 4) {
		for i, value := range writer.values {
			if !reader.has[writer.digests[i]] && len(found) < source.MaxProblems {
				found.addf("the reader does not allow the value %s", value.Brief())
			}
		}
	}
	return found
}

// compareCombined needs a partner of its own for each part on the side that has fewer.
func (c *comparison) compareCombined(reader, writer *shape) (found problems) {
	readers, writers := len(reader.parts), len(writer.parts)
	convertible := reader.kind == writer.kind || reader.kind == anyOf || writer.isSingle && reader.kind == oneOf ||
		reader.isSingle && (writer.isSingle || writer.kind == allOf)
	if !convertible {
		return mismatch(reader, writer)
	}
	if readers > writers && reader.kind == allOf {
		found.addf("the reader has %d constraints that must all hold, and the writer has %d", readers, writers)
	}
	if readers < writers && writer.kind != allOf {
		found.addf("the reader has %d alternatives, and the writer has %d", readers, writers)
	}
	m := matching{c, reader.parts, writer.parts, map[int]int{}}
	var alone []*shape
	for w, part := range writer.parts {
		if !m.place(w, map[int]bool{}) {
			alone = append(alone, part)
		}
	}
	if len(m.writerOf) < min(readers, writers) {
		var free []*shape
		for r, part := range reader.parts {
			if _, taken := m.writerOf[r]; !taken {
				free = append(free, part)
			}
		}
		otherwise := because("no part of the reader's %s is left to read the writer's %s", reader, alone[0])
		found.add("", c.compareAny(free, alone[:1], otherwise))
	}
	return found
}

// matching pairs parts by augmenting paths.
type matching struct {
	*comparison
	readers, writers []*shape
	writerOf         map[int]int
}

// place starts at the same position, so that two lists in one order cost one comparison for each part.
func (m *matching) place(w int, tried map[int]bool) bool {
	for i := 0; i < len(m.readers) && m.Spend(1); i++ {
		r := (w + i) % len(m.readers)
		if tried[r] || m.compare(m.readers[r], m.writers[w]) != nil {
			continue
		}
		tried[r] = true
		if rival, taken := m.writerOf[r]; !taken || m.place(rival, tried) {
			m.writerOf[r] = w
			return true
		}
	}
	return false
}
