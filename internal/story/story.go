// Package story runs tests that are kept as text, in a package's testdata/*.story.
//
// A line that starts in the first column is a command, or with # a comment. The indented lines below a command are
// what it must print. Running the test with -rewrite puts the actual output there, to be reviewed as a diff.
package story

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var rewrite = flag.Bool("rewrite", false, "write the output of each story into its file")

// Commands holds what a story can do, by the first word of a line.
type Commands map[string]func(*Line)

// Story collects the output of the command that is running.
type Story struct {
	current *Line
	output  []string
	renames []string
}

// Printf adds a line to the output.
func (s *Story) Printf(format string, args ...any) {
	s.output = append(s.output, fmt.Sprintf(format, args...))
}

// Rename shows a random id under a readable name, in the running command's output and all that follows.
func (s *Story) Rename(id, name string) { s.renames = append(s.renames, id, name) }

// Run plays each story of the package as a subtest. It calls begin anew for each.
func Run(t *testing.T, begin func(*Story) Commands) {
	paths, _ := filepath.Glob("testdata/*.story")
	if len(paths) == 0 {
		t.Fatal("there is no testdata/*.story")
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".story"), func(t *testing.T) {
			text, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			actual, err := play(string(text), begin, *rewrite)
			if err != nil {
				t.Fatalf("%s:%v", path, err)
			}
			if *rewrite {
				if err := os.WriteFile(path, []byte(actual), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}

// play returns the story with its actual output. Unless it is lenient, it stops where that differs from the text.
func play(text string, begin func(*Story) Commands, lenient bool) (actual string, err error) {
	s := &Story{}
	commands := begin(s)
	lines := strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n")
	var played []string
	for i := 0; i < len(lines); {
		number, line := i+1, strings.TrimSpace(lines[i])
		var want []string
		for i++; i < len(lines) && isOutput(lines[i]); i++ {
			want = append(want, "  "+strings.TrimSpace(lines[i]))
		}
		got, err := s.do(commands, line)
		if err != nil {
			return "", fmt.Errorf("%d: %s: %w", number, line, err)
		}
		if !lenient && !slices.Equal(got, want) {
			return "", fmt.Errorf("%d: %s\nprints:\n%s\nbut should print:\n%s",
				number, line, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		played = append(append(played, line), got...)
	}
	return strings.Join(played, "\n"), nil
}

func isOutput(line string) bool {
	return strings.IndexFunc(line, func(r rune) bool { return r > ' ' }) > 0
}

func (s *Story) do(commands Commands, text string) (output []string, err error) {
	if text == "" || text[0] == '#' {
		return nil, nil
	}
	words := strings.Fields(text)
	command := commands[words[0]]
	if command == nil {
		return nil, fmt.Errorf("there is no command %q", words[0])
	}
	s.current, s.output = &Line{story: s, text: text, unread: words[1:]}, nil
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case badLine:
			err = failure
		default:
			panic(failure)
		}
	}()
	if command(s.current); len(s.current.unread) > 0 {
		return nil, fmt.Errorf("the command has no use for %q", s.current.unread)
	}
	renamer := strings.NewReplacer(s.renames...)
	for _, line := range s.output {
		output = append(output, "  "+strings.TrimSpace(renamer.Replace(line)))
	}
	return output, nil
}
