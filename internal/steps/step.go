// Package steps is the one vocabulary for driving a cluster. Scripts, `ksim ctl`, POST /steps and
// the Go API all parse and run steps here. Each file of steps adds its own to the table.
package steps

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/schemaargs"
	"github.com/ksim/ksim/internal/suggest"
)

// Group is a heading of the step reference.
type Group string

// The groups.
const (
	SetUp       Group = "Set-up"
	Brokers     Group = "Brokers"
	Replication Group = "Replication"
	Network     Group = "Network"
	Requests    Group = "Requests"
	Leaders     Group = "Leaders"
	Groups      Group = "Groups"
	Logs        Group = "Logs"
	Time        Group = "Time"
	Workloads   Group = "Workloads"
	Services    Group = "Services"
	Checks      Group = "Checks"
)

var groupOrder = []Group{SetUp, Brokers, Replication, Network, Requests, Leaders, Groups, Logs, Time, Workloads,
	Services, Checks}

// Action carries out a step. It may run many times, on different clusters.
type Action func(*Context) error

// Definition is all there is to know about one verb.
type Definition struct {
	Verb    string
	Group   Group
	Usage   string // what follows the verb
	Summary string
	Example string // a whole line
	// ScriptOnly keeps the step from running over HTTP.
	ScriptOnly bool
	// Parse takes what it needs from the arguments. Whatever it leaves is an error.
	Parse func(*Args) Action
}

var definitions = map[string]*Definition{}

func define(d Definition) { definitions[d.Verb] = &d }

// Definitions returns the table, in the order of the reference.
func Definitions() []*Definition {
	var all []*Definition
	for _, d := range definitions {
		all = append(all, d)
	}
	slices.SortFunc(all, func(a, b *Definition) int {
		if a.Group != b.Group {
			return slices.Index(groupOrder, a.Group) - slices.Index(groupOrder, b.Group)
		}
		return strings.Compare(a.Verb, b.Verb)
	})
	return all
}

// Step is one parsed line.
type Step struct {
	*Definition
	// Line is its number in its script, or 0.
	Line int
	// Comment is the text of the comment lines above it.
	Comment string
	tokens  []grammar.Token
	action  Action
	// snapshot is what a cluster step starts from, or nil.
	snapshot *core.Snapshot
	// traceText is worked out once, as a search runs the same step thousands of times.
	traceText func() string
}

// New parses a step that is already split into a verb and its arguments.
func New(verb string, arguments ...grammar.Token) (*Step, error) {
	d := definitions[strings.ToLower(verb)]
	if d == nil {
		var verbs []string
		for _, d := range Definitions() {
			verbs = append(verbs, d.Verb)
		}
		return nil, fmt.Errorf("unknown step %q%s", grammar.Shorten(verb), suggest.Hint(verb, verbs))
	}
	args := newArgs(arguments)
	args.RefuseLongNames()
	action := d.Parse(args)
	if err := args.Finish(); err != nil {
		return nil, fmt.Errorf("%w (usage: %s)", err, strings.TrimSpace(d.Verb+" "+d.Usage))
	}
	step := &Step{Definition: d, tokens: arguments, action: action}
	step.traceText = sync.OnceValue(func() string {
		return grammar.Shorten(grammar.Redact(grammar.Print(d.Verb, leading(schemaargs.WithoutInlined(arguments))...)))
	})
	return step, nil
}

// leading leaves out the arguments that lie far past what the trace shows, such as most of a seed file's records.
func leading(arguments []grammar.Token) []grammar.Token {
	room := 4096
	for i, t := range arguments {
		if room -= len(t.Key) + len(t.Value) + 1; room < 0 {
			return arguments[:i+1]
		}
	}
	return arguments
}

// Arguments returns what follows the verb.
func (s *Step) Arguments() []grammar.Token { return s.tokens }

// String prints the step as a line that parses to the same step.
func (s *Step) String() string { return grammar.Print(s.Verb, s.tokens...) }

// Shown is the step as the trace has it: short, and without secrets.
func (s *Step) Shown() string { return s.traceText() }
