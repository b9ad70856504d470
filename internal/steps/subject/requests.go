package subject

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/requests"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// Requests is the subject "requests".
var Requests = &Subject{
	Name: "requests", Usage: "[API] [client=ID] [broker=B] [error=CODE]",
	Example: "expect requests metadata client=billing count<100",
	Summary: "The requests that clients have sent since the start or the last `reset` or `clear`. With `error`, only those whose answer " +
		"has reached the client with that as its first error, or with `none`.",
	Fields: []Field{{Name: "count", Kind: Counter}}, Implied: &grammar.Token{Key: "count>", Value: "1"},
}

// Chaos is the subject "chaos".
var Chaos = &Subject{
	Name: "chaos", Usage: "[NAME]", Example: "wait chaos faults=3",
	Summary: "The last `chaos` in the background, or the one with that name, and how many faults it has caused.",
	Fields:  []Field{{Name: "running", Kind: Text, Choices: booleans}, {Name: "faults", Kind: Counter}},
	Implied: &grammar.Token{Key: "running", Value: "false"},
}

// ObserveRequests fails if it cannot tell the count.
func ObserveRequests(c *core.Cluster, filter requests.Filter) (Observation, error) {
	count, exact := c.Requests().Count(filter)
	if !exact {
		return nil, errors.New("there were too many client ids to count this one's requests apart; leave out client=")
	}
	return Observation{"count": count, Detail: func() any { return busiest(c.Requests().Tallies()) }}, nil
}

func busiest(all []*requests.Tally) string {
	const shown = 10
	slices.SortStableFunc(all, func(a, b *requests.Tally) int { return b.Sent - a.Sent })
	var lines []string
	for _, t := range all[:min(len(all), shown)] {
		who := fmt.Sprintf("client %q", grammar.Shorten(t.Client))
		if t.Others {
			who = "other clients"
		}
		line := fmt.Sprintf("%d %s from %s to broker %d", t.Sent, t.API.Name(), who, t.Broker)
		for _, a := range t.Answers {
			if a.Code != code.None {
				line += fmt.Sprintf(", %d with %s", a.Count, code.Name(a.Code))
			}
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
