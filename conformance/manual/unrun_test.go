//go:build adoption

package manual

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// commandsOf returns the words of each simple command, with variables left empty.
func commandsOf(text string) (commands [][]string, err error) {
	file, err := parse(text)
	if err != nil {
		return nil, err
	}
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			var words []string
			for _, arg := range call.Args {
				word, _ := expand.Literal(nil, arg) // one that only running tells stays empty
				words = append(words, word)
			}
			commands = append(commands, words)
		}
	}
	return commands, nil
}

func checkCIHolds(text string) error {
	scripts, err := projectFiles(".ci/*", "*.sh")
	if err != nil {
		return err
	}
	run := [][]string{{".ci/run"}}
	for _, path := range scripts {
		source, err := os.ReadFile(filepath.Join(root, path))
		if err != nil {
			return err
		}
		commands, _ := commandsOf(string(source)) // a file that is not a script runs nothing
		run = append(run, commands...)
	}
	shown, err := commandsOf(text)
	for _, words := range shown {
		if !slices.ContainsFunc(run, func(other []string) bool { return slices.Equal(other, words) }) {
			err = errors.Join(err, fmt.Errorf("CI does not run %q", words))
		}
	}
	return err
}

// checkNames checks of commands what it can without running them.
func checkNames(text string) error {
	commands, err := commandsOf(text)
	for _, words := range commands {
		switch {
		case words[0] == "ksim":
			err = errors.Join(err, checkFlags(words[1:]))
		case words[0] == "go":
			err = errors.Join(err, checkGo(words[1:]))
		case strings.Contains(words[0], "/"):
			_, missing := os.Stat(filepath.Join(root, words[0]))
			err = errors.Join(err, missing)
		}
	}
	return err
}

// checkFlags asks for help, which the command gives only once it has parsed its flags.
func checkFlags(args []string) error {
	if output, err := exec.Command(ksim, slices.Insert(args, min(1, len(args)), "--help")...).CombinedOutput(); err != nil {
		return errors.New(string(output))
	}
	return nil
}

func checkGo(args []string) error {
	dir := root
	if len(args) > 1 && args[0] == "-C" {
		dir = filepath.Join(root, args[1])
	}
	var tests []string
	for _, arg := range args {
		if !strings.HasPrefix(arg, "./") {
			continue
		}
		folder, recursive := strings.CutSuffix(arg, "...")
		if _, err := os.Stat(filepath.Join(dir, folder)); err != nil {
			return fmt.Errorf("%s: %w", arg, err)
		}
		names, err := testsIn(filepath.Join(dir, folder), recursive)
		if err != nil {
			return err
		}
		tests = append(tests, names...)
	}
	for i, arg := range args[:max(len(args)-1, 0)] {
		if top, _, _ := strings.Cut(args[i+1], "/"); slices.Contains([]string{"-run", "-bench", "-fuzz"}, arg) && top != "^$" {
			if pattern, err := regexp.Compile(top); err != nil || !slices.ContainsFunc(tests, pattern.MatchString) {
				return errors.Join(err, fmt.Errorf("no test of the packages matches %s", top))
			}
		}
	}
	return nil
}

var testName = regexp.MustCompile(`(?m)^func ((?:Test|Benchmark|Fuzz|Example)\w*)`)

// testsIn reads the source, so it sees the tests behind any build tag.
func testsIn(dir string, recursive bool) (names []string, err error) {
	pattern := "*_test.go"
	if recursive {
		pattern = "**/" + pattern
	}
	paths, err := projectFiles(":(glob)" + filepath.Join(dir, pattern))
	for _, path := range paths {
		source, unread := os.ReadFile(filepath.Join(root, path))
		err = errors.Join(err, unread)
		for _, match := range testName.FindAllSubmatch(source, -1) {
			names = append(names, string(match[1]))
		}
	}
	return names, err
}
