package steps

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/suggest"
)

// DefaultWait outlasts a failover and the lag window.
const DefaultWait = 30 * time.Second

// Subject is something that `expect` and `wait` can look at.
type Subject struct {
	Name    string
	Usage   string // what follows the name, apart from conditions
	Summary string
	Example string // a whole line
	Fields  []Field
	// Implied is the condition that holds when none is written, such as {"count>", "1"} for count>=1.
	Implied *grammar.Token
	// Undecided, if set, returns those of the conditions, which all hold, that may yet be false.
	Undecided func(Observation, []condition) []condition
	Parse     func(*Args) Probe
}

// Probe looks at the cluster. An error means that the step names something which is not there.
type Probe func(*Context, *core.Cluster) (Observation, error)

// Observation holds the value of each field: a number, a string, a bool, []int32 or []string. A
// costly one can be a func() any, which is called only if needed.
type Observation map[string]any

var subjects = map[string]*Subject{}

func defineSubject(s Subject) { subjects[s.Name] = &s }

// Subjects returns the subjects, sorted by name.
func Subjects() []*Subject {
	return slices.SortedFunc(maps.Values(subjects), func(a, b *Subject) int { return strings.Compare(a.Name, b.Name) })
}

func init() {
	define(Definition{
		Verb: "expect", Group: Checks, Usage: "SUBJECT ... FIELD=VALUE...", Example: "expect partition orders/0 leader=1 isr=1,2,3",
		Summary: "Fails unless the conditions hold now.",
		Parse:   func(a *Args) Action { return parseCheck(a, false).expect },
	})
	define(Definition{
		Verb: "wait", Group: Checks, Usage: "SUBJECT ... FIELD=VALUE... [within=D]", Example: "wait partition orders/0 isr=1,2,3 within=5s",
		Summary: "Waits until the conditions hold, 30 s by default, or fails with what it last saw. With real clients it waits in real time; otherwise it advances.",
		Parse: func(a *Args) Action {
			within := a.Span("within", DefaultWait)
			check := parseCheck(a, true)
			return func(ctx *Context) error { return check.wait(ctx, within) }
		},
	})
}

type check struct {
	subject    *Subject
	probe      Probe
	conditions []condition
}

func parseCheck(a *Args, waiting bool) *check {
	names := slices.Sorted(maps.Keys(subjects))
	name := a.Word("a subject (" + strings.Join(names, ", ") + ")")
	subject := subjects[strings.ToLower(name)]
	if subject == nil {
		a.Failf("unknown subject %q; did you mean %q?", grammar.Shorten(name), suggest.Nearest(name, names))
		return nil
	}
	ch := &check{subject: subject}
	ch.conditions = takeConditions(a, subject.Fields, waiting)
	ch.probe = subject.Parse(a)
	if len(ch.conditions) == 0 && subject.Implied != nil {
		ch.conditions = takeConditions(newArgs([]grammar.Token{*subject.Implied}), subject.Fields, waiting)
	}
	if len(ch.conditions) == 0 && len(a.Options()) == 0 {
		a.Failf("no condition is given; a %s has %s", subject.Name, subject.FieldNames())
	}
	return ch
}

// FieldNames lists the subject's fields.
func (s *Subject) FieldNames() string {
	names := make([]string, len(s.Fields))
	for i, f := range s.Fields {
		names[i] = f.Name
	}
	return strings.Join(names, ", ")
}

func (ch *check) holds(seen Observation) bool {
	return ch.seemsToHold(seen) && len(ch.undecided(seen)) == 0
}

func (ch *check) seemsToHold(seen Observation) bool {
	return !slices.ContainsFunc(ch.conditions, func(c condition) bool { return !c.holds(seen.get(c.field.Name)) })
}

func (ch *check) undecided(seen Observation) []condition {
	if ch.subject.Undecided == nil || !ch.seemsToHold(seen) {
		return nil
	}
	return ch.subject.Undecided(seen, ch.conditions)
}

func (ch *check) expect(ctx *Context) error { return ch.judge(ctx, "") }

func (ch *check) wait(ctx *Context, within time.Duration) error {
	var probeErr error
	reached, err := ctx.Host.Await(ctx, within, func(c *core.Cluster) bool {
		var seen Observation
		seen, probeErr = ch.probe(ctx, c)
		return probeErr != nil || ch.holds(seen)
	})
	switch {
	case reached:
		return probeErr
	case err != nil && ctx.Context.Err() == nil: // the host has ended
		return err
	case err != nil:
		if unmet := ch.judge(ctx, ""); unmet != nil {
			return fmt.Errorf("%w: %w", err, unmet)
		}
		return nil
	}
	return ch.judge(ctx, fmt.Sprintf("after %v, ", within))
}

// judge returns an *Unmet with each condition that fails, and all else that it saw.
func (ch *check) judge(ctx *Context, prefix string) error {
	return ctx.Do(func(c *core.Cluster) error {
		seen, err := ch.probe(ctx, c)
		if err != nil || ch.holds(seen) {
			return err
		}
		var wanted, got, all []string
		for _, cond := range ch.conditions {
			if name := cond.field.Name; !cond.holds(seen.get(name)) {
				wanted, got = append(wanted, cond.String()), append(got, name+"="+grammar.Shorten(spell(seen.get(name))))
			}
		}
		for _, cond := range ch.undecided(seen) {
			wanted, got = append(wanted, cond.String()), append(got, cond.field.Name+"=undecided")
		}
		for _, f := range ch.subject.Fields {
			if slices.Contains(got, f.Name+"=undecided") {
				continue
			}
			all = append(all, f.Name+"="+grammar.Shorten(spell(seen.get(f.Name))))
		}
		reason := fmt.Sprintf("%sexpected %s, actual %s", prefix, strings.Join(wanted, " "), strings.Join(got, " "))
		if len(all) > len(got) {
			reason += fmt.Sprintf(" (%s: %s)", ch.subject.Name, strings.Join(all, " "))
		}
		if detail, ok := seen.get(detailField).(string); ok && detail != "" {
			reason += "\n" + detail
		}
		return &Unmet{reason}
	})
}

// detailField may hold text that a failed check prints below its reason.
const detailField = "detail"

func (o Observation) get(field string) any {
	if lazy, ok := o[field].(func() any); ok {
		o[field] = lazy()
	}
	return o[field]
}
