package steps

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ksim/ksim/faults"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/suggest"
	"github.com/ksim/ksim/isr"
)

// Selector finds the brokers that a step means, when the step runs.
type Selector func(*Context, *core.Cluster) ([]int32, error)

// role is a way to name brokers by what they do, such as leader:orders/0.
type role struct {
	usage string
	parse func(a *Args, argument string) Selector
}

// roles is keyed by what precedes the colon.
var roles = map[string]role{
	"leader": {"leader:TOPIC/P", partitionRole(func(p core.PartitionView) []int32 {
		return isr.Without([]int32{p.Leader}, metadata.NoBroker)
	}, "has no leader")},
	"followers": {"followers:TOPIC/P", partitionRole(func(p core.PartitionView) []int32 {
		return isr.Without(p.Replicas, p.Leader)
	}, "has no followers")},
}

func partitionRole(pick func(core.PartitionView) []int32, ifNone string) func(*Args, string) Selector {
	return func(a *Args, argument string) Selector {
		name := a.AsPartition(argument)
		return func(_ *Context, c *core.Cluster) ([]int32, error) {
			view, err := c.Partition(name.Topic, name.Index)
			if err != nil {
				return nil, err
			}
			if ids := pick(view); len(ids) > 0 {
				return ids, nil
			}
			return nil, fmt.Errorf("%v %s", name, ifNone)
		}
	}
}

// BrokerForms lists the ways to name brokers.
func BrokerForms() string {
	forms := []string{"an id", "all", "last"}
	for _, name := range slices.Sorted(maps.Keys(roles)) {
		forms = append(forms, roles[name].usage)
	}
	return strings.Join(forms, ", ")
}

// Brokers takes all the words that are left as brokers. The step's brokers become `last`.
func (a *Args) Brokers() Selector {
	selectors := []Selector{a.selector(a.Word("a broker"), false)}
	for a.HasWord() {
		selectors = append(selectors, a.selector(a.Word(""), false))
	}
	return remembered(union(selectors))
}

// servers is Brokers with the controller, which becomes `last` too.
func (a *Args) servers() Selector {
	var selectors []Selector
	for len(selectors) == 0 || a.HasWord() {
		word := a.Word("a broker")
		hint := suggest.Hint(strings.ToLower(word), []string{"controller"})
		if hint != "" && !strings.Contains(word, ",") {
			a.Failf("%q is not a broker%s", word, hint)
		}
		selectors = append(selectors, a.selector(word, strings.Contains(strings.ToLower(word), "controller")))
	}
	return func(ctx *Context, c *core.Cluster) ([]int32, error) {
		ids, err := union(selectors)(ctx, c)
		if err == nil {
			ctx.last = ids
		}
		return ids, err
	}
}

// Side takes one word that names brokers, the controller or clients.
func (a *Args) Side() Selector {
	return a.selector(a.Word("a side (brokers, controller or clients)"), true)
}

// BrokerOption takes an option that names brokers, or returns nil.
func (a *Args) BrokerOption(key string) Selector {
	if value, ok := a.Lookup(key); ok {
		return a.selector(value, false)
	}
	return nil
}

// selector parses one word, which may be a list with commas.
func (a *Args) selector(word string, anySide bool) Selector {
	if name, argument, ok := strings.Cut(word, ":"); ok && roles[strings.ToLower(name)].parse != nil &&
		!strings.Contains(name, ",") {
		if before, after, more := strings.Cut(argument, ","); more && strings.Contains(before, "/") {
			return union([]Selector{a.selector(name+":"+before, anySide), a.selector(after, anySide)})
		}
		return roles[strings.ToLower(name)].parse(a, argument)
	}
	if first, rest, ok := strings.Cut(word, ","); ok {
		if rest == "" { // as in "stall 2, 3"
			return a.selector(first, anySide)
		}
		return union([]Selector{a.selector(first, anySide), a.selector(rest, anySide)})
	}
	switch lower := strings.ToLower(word); {
	case lower == "all":
		return func(_ *Context, c *core.Cluster) ([]int32, error) { return c.BrokerIDs(), nil }
	case lower == "last":
		return lastBrokers
	case lower == "controller" && anySide:
		return fixed(faults.Controller)
	case lower == "clients" && anySide:
		return fixed(faults.Clients)
	}
	id, err := strconv.ParseUint(word, 10, 31)
	if err != nil {
		forms := BrokerForms()
		if anySide {
			forms += ", controller, clients"
		}
		a.Failf("%q is not a broker; use one of: %s", grammar.Shorten(word), forms)
	}
	return func(_ *Context, c *core.Cluster) ([]int32, error) {
		return []int32{int32(id)}, c.CheckBrokers(int32(id))
	}
}

func fixed(id int32) Selector {
	return func(*Context, *core.Cluster) ([]int32, error) { return []int32{id}, nil }
}

func lastBrokers(ctx *Context, _ *core.Cluster) ([]int32, error) {
	if len(ctx.last) == 0 {
		return nil, errors.New(`"last" stands for the brokers of an earlier step, and there was none`)
	}
	return ctx.last, nil
}

func union(selectors []Selector) Selector {
	if len(selectors) == 1 {
		return selectors[0]
	}
	return func(ctx *Context, c *core.Cluster) (all []int32, err error) {
		for _, selector := range selectors {
			ids, err := selector(ctx, c)
			if err != nil {
				return nil, err
			}
			all = append(all, isr.Without(ids, all...)...)
		}
		return all, nil
	}
}

func remembered(selector Selector) Selector {
	return func(ctx *Context, c *core.Cluster) ([]int32, error) {
		ids, err := selector(ctx, c)
		if brokers := isr.Without(ids, faults.Controller, faults.Clients); err == nil && len(brokers) > 0 {
			ctx.last = brokers
		}
		return ids, err
	}
}

// one resolves a selector that must name a single broker. A nil one, of an option that was left out, names none.
func (s Selector) one(ctx *Context, c *core.Cluster) (int32, error) {
	if s == nil {
		return metadata.NoBroker, nil
	}
	ids, err := s(ctx, c)
	if err != nil {
		return metadata.NoBroker, err
	}
	if len(ids) != 1 {
		return metadata.NoBroker, fmt.Errorf("one broker is needed here, not %d", len(ids))
	}
	return ids[0], nil
}

// IDList spells brokers, or the sides of a link, as one word.
func IDList(ids []int32) string {
	words := make([]string, len(ids))
	for i, id := range ids {
		switch id {
		case faults.Controller:
			words[i] = "controller"
		case faults.Clients:
			words[i] = "clients"
		default:
			words[i] = strconv.Itoa(int(id))
		}
	}
	return strings.Join(words, ",")
}
