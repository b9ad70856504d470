package scenarios_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/ksim/ksim/scenarios"
)

func TestExamples(t *testing.T) { scenarios.Run(t, "examples/*.ksim") }

func TestEachScriptOnThePageOfSymptomsIsAnExample(t *testing.T) {
	page, err := os.ReadFile("../docs/symptoms.md")
	links := regexp.MustCompile(`\[([^]]+)]\(\.\./scenarios/examples/([^)]+)\)`).FindAllStringSubmatch(string(page), -1)
	if len(links) == 0 {
		t.Fatalf("the page links to no script: %v", err)
	}
	for _, link := range links {
		if _, err := fs.Stat(scenarios.Examples(), link[2]); err != nil || link[1]+".ksim" != link[2] {
			t.Errorf("%s is no example of that name: %v", link[0], err)
		}
	}
}

func TestTheExampleOfALoadBalancerFailsWithoutOne(t *testing.T) {
	text, _ := fs.ReadFile(scenarios.Examples(), "load-balancer.ksim")
	before, found := strings.CutSuffix(string(text), "acknowledged=1\n")
	if !found {
		t.Fatalf("the example ends otherwise:\n%s", text)
	}
	path := filepath.Join(t.TempDir(), "without.ksim")
	without := strings.Replace(before, "cluster load-balancer", "cluster", 1) + "failed=1\n"
	if err := os.WriteFile(path, []byte(without), 0o600); err != nil {
		t.Fatal(err)
	}
	scenarios.Run(t, path)
}

func TestScriptsOfOneNameEachKeepTheirPage(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("KSIM_HTML", filepath.Join(dir, "pages"))
	if err := os.CopyFS(dir, fstest.MapFS{"a/s.ksim": {Data: []byte("topic apples")}, "b/s.ksim": {Data: []byte("topic pears")}}); err != nil {
		t.Fatal(err)
	}
	scenarios.Run(t, filepath.Join(dir, "*", "s.ksim"))
	for name, want := range map[string]string{"s.html": "topic apples", "s.2.html": "topic pears"} {
		if page, err := os.ReadFile(filepath.Join(dir, "pages", name)); !strings.Contains(string(page), want) {
			t.Errorf("%s lacks %q: %v", name, want, err)
		}
	}
}
