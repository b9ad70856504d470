//go:build adoption

// Package manual runs every block of code in the project's Markdown files, and follows their links.
// The words after a block's opening fence say how it is run:
//
//	ksim               a script that `ksim run` passes, or with exit=1 fails
//	sh                 commands, run in the page's own shell and empty folder; with in=clone, in the checkout
//	sh ci              commands that CI's scripts hold word for word
//	sh norun="REASON"  commands that cannot run here; the flags, paths and tests that they name must exist
//	text               what the block before it printed; ... stands for anything
//	ANY from=PATH      an excerpt of a file that tests run; a line with ... skips some
//	ANY file=NAME      a file for the page's later commands
//	ANY norun="REASON" neither a command nor a script, such as a diagram; it is not checked
//
// A command that must fail ends in a comment such as "# exit 1". `ksim serve` runs on until the
// page's next one, and the ports that the manual uses stand for free ones.
package manual

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// root is the checkout, and ksim the command built from it.
var root, ksim string

func TestMain(m *testing.M) {
	if err := runWithCommand(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithCommand(m *testing.M) (err error) {
	if root, err = filepath.Abs("../.."); err != nil {
		return err
	}
	bin, err := os.MkdirTemp("", "ksim-manual-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(bin)
	ksim = filepath.Join(bin, "ksim")
	if output, err := exec.Command("go", "-C", root, "build", "-o", ksim, "./cmd/ksim").CombinedOutput(); err != nil {
		return fmt.Errorf("building the command: %w\n%s", err, output)
	}
	if m.Run() != 0 {
		return errors.New("conformance/manual/manual_test.go says how to mark a block")
	}
	return nil
}

// projectFiles lists the files that match some patterns, apart from those that git ignores.
func projectFiles(patterns ...string) ([]string, error) {
	output, err := exec.Command("git", append([]string{"-C", root, "ls-files", "--cached", "--others", "--exclude-standard", "--"}, patterns...)...).Output()
	return strings.Fields(string(output)), err
}

func TestManual(t *testing.T) {
	paths, err := projectFiles("*.md")
	if err != nil || !slices.Contains(paths, "README.md") {
		t.Fatalf("the pages are %v: %v", paths, err)
	}
	for _, path := range paths {
		t.Run(strings.ReplaceAll(path, "/", "_"), func(t *testing.T) {
			t.Parallel()
			if err := checkPage(t, filepath.Join(root, path)); err != nil {
				t.Error(err)
			}
		})
	}
}

func checkPage(t *testing.T, path string) error {
	p, err := readPage(path)
	if err != nil {
		return err
	}
	var problems []error
	for _, link := range p.links {
		if err := p.checkLink(link); err != nil {
			problems = append(problems, fmt.Errorf("%s: the link to %s: %w", path, link, err))
		}
	}
	s := newShell(t)
	for i, b := range p.blocks {
		if err := checkBlock(s, b, p.blocks[i+1:]); err != nil {
			problems = append(problems, fmt.Errorf("%s:%d: %w", path, b.line, err))
		}
	}
	return errors.Join(problems...)
}

func checkBlock(s *shell, b block, later []block) error {
	switch {
	case b.has("norun") && b.marks["norun"] == "":
		return errors.New("norun needs a reason")
	case b.has("from"):
		return checkExcerpt(b)
	case b.has("file"):
		uses := func(l block) bool {
			return (isRun(l) || l.language == "ksim") && strings.Contains(l.text, b.marks["file"])
		}
		if !slices.ContainsFunc(later, uses) {
			return fmt.Errorf("no later command uses %s", b.marks["file"])
		}
		return s.save(b.marks["file"], b.text)
	case b.language == "ksim":
		return errors.Join(s.save("block.ksim", b.text), s.run("ksim run block.ksim # exit "+cmp.Or(b.marks["exit"], "0"), false))
	case isRun(b):
		return s.run(b.text, b.marks["in"] == "clone")
	case b.language == "sh" && b.has("ci"):
		return checkCIHolds(b.text)
	case b.language == "sh":
		return checkNames(b.text)
	case b.has("norun"):
		return nil
	case b.language == "text":
		return checkOutput(b.text, s.output())
	}
	return errors.New("nothing runs this block")
}

func isRun(b block) bool {
	return b.language == "sh" && !b.has("ci") && !b.has("norun") && !b.has("from") && !b.has("file")
}

var (
	runByTests = regexp.MustCompile(`_test\.go$|^(recipes|python/tests|node/test|scenarios/examples|conformance)/`)
	gap        = regexp.MustCompile(`^(// |# )?\.\.\.$`)
)

func checkExcerpt(b block) error {
	path := b.marks["from"]
	if !runByTests.MatchString(path) {
		return fmt.Errorf("no test runs %s", path)
	}
	source, err := os.ReadFile(filepath.Join(root, path))
	if err != nil {
		return err
	}
	pattern := `(?m)^`
	for _, line := range lines(b.text) {
		if gap.MatchString(line) {
			pattern += `(?:.*\n)*?`
		} else {
			pattern += regexp.QuoteMeta(line) + `\n`
		}
	}
	if !regexp.MustCompile(pattern).MatchString(strings.Join(lines(string(source)), "\n") + "\n") {
		return fmt.Errorf("%s does not hold this block", path)
	}
	return nil
}

func checkOutput(shown, printed string) error {
	rest := lines(printed)
	for _, line := range lines(shown) {
		pattern := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, ".*") + "$")
		i := slices.IndexFunc(rest, pattern.MatchString)
		if i < 0 {
			return fmt.Errorf("the line %q is not, or not in its place, in what the block before printed:\n%s", line, printed)
		}
		rest = rest[i+1:]
	}
	return nil
}

// lines leaves out blank ones, and evens out the spacing of the rest.
func lines(text string) (kept []string) {
	for line := range strings.Lines(text) {
		if words := strings.Fields(line); len(words) > 0 {
			kept = append(kept, strings.Join(words, " "))
		}
	}
	return kept
}

func TestAWrongPageFails(t *testing.T) {
	fence := func(info, text string) string { return "```" + info + "\n" + text + "\n```\n" }
	for want, content := range map[string]string{
		"nothing runs":     fence("go", "c.Kill(1)"),
		"expect broker 1":  fence("ksim", "expect broker 1 state=down"),
		"status 0, not 1":  fence("sh", "ksim examples # exit 1"),
		"status 2, not 0":  fence("sh", "ksim exampels | cat"),
		"ksim serve ended": fence("sh", "ksim serve --brokers 0"),
		`the line "two"`:   fence("sh", "echo one") + fence("text", "two"),
		"does not hold":    fence("go from=layout_test.go", "import (\n...\npackage ksim_test"),
		"no test runs":     fence("text from=LICENSE", "Apache License"),
		"no later command": fence("json file=a.json", "{}"),
		"CI does not run":  fence("sh ci", "go test ./absent"),
		"needs a reason":   fence("sh norun", "docker ps"),
		"--absent":         fence(`sh norun="slow"`, "ksim explore --absent"),
		"./absent":         fence(`sh norun="slow"`, "go -C conformance test ./absent"),
		"matches Absent":   fence(`sh norun="slow"`, "go test -run Absent ./broker"),
		"no such heading":  "# One\n[two](#two)",
		"absent.md":        "| a |\n|---|\n| [b](absent.md) |",
	} {
		path := filepath.Join(t.TempDir(), "page.md")
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
		if err := checkPage(t, path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q, for:\n%s", err, want, content)
		}
	}
}
