//go:build long

package oracle

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// plantedVariable names the bug that is switched on, in a build that has them all.
const plantedVariable = "KSIM_PLANTED_BUG"

// plant is a bug, as a change to the text of a file of the audit. In wrong, BUG says whether it is switched on, and
// RIGHT stands for the text as it was.
type plant struct{ name, file, right, wrong, disagreement string }

var plants = []plant{
	{"a stale replica's trim excuses a loss", "ledger/partition.go",
		"b.epoch < p.line.Epoch && end > b.deleted", "!BUG && RIGHT", "lost is too low"},
	{"no election is awaited", "ledger/elections.go",
		"len(v.electable) == 0", "BUG || RIGHT", "lost before heal and settle is too low"},
	{"a retry's other copy excuses no loss", "ledger/families.go",
		"v.Partition == accounted", "!BUG && RIGHT", "lost is too high"},
	{"producers with one client id are one", "retries/connection.go",
		"verdict := Perhaps", "if BUG { return Surely }; RIGHT", "reordered is too high"},
	{"a real producer's retries are not sought", "retries/recognise.go",
		"w.recogniseResend() || w.recognise()", "!BUG && (RIGHT)", "duplicated is too low"},
	{"equal records leave no doubt", "retries/copies.go",
		"{ return k.shared }", "{ return k.shared && !BUG }", "duplicated is too high"},
	{"a late EndTxn is no finding", "ledger/transactions.go",
		"t.unasked && t.first.Partition != nil", "!BUG && RIGHT", "misapplied_transactions is too low"},
	{"a commit skips nothing", "ledger/reads.go",
		"len(unread) == 0 || p.ledger.readerCount", "BUG || RIGHT", "skipped is too low"},
	{"any fetch under a member's client id is its own", "ledger/disputes.go",
		"suspicion := c.suspect(r, client, own, claimed)", `RIGHT; if BUG { suspicion.why = "" }`, "skipped is too low"},
	{"a commit is never lost", "ledger/commits.go",
		"left == c.offset", "BUG || RIGHT", "lost_commits is too low"},
}

// TestPlantedBugsAreFound runs itself again, with a ledger that has the bugs.
func TestPlantedBugsAreFound(t *testing.T) {
	if os.Getenv(plantedVariable) == "" {
		command := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay(t), "-vet=off", "-tags", "long",
			"-count=1", "-v", "-run", "^"+t.Name()+"$", ".")
		command.Env = append(os.Environ(), plantedVariable+"=none")
		output, err := command.CombinedOutput()
		if t.Logf("%s", output); err != nil {
			t.Error(err)
		}
		return
	}
	for _, p := range plants {
		t.Setenv(plantedVariable, p.name)
		if n := p.firstScript(); n < 0 {
			t.Errorf("%s: no script finds that %s", p.name, p.disagreement)
		} else {
			t.Logf("%s: script %d finds that %s", p.name, n, p.disagreement)
		}
	}
}

// firstScript returns the number of the first that shows the bug, or -1.
func (p plant) firstScript() int {
	for n := range *scriptCount {
		for _, s := range []script{scripts.Example(n), readerScripts.Example(n)} {
			o, err := play(s.lines)
			if err == nil && slices.ContainsFunc(o.disagreements(), func(d disagreement) bool { return d.name == p.disagreement }) {
				return n
			}
		}
	}
	return -1
}

// overlay writes the changed files beside the source tree, and returns the argument of -overlay.
func overlay(t *testing.T) string {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	internal, err := filepath.Abs("..")
	must(err)
	const switchSource = "package %s\nimport \"os\"\nfunc planted(name string) bool { return os.Getenv(%q) == name }"
	sources := map[string]string{}
	for _, p := range plants {
		pkg := filepath.Dir(p.file)
		sources[pkg+"/planted.go"] = fmt.Sprintf(switchSource, pkg, plantedVariable)
		if sources[p.file] == "" {
			source, err := os.ReadFile(filepath.Join(internal, p.file))
			must(err)
			sources[p.file] = string(source)
		}
		if n := strings.Count(sources[p.file], p.right); n != 1 {
			t.Fatalf("the bug no longer applies: %s has %q %d times, not once", p.file, p.right, n)
		}
		wrong := strings.NewReplacer("BUG", fmt.Sprintf("planted(%q)", p.name), "RIGHT", p.right).Replace(p.wrong)
		sources[p.file] = strings.Replace(sources[p.file], p.right, wrong, 1)
	}
	dir, replace := t.TempDir(), map[string]string{}
	for file, source := range sources {
		changed := filepath.Join(dir, strings.ReplaceAll(file, "/", "-"))
		replace[filepath.Join(internal, file)] = changed
		must(os.WriteFile(changed, []byte(source), 0o644))
	}
	content, err := json.Marshal(map[string]any{"Replace": replace})
	must(err)
	must(os.WriteFile(filepath.Join(dir, "overlay.json"), content, 0o644))
	return filepath.Join(dir, "overlay.json")
}
