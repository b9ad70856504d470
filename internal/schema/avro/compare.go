package avro

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/schema/source"
)

// Incompatibilities says why the reader cannot read all that the writer can write.
func Incompatibilities(reader, writer *Schema) []string {
	c := comparison{verdicts: map[[2]*node][]problem{}, steps: source.NewWalk()}
	problems := c.compare(reader.root, writer.root)
	if c.steps.Spent() {
		return source.TooComplex()
	}
	var messages []string
	for _, p := range problems {
		messages = append(messages, p.String())
	}
	return messages
}

type problem struct {
	field  string // the innermost, with its record's name
	reason string
}

func (p problem) String() string {
	if p.field == "" {
		return p.reason
	}
	return "field " + p.field + ": " + p.reason
}

func because(format string, args ...any) []problem {
	return []problem{{reason: fmt.Sprintf(format, args...)}}
}

type comparison struct {
	// verdicts has each pair of named types once. One that is being compared counts as compatible, which ends cycles.
	verdicts map[[2]*node][]problem
	steps    source.Walk
}

func (c *comparison) compare(reader, writer *node) (problems []problem) {
	defer c.steps.Leave()
	switch {
	case !c.steps.Enter(1):
		return nil
	case writer.kind == union:
		for _, branch := range writer.branches {
			problems = source.AddProblems(problems, c.compare(reader, branch)...)
		}
		return problems
	case reader.kind == union:
		return c.compareBranches(reader, writer)
	case !c.matches(reader, writer):
		return mismatch(reader, writer)
	case reader.element != nil:
		return c.compare(reader.element, writer.element)
	case reader.name == "":
		return nil
	}
	pair := [2]*node{reader, writer}
	if _, known := c.verdicts[pair]; !known {
		c.verdicts[pair] = nil
		c.verdicts[pair] = c.compareNamed(reader, writer)
	}
	return c.verdicts[pair]
}

func mismatch(reader, writer *node) []problem {
	if reader.kind == writer.kind {
		return because("the reader's %s has neither the name of the writer's %s nor an alias for it", reader, writer)
	}
	return because("the reader's %s cannot read the writer's %s", reader, writer)
}

// matches looks at kinds and names, but not inside. Namespaces count only in aliases.
func (c *comparison) matches(reader, writer *node) bool {
	switch {
	case reader.kind == writer.kind:
		c.steps.Spend(len(reader.aliases) / 16)
		_, readers := splitName(reader.name)
		_, writers := splitName(writer.name)
		return readers == writers || slices.Contains(reader.aliases, writer.name)
	case writer.kind == integer:
		return reader.kind == long || reader.kind == float || reader.kind == double
	case writer.kind == long:
		return reader.kind == float || reader.kind == double
	case writer.kind == float:
		return reader.kind == double
	}
	return reader.kind == str && writer.kind == octets || reader.kind == octets && writer.kind == str
}

// compareBranches needs one branch that can read. If one has the writer's name, its problems say the most.
func (c *comparison) compareBranches(reader, writer *node) []problem {
	var closest []problem
	// Starting at the branch with the writer's name keeps large unions cheap.
	first := reader.places[writer.label()]
	for i := range reader.branches {
		branch := reader.branches[(first+i)%len(reader.branches)]
		if !c.steps.Spend(1) {
			return nil
		}
		if !c.matches(branch, writer) {
			continue
		}
		if closest = c.compare(branch, writer); len(closest) == 0 {
			return nil
		}
	}
	if closest == nil {
		return because("the reader's union %s has no branch for the writer's %s", reader, writer)
	}
	return closest
}

func (c *comparison) compareNamed(reader, writer *node) (problems []problem) {
	if !c.steps.Spend(len(writer.symbols) + len(reader.fields)) {
		return nil
	}
	if reader.size != writer.size {
		return because("the reader's %s cannot read the writer's %s", reader, writer)
	}
	missing := slices.DeleteFunc(slices.Clone(writer.symbols), func(symbol string) bool {
		_, listed := reader.places[symbol]
		return listed
	})
	if len(missing) > 0 && reader.fallback == nil {
		return because("the reader's %s has no default, and lacks %s", reader, source.Brief(strings.Join(missing, ", ")))
	}
	for _, f := range reader.fields {
		for _, p := range c.compareField(f, writer) {
			if p.field == "" {
				p.field = reader.name + "." + f.name
			}
			problems = source.AddProblems(problems, p)
		}
	}
	return problems
}

func (c *comparison) compareField(f *field, writer *node) []problem {
	c.steps.Spend(len(f.aliases))
	var written []*field
	for _, name := range append([]string{f.name}, f.aliases...) {
		if i, has := writer.places[name]; has {
			written = append(written, writer.fields[i])
		}
	}
	switch {
	case len(written) > 1:
		return because("its name and aliases match both %s and %s of the writer", written[0].name, written[1].name)
	case len(written) == 1:
		return c.compare(f.typ, written[0].typ)
	case f.fallback == nil:
		return because("the writer lacks it, and the reader has no default for it")
	}
	return nil
}
