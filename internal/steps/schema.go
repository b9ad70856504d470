package steps

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/serde"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/schemaargs"
	"github.com/ksim/ksim/internal/steps/subject"
)

func init() {
	define(Definition{
		Verb: "schema", Group: SetUp, Example: `schema orders-key text="\"string\"" compatibility=FULL`,
		Usage: "SUBJECT [FILE | text=SCHEMA] [type=avro|protobuf|json] [ref=[NAME=]SUBJECT[@V]]... " +
			"[compatibility=LEVEL] [normalize] [refused=CODE]",
		Summary: "Registers a schema with the [schema registry](registry.md), after setting the subject's " +
			"compatibility level if one is given. With refused, it fails unless the registry answers with that error code.",
		Parse: parseSchema,
	})
	defineSubject(subject.Schemas, func(a *Args) Probe {
		name := a.Word("the subject's name")
		return func(_ *Context, c *core.Cluster) (subject.Observation, error) { return subject.ObserveSchemas(c, name) }
	})
}

func parseSchema(a *Args) Action {
	refused, r := int(a.Int("refused", 0, 400, math.MaxInt32)), schemaargs.Registration(&a.Args)
	return direct(func(ctx *Context, c *core.Cluster) error {
		v, err := c.RegisterSchema(r)
		refusal, _ := errors.AsType[*serde.Error](err)
		switch {
		case refused == 0 && err == nil && r.Text != "":
			ctx.Result = v
			ctx.printLater(fmt.Sprintf("%s: version %d, id %d\n", v.Subject, v.Version, v.ID))
		case refused == 0 || err != nil && refusal == nil:
			return err
		case err == nil || refusal.Code != refused && refusal.Status() != refused:
			actual := cmp.Or(err, errors.New("it was accepted"))
			return &Unmet{fmt.Sprintf("expected refused=%d, actual: %v", refused, actual)}
		default:
			ctx.printLater(fmt.Sprintf("%s: %v\n", r.Subject, err))
		}
		return nil
	})
}

// SchemaFile returns the step that registers a file.
func SchemaFile(subject, path string) (*Step, error) {
	return NewIn("", "schema", grammar.Word(subject), grammar.Option("file", path))
}

// RegistersSchemas reports whether the script has a schema step, and so needs a registry.
func (s *Script) RegistersSchemas() bool {
	return slices.ContainsFunc(s.Steps, func(step *Step) bool { return step.Verb == "schema" })
}
