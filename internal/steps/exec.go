package steps

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/subject"
)

// Program is what an exec step asks for.
type Program struct {
	Step *Step
	Name string
	// Command is the program and its arguments, and Environment is NAME=VALUE pairs for it.
	Command, Environment []string
	Background           bool
	// Timeout is 0 for none.
	Timeout time.Duration
}

// Programs runs the user's programs for a script.
type Programs interface {
	// Run starts a program and, unless it is for the background, waits for it.
	Run(Program) error
	// End ends the program of that name, or all for an empty one, and reports whether there is any.
	End(name string, kill bool) bool
	// Running reports on the program of that name, or on the last one.
	Running(name string) (bool, error)
}

var errNoPrograms = errors.New("programs run only in the script files of ksim run")

func init() {
	define(Definition{
		Verb: "exec", Group: Workloads, Usage: "[background] [name=N] [timeout=D] [VARIABLE=VALUE]... [--] PROGRAM [ARG]...",
		ScriptOnly: true,
		Summary: "Runs a program, without a shell, in the script's folder with KAFKA_BOOTSTRAP_SERVERS and KSIM_CONTROL set. If it exits with a status other than 0, the script fails. " +
			"One in the background is ended with the script. A script with exec has real ports and the real clock.",
		Example: "exec background name=app ./service --topic=orders",
		Parse:   parseExec,
	})
	defineSubject(subject.Program, func(a *Args) Probe {
		name := a.optionalName()
		return func(ctx *Context, _ *core.Cluster) (subject.Observation, error) {
			if ctx.Programs == nil {
				return nil, errNoPrograms
			}
			running, err := ctx.Programs.Running(name)
			return subject.Observation{"running": running}, err
		}
	})
}

var variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)

// parseExec takes options only before the program, so that all after it is the program's own.
func parseExec(a *Args) Action {
	start := slices.IndexFunc(a.Tokens(), func(t grammar.Token) bool {
		return t.Key == "" && !strings.EqualFold(t.Value, "background") && !strings.EqualFold(t.Value, "foreground")
	})
	if start < 0 {
		start = len(a.Tokens())
	}
	var p Program
	var own []grammar.Token
	quoted := false
	for _, t := range a.Tokens()[:start] {
		quoted = quoted || grammar.OpensQuote(t.Value)
		if variableName.MatchString(t.Key) {
			p.Environment = append(p.Environment, t.Key+"="+t.Value)
		} else {
			own = append(own, t)
		}
	}
	command := a.Tokens()[start:]
	*a = *newArgs(own)
	if quoted && slices.ContainsFunc(command, func(t grammar.Token) bool { return strings.HasSuffix(t.Value, "'") }) {
		a.Failf("%w", errSingleQuotes) // or the rest of the value, perhaps a secret, would run as the program
	}
	a.Flag("foreground")
	p.Name, p.Timeout, p.Background = a.Text("name", ""), a.Span("timeout", 0), a.Switch("background", false)
	if n := len(command); n > 0 && command[n-1] == grammar.Word("&") {
		command, p.Background = command[:n-1], true
	}
	p.Command = a.command(command)
	return func(ctx *Context) error {
		if ctx.Programs == nil {
			return errNoPrograms
		}
		if err := ctx.note(); err != nil {
			return err
		}
		program := p
		program.Step = ctx.step
		return ctx.Programs.Run(program)
	}
}

var errSingleQuotes = errors.New(`single quotes hold nothing together, as there is no shell; use double ones, as in sh -c "a b"`)

func (a *Args) command(tokens []grammar.Token) (words []string) {
	if len(tokens) > 0 && tokens[0] == grammar.Word("--") {
		tokens = tokens[1:]
	}
	for _, t := range tokens {
		word := t.Value
		if t.Key != "" {
			word = t.Key + "=" + word
		}
		if grammar.OpensQuote(word) {
			a.Failf("%w", errSingleQuotes)
		}
		words = append(words, word)
	}
	if len(words) == 0 {
		a.Failf("the program is missing")
	}
	return words
}
