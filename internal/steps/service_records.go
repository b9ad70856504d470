package steps

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/ksim/ksim/internal/outputs"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/schemaargs"
	"github.com/ksim/ksim/internal/suggest"
)

// Milestone is what a run-until step waits for.
type Milestone string

// The milestones.
const (
	Connected Milestone = "connected"
	Ready     Milestone = "ready"
	Fetched   Milestone = "fetched"
	Caught    Milestone = "caught"
	Overtaken Milestone = "overtaken"
	Idle      Milestone = "idle"
	Committed Milestone = "committed"
	Stopped   Milestone = "stopped"
)

var milestones = []string{"connected", "ready", "fetched", "caught", "overtaken", "idle", "committed", "stopped"}

// ServiceCheck is what a check-service step says.
type ServiceCheck struct {
	outputs.Rules
	// Reported wants a record for each line of the effects, by the words of Naming.
	Reported bool
	Naming   outputs.Naming
	// StopEarly says that the service commits as it shuts down, sooner than its timer would.
	StopEarly bool
}

func init() {
	define(Definition{
		Verb: "input", Group: Services, Usage: seedUsage, ScriptOnly: true,
		Summary: "Lines up records for the service, written as for `seed`. `feed` appends them.",
		Example: "input orders key=ada value=o-1",
		Parse: func(a *Args) Action {
			topic, encoding, records := a.Word("the topic"), schemaargs.Encoding(&a.Args), a.seedRecords()
			return aboutService(func(s Service) error { return s.Input(topic, records, encoding) })
		},
	})
	define(Definition{
		Verb: "feed", Group: Services, Usage: "[COUNT] [staggered]", ScriptOnly: true, Example: "feed 8",
		Summary: "Appends the next inputs, or all that are left, in one instant. With staggered, they come one by " +
			"one, from the last partition to the first.",
		Parse: parseFeed,
	})
	define(Definition{
		Verb: "want", Group: Services, Usage: "TOPIC|effects [key=K] [in=PATH|lines] value=V... [after=N|stop]",
		ScriptOnly: true,
		Summary: "Names an output that the service owes: a record, or a line of its effects. `<any>` matches " +
			"anything, `<12+>` a number of 12 or more, and a JSON object may have more fields than are given. " +
			"A list that ends in `\"...\"` may have more items, in any order. " +
			"With in, it is an element of the list at a path such as `value.orders`, or a line, in any record. " +
			"It is due once N inputs are fed, or all, or as the service stops.",
		Example: `want invoices key=ada value={"order":"o-1","id":"<any>"}`,
		Parse:   parseWant,
	})
	define(Definition{
		Verb: "effects", Group: Services, ScriptOnly: true, Example: "effects",
		Summary: "Prints the service's effects as they are now.",
		Parse:   func(*Args) Action { return onService(printEffects) },
	})
	define(Definition{
		Verb: "run-until", Group: Services, Usage: strings.Join(milestones, "|") + " [N] [within=D]", ScriptOnly: true,
		Example: "run-until caught",
		Summary: "Lets the service run until it, or instance N, has come that far. It never fails: the script also " +
			"goes on after `within`, or when the service has made no progress for its patience.",
		Parse: func(a *Args) Action {
			milestone := strings.ToLower(a.Word("a milestone such as ready"))
			if !slices.Contains(milestones, milestone) {
				a.Failf("unknown milestone %q%s", grammar.Shorten(milestone),
					suggest.Hint(milestone, milestones))
			}
			instance, within := a.instance(0), a.Span("within", 0)
			return onService(func(ctx *Context, s Service) error {
				return s.RunUntil(ctx, Milestone(milestone), instance, within)
			})
		},
	})
	define(Definition{
		Verb: "check-service", Group: Services, ScriptOnly: true, Example: "check-service once=invoices",
		Usage: "[once=NAMES] [ordered=NAMES] [latest=NAMES] [dead-letter=TOPIC] [reported] [words=LIST] [stop-early]",
		Summary: "Feeds what is left, lets the service finish, and stops it. Fails if a want is missing, if the " +
			"service is stuck, if it has not committed the end of its input, or if it moved a commit back on a " +
			"partition that it had lost. " +
			"[Checking a service](check.md) explains the options.",
		Parse: parseServiceCheck,
	})
}

// aboutService makes an action of a declaration, which would only crowd the trace.
func aboutService(declare func(Service) error) Action {
	return func(ctx *Context) error {
		if ctx.Service == nil {
			return errNoService
		}
		return declare(ctx.Service)
	}
}

func printEffects(ctx *Context, s Service) error {
	lines, err := s.ReadEffects(ctx)
	for _, line := range lines {
		ctx.printLater(line.Value + "\n")
	}
	return err
}

func parseFeed(a *Args) Action {
	staggered, count := a.Flag("staggered"), math.MaxInt32
	if a.HasWord() {
		count = a.count("the count", a.Word(""))
	}
	return onService(func(ctx *Context, s Service) error { return s.Feed(ctx, count, staggered) })
}

func (a *Args) count(what, text string) int {
	n, err := strconv.ParseUint(text, 10, 30)
	if err != nil {
		a.Failf("%s must be a whole number, not %q", what, grammar.Shorten(text))
	}
	return int(n)
}

func parseWant(a *Args) Action {
	w := outputs.Want{Topic: a.Word("the topic"), Key: a.Text("key", outputs.Any), After: outputs.AtStop - 1}
	if w.In = a.Filled("in"); w.In != "" && w.In != outputs.Lines && !strings.HasPrefix(w.In+".", "value.") {
		a.Failf("in must be lines, value, or a path such as value.orders, not %q", grammar.Shorten(w.In))
	} else if w.In != "" && w.Key != outputs.Any {
		a.Failf("an item has no key; leave out key or in")
	}
	if after, ok := a.Lookup("after"); strings.EqualFold(after, "stop") {
		w.After = outputs.AtStop
	} else if ok {
		w.After = a.count("after", after)
	}
	var wants []outputs.Want
	for _, w.Value = range a.All("value") {
		wants = append(wants, w)
	}
	if len(wants) == 0 {
		a.Failf("value is missing; value=<any> takes any")
	}
	return aboutService(func(s Service) error { s.Want(wants...); return nil })
}

func (a *Args) names(key string) []string {
	return strings.FieldsFunc(a.Filled(key), func(r rune) bool { return r == ',' })
}

func parseServiceCheck(a *Args) Action {
	check := ServiceCheck{
		Rules: outputs.Rules{Once: a.names("once"), Ordered: a.names("ordered"), Latest: a.names("latest"),
			DeadLetter: a.Filled("dead-letter")},
		Reported: a.Flag("reported"), StopEarly: a.Flag("stop-early"),
	}
	for _, word := range a.names("words") {
		if check.Naming = append(check.Naming, a.count("each of words", word)); !check.Reported ||
			slices.Contains(check.Naming, 0) {
			a.Failf("words goes with reported, and counts from 1")
		}
	}
	return onService(func(ctx *Context, s Service) error { return s.Check(ctx, check) })
}
