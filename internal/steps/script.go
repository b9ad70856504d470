package steps

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/schemaargs"
	"github.com/ksim/ksim/internal/textfile"
)

// MaxSteps limits a script.
const MaxSteps = 100_000

// Script is steps in order.
type Script struct {
	// Name is the file that it came from, if any.
	Name  string
	Steps []*Step
	// Lesson is the comment that it opens with.
	Lesson string
	// After, if set, is told of each step that has run, while it has the cluster to itself.
	After func(*core.Cluster, *Step, error)
}

// Parse parses text from textfile. It opens no file, so a step that names one is an error.
func Parse(name, text string) (*Script, error) { return parse(name, text, nil) }

// ParseIn is Parse for a caller whose files may be read. Relative paths start at dir.
func ParseIn(dir, name, text string) (*Script, error) { return parse(name, text, &dir) }

// ParseText parses the steps that a Go program gives a cluster with sockets.
func ParseText(name, script string) (*Script, error) {
	text, err := textfile.Read(strings.NewReader(script))
	if err != nil {
		return nil, err
	}
	parsed, err := ParseIn(".", name, text)
	if err != nil {
		return nil, err
	}
	return parsed, parsed.CheckRemote()
}

// Load reads a script file, and the files that it names.
func Load(path string) (*Script, error) {
	text, err := textfile.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return ParseIn(filepath.Dir(path), path, text)
}

// NewIn is New for a caller whose files may be read.
func NewIn(dir, verb string, arguments ...grammar.Token) (*Step, error) {
	var err error
	switch strings.ToLower(verb) {
	case "seed", "input":
		arguments, err = inlineSeedFile(dir, arguments)
	case "schema":
		arguments, err = schemaargs.InlineFile(dir, arguments)
	}
	if err != nil {
		return nil, err
	}
	step, err := New(verb, arguments...)
	if err == nil && step.Verb == "cluster" {
		err = step.loadSnapshot(dir)
	}
	return step, err
}

func parse(name, text string, dir *string) (*Script, error) {
	script := &Script{Name: name}
	number := 0
	var comment []string
	for line := range strings.Lines(text) {
		number++
		step, err := parseLine(line, dir)
		if step != nil && len(script.Steps) == MaxSteps {
			err = fmt.Errorf("a script has at most %d steps", MaxSteps)
		}
		if step != nil && step.Verb == "cluster" && len(script.Steps) > 0 {
			err = errLateCluster
		}
		if err != nil {
			shown := grammar.CutAtSecret(line)
			if shown != line && strings.Contains(err.Error(), `"`) && !errors.Is(err, errSingleQuotes) { // it may quote a part of the secret
				err = errors.New(`the line does not parse; check the names of its settings, and write a value with spaces as "A B"`)
			}
			return nil, &LineError{name, number, grammar.Shorten(strings.ToValidUTF8(strings.TrimSpace(shown), "?")), err}
		}
		if words, ok := strings.CutPrefix(strings.TrimSpace(line), "#"); ok {
			// It may be a step that is not in use.
			comment = append(comment, strings.TrimSpace(grammar.CutAtSecret(words)))
		} else if len(script.Steps) == 0 && script.Lesson == "" {
			script.Lesson, comment = strings.Join(comment, "\n"), nil
		}
		if step != nil {
			step.Line, step.Comment, comment = number, strings.Join(comment, " "), nil
			script.Steps = append(script.Steps, step)
		}
	}
	return script, nil
}

// parseLine returns nil for a line without a step.
func parseLine(line string, dir *string) (*Step, error) {
	tokens, err := grammar.Tokenize(line)
	if err != nil || len(tokens) == 0 {
		return nil, err
	}
	uncommented, _, _ := strings.Cut(line, "#")
	if err := textfile.CheckLine(uncommented); err != nil {
		return nil, err
	}
	if dir != nil {
		return NewIn(*dir, tokens[0].String(), tokens[1:]...)
	}
	return New(tokens[0].String(), tokens[1:]...)
}

// CheckRemote refuses a script that holds a step which only script files may have.
func (s *Script) CheckRemote() error {
	for _, step := range s.Steps {
		if step.ScriptOnly {
			return s.ErrorAt(step, fmt.Errorf("%s works only in the script files of ksim run", step.Verb))
		}
	}
	return nil
}

// ErrorAt gives an error the place of one of the steps.
func (s *Script) ErrorAt(step *Step, err error) error {
	return &LineError{s.Name, step.Line, step.traceText(), err}
}

// String prints the script, a step to a line.
func (s *Script) String() string {
	var text strings.Builder
	for _, step := range s.Steps {
		text.WriteString(step.String() + "\n")
	}
	return text.String()
}

// Secrets returns what grammar.Redact hides of the script's commands.
func (s *Script) Secrets() (secrets []string) {
	for _, step := range s.Steps {
		secrets = append(secrets, grammar.Secrets(step.Verb, step.tokens)...)
	}
	return secrets
}
