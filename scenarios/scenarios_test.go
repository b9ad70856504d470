package scenarios_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/ksim/ksim/scenarios"
)

func TestExamples(t *testing.T) { scenarios.Run(t, "examples/*.ksim") }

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
