//go:build long

package oracle

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/ksim/ksim/audit"
)

var (
	scriptCount = flag.Int("scripts", 10_000, "how many random scripts to run")
	firstScript = flag.Int("first", 0, "the number of the first")
)

func TestLongTheAuditAgreesWithTheOracle(t *testing.T) {
	stats := wantAgreement(t, *firstScript, *scriptCount)
	t.Log(stats)
	for _, kind := range judged {
		if stats.scripts >= 2000 && stats.kinds[kind].occurred == 0 {
			t.Errorf("no script has %s, so the agreement says nothing about it", kind)
		}
	}
}

// plant is a bug, as a change to the text of a file of the ledger, and a count that it makes wrong.
type plant struct {
	name, file, right, wrong string
	kind                     audit.Kind
}

var plants = []plant{
	{"a stale replica's trim excuses a loss", "partition.go",
		"b.epoch < p.line.Epoch && end > b.deleted", "false", audit.Lost},
	{"no election is awaited", "elections.go",
		"len(v.electable) == 0", "true", audit.Lost},
	{"an equal record excuses a loss", "copies.go",
		"acknowledged && len(r.proofs) > 0 &&", "acknowledged && false &&", audit.Lost},
	{"producers with one client id are one", "connection.go",
		"verdict := perhaps", "verdict := perhaps\nif true { return surely }", audit.Reordered},
	{"a real producer's retries are not sought", "retries.go",
		"len(pr.kin) == 0 {\n\t\treturn false", "true {\n\t\treturn false", audit.Duplicated},
	{"a late EndTxn is no finding", "transactions.go",
		"t.unasked && t.first.Partition != nil", "false", audit.MisappliedTransaction},
	{"any reader reads for the group", "reads.go",
		`group := by.Origin.Group; group != ""`, `group := "g"; true`, audit.Skipped},
	{"a commit is never lost", "commits.go",
		"left == c.offset", "true", audit.LostCommit},
}

// TestPlantedBugsAreFound builds the ledger once for each, which takes too long for CI.
func TestPlantedBugsAreFound(t *testing.T) {
	for _, p := range plants {
		t.Run(p.name, func(t *testing.T) {
			output, _ := exec.CommandContext(t.Context(), "go", "test", "-overlay", p.overlay(t), "-vet=off", "-tags", "long",
				"-timeout", "5m", "-run", "^TestLong", ".", "-scripts", "2000").CombinedOutput()
			found := regexp.MustCompile(`: `+string(p.kind)+`\b.* is too \w+ in \d+ scripts`).FindAll(output, -1)
			if t.Logf("%s", found); len(found) == 0 {
				t.Errorf("the oracle finds nothing wrong with %s:\n%s", p.kind, output)
			}
		})
	}
}

// overlay writes the changed file beside the source tree, and returns the argument of -overlay.
func (p plant) overlay(t *testing.T) string {
	path, pathErr := filepath.Abs(filepath.Join("..", "ledger", p.file))
	source, readErr := os.ReadFile(path)
	changed, overlay := filepath.Join(t.TempDir(), p.file), filepath.Join(t.TempDir(), "overlay.json")
	content, jsonErr := json.Marshal(map[string]any{"Replace": map[string]string{path: changed}})
	if err := errors.Join(pathErr, readErr, jsonErr, os.WriteFile(overlay, content, 0o644),
		os.WriteFile(changed, []byte(strings.Replace(string(source), p.right, p.wrong, 1)), 0o644)); err != nil {
		t.Fatal(err)
	}
	if n := strings.Count(string(source), p.right); n != 1 {
		t.Fatalf("the bug no longer applies: %s has %q %d times, not once", p.file, p.right, n)
	}
	return overlay
}
