package steps

import (
	"math"
	"strconv"
	"strings"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/requests"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/subject"
)

func init() {
	defineFault(Definition{
		Verb: "inject", Group: Requests, Example: "inject produce error=NOT_ENOUGH_REPLICAS topic=orders count=2",
		Usage: "API error=CODE|delay=D|drop=request|drop=response|hold|throttle=D [after-apply] " +
			"[broker=B] [topic=T] [partition=P] [client=ID] [group=G] [count=N] [chance=P]",
		Summary: "Fails, delays, drops, holds or throttles clients' requests of one API. With after-apply, the request takes effect first. " +
			"The API `registry` is the [schema registry](registry.md#faults), whose CODE is an HTTP status.",
		Parse: parseInject,
	}, injectArguments)
	define(Definition{
		Verb: "release", Group: Requests, Usage: "[NAME]", Example: "release",
		Summary: "Lets every held request go on, or those of the fault with that name. The fault holds later ones until its count is used up.",
		Parse:   parseRelease,
	})
	defineSubject(subject.Requests, parseRequestsProbe)
}

func parseInject(a *Args) Action {
	drop := a.Choice("drop", "", "request", "response")
	inject := faults.Inject{
		Hold: a.Flag("hold"), AfterApply: a.Flag("after-apply"), API: faults.API(a.Word("an API such as produce")),
		Error: faults.Code(a.Filled("error")), Delay: a.Span("delay", 0), Throttle: a.Span("throttle", 0),
		DropRequest: drop == "request", DropResponse: drop == "response",
		Topic: a.Filled("topic"), Partitions: a.partitionIndexes("partition"), Client: a.Filled("client"),
		Group: a.Filled("group"),
		Count: int(a.Int("count", 0, 1, math.MaxInt32)), Chance: a.probability("chance"),
	}
	brokers := a.BrokerOption("broker")
	action := faultAction(a, func(ctx *Context, c *core.Cluster) (_ faults.Fault, err error) {
		aimed := inject
		if brokers != nil {
			aimed.Brokers, err = brokers(ctx, c)
		}
		return aimed, err
	})
	// A misspelt option explains a missing effect, so it is reported first.
	if a.Finish() == nil {
		if err := core.CheckInject(inject); err != nil {
			a.Failf("%w", err)
		}
	}
	return action
}

func (a *Args) partitionIndexes(key string) (indexes []int32) {
	list := a.Filled(key)
	if list == "" {
		return nil
	}
	for word := range strings.SplitSeq(list, ",") {
		index, err := strconv.ParseUint(word, 10, 31)
		if err != nil {
			a.Failf("%s must be a number or a list such as 0,2, not %q", key, grammar.Shorten(list))
		}
		indexes = append(indexes, int32(index))
	}
	return indexes
}

func (a *Args) probability(key string) float64 {
	value, ok := a.Lookup(key)
	p, _ := strconv.ParseFloat(value, 64)
	if valid := p > 0 && p <= 1; ok && !valid {
		a.Failf("%s must be above 0 and at most 1, such as 0.25, not %q", key, grammar.Shorten(value))
	}
	return p
}

func parseRelease(a *Args) Action {
	if !a.HasWord() {
		return direct(func(_ *Context, c *core.Cluster) error { return c.LetGo(nil) })
	}
	name := a.Word("")
	return direct(func(_ *Context, c *core.Cluster) error {
		fault, err := c.NamedFault(name)
		if err != nil {
			return err
		}
		return c.LetGo(fault)
	})
}

// injectArguments spells a fault as what follows the verb inject.
func injectArguments(f faults.Inject) []grammar.Token {
	arguments := []grammar.Token{grammar.Word(string(f.API))}
	add := func(given bool, t grammar.Token) {
		if given {
			arguments = append(arguments, t)
		}
	}
	add(f.Error != "", grammar.Option("error", string(f.Error)))
	add(f.Delay != 0, grammar.Option("delay", f.Delay))
	add(f.DropRequest, grammar.Option("drop", "request"))
	add(f.DropResponse, grammar.Option("drop", "response"))
	add(f.Hold, grammar.Word("hold"))
	add(f.Throttle != 0, grammar.Option("throttle", f.Throttle))
	add(f.AfterApply, grammar.Word("after-apply"))
	add(len(f.Brokers) > 0, grammar.Option("broker", IDList(f.Brokers)))
	add(f.Topic != "", grammar.Option("topic", f.Topic))
	add(len(f.Partitions) > 0, grammar.Option("partition", IDList(f.Partitions)))
	add(f.Client != "", grammar.Option("client", f.Client))
	add(f.Group != "", grammar.Option("group", f.Group))
	add(f.Count != 0, grammar.Option("count", f.Count))
	add(f.Chance != 0, grammar.Option("chance", f.Chance))
	return arguments
}

func parseRequestsProbe(a *Args) Probe {
	var filter requests.Filter
	if a.HasWord() {
		api, err := core.ServedAPI(a.Word(""))
		if filter.API = &api; err != nil {
			a.Failf("%w", err)
		}
	}
	if client, given := a.Lookup("client"); given {
		filter.Client = &client
	}
	if word := a.Filled("error"); word != "" {
		number, err := core.ErrorCode(word)
		if filter.Error = &number; err != nil {
			a.Failf("%w", err)
		}
	}
	brokers := a.BrokerOption("broker")
	return func(ctx *Context, c *core.Cluster) (subject.Observation, error) {
		aimed := filter
		if brokers != nil {
			ids, err := brokers(ctx, c)
			if err != nil {
				return nil, err
			}
			aimed.Brokers = append([]int32{}, ids...) // a role that nobody has matches none
		}
		return subject.ObserveRequests(c, aimed)
	}
}
