package main

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ksim/ksim/internal/control"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps"
)

const (
	moduleRoot       = "../.."
	updateAPICommand = "go test ./cmd/ksim -run PromisedAPI -update-api"
)

var updateAPI = flag.Bool("update-api", false, "add what is new to the lists in api/")

func TestPromisedAPI(t *testing.T) {
	for name, list := range map[string]func(*testing.T) []string{
		"go.txt": goLines, "flags.txt": flagLines, "routes.txt": routeLines, "json.txt": jsonLines, "steps.txt": stepLines,
	} {
		t.Run(name, func(t *testing.T) {
			for _, problem := range checkPromises(t, filepath.Join(moduleRoot, "api", name), list(t), *updateAPI) {
				t.Error(problem)
			}
		})
	}
}

// checkPromises compares a file's lines with what holds now. An update adds lines, and never removes one.
func checkPromises(t *testing.T, path string, current []string, update bool) (problems []string) {
	promised := strings.FieldsFunc(readText(t, path), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range promised {
		if !slices.Contains(current, line) {
			problems = append(problems, "removed or changed, which breaks users: "+line)
		}
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(promised, current))))
	if update {
		if err := os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if added := slices.DeleteFunc(all, func(line string) bool { return slices.Contains(promised, line) }); len(added) > 0 {
		problems = append(problems, fmt.Sprintf("new; to promise it, run %s\n%s", updateAPICommand, strings.Join(added, "\n")))
	}
	return problems
}

func TestUpdatingThePromisesDropsNone(t *testing.T) {
	path, current := tempFile(t, "list.txt", "gone\nkept\n"), []string{"new", "kept"}
	broken := "removed or changed, which breaks users: gone"
	got := [][]string{checkPromises(t, path, current, false), checkPromises(t, path, current, true), checkPromises(t, path, current, false)}
	if diff := cmp.Diff([][]string{{broken, "new; to promise it, run " + updateAPICommand + "\nnew"}, {broken}, {broken}}, got); diff != "" {
		t.Error(diff)
	}
}

func readText(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// sources returns the Go files that match a pattern under the module's root, apart from tests.
func sources(t *testing.T, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(moduleRoot, pattern, "*.go"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no source in %s: %v", pattern, err)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") })
}

func flagLines(*testing.T) (lines []string) {
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		lines = append(lines, command.CommandPath())
		command.LocalFlags().VisitAll(func(f *pflag.Flag) {
			lines = append(lines, fmt.Sprintf("%s --%s %s, default %q", command.CommandPath(), f.Name, f.Value.Type(), f.DefValue))
			if f.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("%s --%s is also -%s", command.CommandPath(), f.Name, f.Shorthand))
			}
		})
		for _, sub := range command.Commands() {
			visit(sub)
		}
	}
	visit(newRoot())
	return lines
}

// pageRoutes feed the live timeline alone, and may change with it.
var pageRoutes = []string{"GET /records", "GET /timeline.json", "GET /vocabulary.json"}

// routeLines asks the endpoint for each path that its source names, as a ServeMux cannot list them.
func routeLines(t *testing.T) (lines []string) {
	host, err := steps.NewOffline(core.Options{Brokers: 1})
	if err != nil {
		t.Fatal(err)
	}
	handler, path := control.Handler(&steps.Runner{Host: host}), regexp.MustCompile(`"(?:[A-Z]+ )?(/[\w./]*)(?:\{\$\})?"`)
	for _, file := range sources(t, "internal/control") {
		for _, match := range path.FindAllStringSubmatch(readText(t, file), -1) {
			for _, method := range []string{http.MethodGet, http.MethodPost} {
				request := httptest.NewRequest(method, "http://localhost"+match[1], nil)
				answer := httptest.NewRecorder()
				if handler.ServeHTTP(answer, request); answer.Code != http.StatusMethodNotAllowed && answer.Body.String() != "404 page not found\n" {
					lines = append(lines, method+" "+match[1])
				}
			}
		}
	}
	return slices.DeleteFunc(lines, func(line string) bool { return slices.Contains(pageRoutes, line) })
}

func stepLines(*testing.T) (lines []string) {
	for _, d := range steps.Definitions() {
		lines = append(lines, usageLines("step "+d.Verb, d.Usage)...)
	}
	for _, s := range steps.Subjects() {
		lines = append(lines, usageLines("subject "+s.Name, s.Usage)...)
		for _, f := range s.Fields {
			lines = append(lines, fmt.Sprintf("subject %s has %s", s.Name, f.Name))
			for _, choice := range f.Choices {
				lines = append(lines, fmt.Sprintf("subject %s has %s=%s", s.Name, f.Name, choice))
			}
		}
	}
	return lines
}

// usageLines gives each part of a usage a line, so that a new option or choice changes no other line.
func usageLines(name, usage string) []string {
	lines := []string{name}
	for _, part := range strings.Fields(strings.NewReplacer("[", "", "]", "", "(", "", ")", "", "...", "").Replace(usage)) {
		key := ""
		if before, choices, _ := strings.Cut(part, "="); strings.Count(part, "=") == 1 {
			key, part = before+"=", choices
		}
		for choice := range strings.FieldsFuncSeq(part, func(r rune) bool { return r == '|' }) {
			lines = append(lines, name+" takes "+placeholder.ReplaceAllString(key+choice, "="))
		}
	}
	return lines
}

// placeholder matches the N of count=N, whose name is no promise.
var placeholder = regexp.MustCompile(`=[A-Z].*`)
