package steps

import (
	"math"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/outputs"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/suggest"
)

// Catch is what a catch step says.
type Catch struct {
	API      kmsg.Key
	Topic    string
	Instance int
	// Carrying, if set, is what one of a Produce's records must match.
	Carrying *outputs.Want
	// Skip is how many such requests pass first.
	Skip int
	// Single lets all pass that follow the first.
	AfterApply, Single bool
}

// Resolution is how a catch ends. The zero value lets its requests go on.
type Resolution struct {
	HangUp bool
	// Refusal is an error code, which later such requests get too for a while.
	Refusal int16
	For     time.Duration
}

func init() {
	define(Definition{
		Verb: "catch", Group: Services, ScriptOnly: true,
		Usage: "API [topic=T] [value=V] [after-apply] [single] [skip=N] [instance=N]",
		Summary: "Holds an instance's requests of one API from now on, or with after-apply their answers, while its " +
			"others go on. It lasts until `let-go`, `refuse`, `hang-up`, the next `catch`, or the end of " +
			"the process. " +
			"With single, it holds only the first, and what follows on its connection. Only a Produce or a Fetch has " +
			"a topic. With value, a Produce to that topic counts if it has such a record, written as for `want`. " +
			"A Fetch with after-apply counts if it brings records.",
		Example: "catch produce topic=invoices",
		Parse:   parseCatch,
	})
	resolves := func(verb, usage, example, summary string, parse func(*Args) Resolution) {
		define(Definition{Verb: verb, Group: Services, Usage: usage, Example: example, Summary: summary,
			ScriptOnly: true, Parse: func(a *Args) Action {
				resolution := parse(a)
				return onService(func(_ *Context, s Service) error { return s.Resolve(resolution) })
			}})
	}
	resolves("let-go", "", "let-go", "Lets the caught requests go on.", func(*Args) Resolution { return Resolution{} })
	resolves("hang-up", "", "hang-up", "Closes the connections of the caught requests, which get no answer.",
		func(*Args) Resolution { return Resolution{HangUp: true} })
	resolves("refuse", "CODE [for=D]", "refuse TOPIC_AUTHORIZATION_FAILED",
		"Answers the caught requests with an error, and for D all others like them, after a restart too.", parseRefusal)
	roles["service"] = role{"service:caught", func(a *Args, argument string) Selector {
		if !strings.EqualFold(argument, "caught") {
			a.Failf("write service:caught, for the broker of the request that was caught")
		}
		return func(ctx *Context, c *core.Cluster) ([]int32, error) {
			if ctx.Service == nil {
				return nil, errNoService
			}
			// A mended service may send no such request.
			return []int32{max(ctx.Service.CaughtBroker(), c.BrokerIDs()[0])}, nil
		}
	}}
}

func parseCatch(a *Args) Action {
	c := Catch{AfterApply: a.Flag("after-apply"), Single: a.Flag("single"), Topic: a.Filled("topic"),
		Skip: int(a.Int("skip", 0, 0, math.MaxInt32)), Instance: int(a.Int("instance", 1, 1, MaxInstances))}
	var err error
	if c.API, err = core.ServedAPI(a.Word("an API such as produce")); err != nil {
		a.Failf("%w", err)
	}
	if c.Topic != "" && c.API != kmsg.Produce && c.API != kmsg.Fetch {
		a.Failf("topic goes only with produce and fetch")
	}
	if value, ok := a.Lookup("value"); ok {
		c.Carrying = &outputs.Want{Topic: c.Topic, Key: outputs.Any, Value: value}
		if c.API != kmsg.Produce || c.Topic == "" {
			a.Failf("value goes only with produce and a topic")
		}
	}
	return onService(func(_ *Context, s Service) error { return s.Catch(c) })
}

func parseRefusal(a *Args) Resolution {
	name := a.Word("an error such as TOPIC_AUTHORIZATION_FAILED")
	refusal, known := code.ByName(name)
	if !known || refusal == code.None {
		a.Failf("%q is not one of Kafka's errors%s", grammar.Shorten(name),
			suggest.Hint(strings.ToUpper(name), code.Names()))
	}
	return Resolution{Refusal: refusal, For: a.Span("for", 0)}
}
