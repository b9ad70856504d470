//go:build adoption

// Package adoption checks what adding ksim does to a user's module.
package adoption

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	ksim  = "github.com/ksim/ksim"
	franz = "github.com/twmb/franz-go"
)

func goIn(t *testing.T, dir string, arguments ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), "go", arguments...)
	command.Dir, command.Stderr = dir, &stderr
	output, err := command.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s%s", strings.Join(arguments, " "), err, output, &stderr)
	}
	return strings.TrimSpace(string(output))
}

func TestAddingKsimLeavesFranzGoAsItIs(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	app := t.TempDir()
	if err := os.CopyFS(app, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	goIn(t, app, "mod", "init", "example.com/app")
	goIn(t, app, "mod", "edit", "-require", franz+"@v1.18.1", "-require", ksim+"@v0.0.0", "-replace", ksim+"="+root)
	goIn(t, app, "mod", "tidy")
	if got := goIn(t, app, "list", "-m", "-f", "{{.Version}}", franz); got != "v1.18.1" {
		t.Errorf("franz-go went from v1.18.1 to %s", got)
	}
	if output := goIn(t, app, "test", "-v", "."); !strings.Contains(output, "--- PASS: TestOrder") {
		t.Errorf("the module's test did not run:\n%s", output)
	}
}

// kgo would be compiled into tests of other clients, and rapid would add its flags to every test.
func TestBrokerLinksNeitherKgoNorRapid(t *testing.T) {
	linked := strings.Fields(goIn(t, "../..", "list", "-deps", "./broker"))
	for name, want := range map[string]bool{franz + "/pkg/kmsg": true, franz + "/pkg/kgo": false, "pgregory.net/rapid": false} {
		if got := slices.Contains(linked, name); got != want {
			t.Errorf("broker links %s: got %t, want %t", name, got, want)
		}
	}
}
