package steps

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/subject"
	"github.com/ksim/ksim/internal/suggest"
)

// DefaultWait outlasts a failover and the lag window.
const DefaultWait = 30 * time.Second

// Probe looks at the cluster. An error means that the step names something which is not there.
type Probe func(*Context, *core.Cluster) (subject.Observation, error)

type boundSubject struct {
	*subject.Subject
	parse func(*Args) Probe
}

var subjects = map[string]boundSubject{}

// defineSubject gives a subject the parser of what follows its name, apart from conditions.
func defineSubject(s *subject.Subject, parse func(*Args) Probe) {
	subjects[s.Name] = boundSubject{s, parse}
}

// Subjects returns the subjects, sorted by name.
func Subjects() (all []*subject.Subject) {
	for _, name := range slices.Sorted(maps.Keys(subjects)) {
		all = append(all, subjects[name].Subject)
	}
	return all
}

// ofCluster makes the parser of a subject that takes no arguments.
func ofCluster(observe func(*core.Cluster) (subject.Observation, error)) func(*Args) Probe {
	return func(*Args) Probe {
		return func(_ *Context, c *core.Cluster) (subject.Observation, error) { return observe(c) }
	}
}

func init() {
	define(Definition{
		Verb: "expect", Group: Checks, Usage: "SUBJECT ... FIELD=VALUE...",
		Example: "expect partition orders/0 leader=1 isr=1,2,3",
		Summary: "Fails unless the conditions hold now.",
		Parse:   func(a *Args) Action { return parseCheck(a, false).expect },
	})
	define(Definition{
		Verb: "wait", Group: Checks, Usage: "SUBJECT ... FIELD=VALUE... [within=D]",
		Example: "wait partition orders/0 isr=1,2,3 within=5s",
		Summary: "Waits until the conditions hold, 30 s by default, or fails with what it last saw. With real clients it waits in real time; otherwise it advances.",
		Parse: func(a *Args) Action {
			within := a.Span("within", DefaultWait)
			check := parseCheck(a, true)
			return func(ctx *Context) error { return check.wait(ctx, within) }
		},
	})
}

type check struct {
	subject.Claim
	probe Probe
}

func parseCheck(a *Args, waiting bool) *check {
	names := slices.Sorted(maps.Keys(subjects))
	name := a.Word("a subject (" + strings.Join(names, ", ") + ")")
	about, known := subjects[strings.ToLower(name)]
	if !known {
		a.Failf("unknown subject %q, which is none of %s%s", grammar.Shorten(name), strings.Join(names, ", "),
			suggest.Hint(name, names))
		return nil
	}
	ch := &check{Claim: about.TakeClaim(&a.Args, waiting)}
	ch.probe = about.parse(a)
	if ch.IsEmpty() && len(a.Options()) == 0 {
		a.Failf("no condition is given; a %s has %s", about.Name, about.FieldNames())
	}
	return ch
}

func (ch *check) expect(ctx *Context) error { return ch.judge(ctx, "") }

func (ch *check) wait(ctx *Context, within time.Duration) error {
	var probeErr error
	reached, err := ctx.Host.Await(ctx, within, func(c *core.Cluster) bool {
		var seen subject.Observation
		seen, probeErr = ch.probe(ctx, c)
		return probeErr != nil || ch.Holds(seen)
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

// judge returns an *Unmet unless the claim holds.
func (ch *check) judge(ctx *Context, prefix string) error {
	return ctx.Do(func(c *core.Cluster) error {
		seen, err := ch.probe(ctx, c)
		if err != nil || ch.Holds(seen) {
			return err
		}
		return &Unmet{prefix + ch.Failure(seen)}
	})
}
