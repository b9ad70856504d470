//go:build long

package search

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/chaos"
)

func TestLongSafeSettingsAreClean(t *testing.T) {
	t.Log(wantClean(t, Options{Settings: safe, MaxCrashed: chaos.NoLimit, Seed: 1, Runs: 100_000}))
}

func TestLongEveryFaultIsSurvivedIfOneBrokerCrashes(t *testing.T) {
	// No setting saves a consumer from a leader's corrupt batch.
	kinds := slices.DeleteFunc(chaos.Kinds(), func(kind string) bool { return kind == "corrupt" })
	t.Log(wantClean(t, Options{Settings: safe, Brokers: 4, Faults: kinds, MaxCrashed: 1, Runs: 10_000}))
}

func TestLongLossesShrinkForAnySeed(t *testing.T) {
	for name, o := range losing {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for o.Seed = range uint64(10) {
				wantShortLoss(t, o)
			}
		})
	}
}

// plant is a bug, as a change to the text of one source file. kind is the failure that it must
// cause, or "" for any.
type plant struct {
	name, file, right, wrong string
	kind                     Kind
}

var plants = []plant{
	{"acknowledges before the high watermark", "internal/core/node/replicated_write.go",
		"part.Log.HighWatermark() <= last", "part.Log.End() <= last", ""},
	{"skips truncation", "replication/fetch.go",
		"known.Epoch < at.LastEpoch || known.End < at.Offset", "false", BrokenInvariant},
	{"keeps the epoch for a new leader", "isr/election.go",
		"next.LeaderEpoch++", "", BrokenInvariant},
	{"trusts a broker that lost power", "internal/controller/brokers.go",
		"c.distrust(r.ID)", "", Loss},
	{"never repeats a lost call to the controller", "internal/core/controllerlink/calls.go",
		"lost := l.lostCalls", "lost := l.lostCalls[:0]", NoConvergence},
}

var transactionPlants = []plant{
	{"lets readers into an open transaction", "replication/transactions.go",
		"min(l.highWatermark, l.producers.oldestOpen())", "l.highWatermark", AbortedRead},
	{"keeps the offsets of an aborted transaction", "groups/transactions.go",
		"r.Commit && offsets[i].value != nil", "offsets[i].value != nil", Loss},
	// The transaction hangs, or else the producer's next marker decides it, rightly or not.
	{"forgets the markers that its predecessor owed", "internal/txn/coordinator.go",
		"c.watch(e); e.ending()", "c.watch(e); false", ""},
}

// TestLongSearchPasses is what each planted bug must make fail. Without a bug it is their control.
func TestLongSearchPasses(t *testing.T) {
	// Whom the controller trusts matters only once the other brokers are out too, which stall alone never does.
	for _, o := range []Options{{MaxCrashed: chaos.NoLimit}, {Faults: []string{"stall", "isolate", "stop", "pause", "powerloss"}, MaxCrashed: 1}} {
		wantNoFinding(t, o)
	}
}

// TestLongTransactionSearchPasses is the same for the bugs in transactions.
func TestLongTransactionSearchPasses(t *testing.T) {
	wantNoFinding(t, Options{Workload: Transactions, KafkaVersion: keepsMarkers, MaxCrashed: chaos.NoLimit})
}

func wantNoFinding(t *testing.T, o Options) {
	o.Settings, o.Runs = safe, 2000
	if f := mustRun(t, o).Failure; f != nil {
		wantReplay(t, f)
		if !t.Failed() {
			t.Fatalf("the search finds: %s\n%s", f.Kind, f.Script)
		}
	}
}

func TestLongPlantedBugsAreFound(t *testing.T) { wantFound(t, plants, "TestLongSearchPasses") }

func TestLongPlantedTransactionBugsAreFound(t *testing.T) {
	wantFound(t, transactionPlants, "TestLongTransactionSearchPasses")
}

func wantFound(t *testing.T, plants []plant, control string) {
	for _, p := range plants {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			command := exec.CommandContext(t.Context(), "go", "test", "-overlay", p.overlay(t), "-vet=off", "-tags", "long", "-timeout", "10m", "-run", "^"+control+"$", ".")
			output, err := command.CombinedOutput()
			if t.Logf("%s", output); err == nil || !strings.Contains(string(output), "the search finds: "+string(p.kind)) {
				t.Errorf("want the search to find a failure (%s) that replays; go test ends with %v", p.kind, err)
			}
		})
	}
}

// overlay writes the changed file beside the source tree, and returns the argument of -overlay.
func (p plant) overlay(t *testing.T) string {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	path, err := filepath.Abs(filepath.Join("..", "..", p.file))
	must(err)
	source, err := os.ReadFile(path)
	must(err)
	if n := strings.Count(string(source), p.right); n != 1 {
		t.Fatalf("the bug no longer applies: %s has %q %d times, not once", p.file, p.right, n)
	}
	dir := t.TempDir()
	changed, overlay := filepath.Join(dir, "planted.go"), filepath.Join(dir, "overlay.json")
	must(os.WriteFile(changed, []byte(strings.Replace(string(source), p.right, p.wrong, 1)), 0o644))
	content, err := json.Marshal(map[string]any{"Replace": map[string]string{path: changed}})
	must(err)
	must(os.WriteFile(overlay, content, 0o644))
	return overlay
}

func TestLongFailureByADroppedMarkerNamesTheRegression(t *testing.T) {
	f := mustRun(t, Options{Workload: Transactions, Settings: safe, MaxCrashed: chaos.NoLimit, Seed: 1, Runs: 200}).Failure
	if f == nil || !strings.Contains(f.Reason, "KAFKA-20734") || !strings.Contains(f.Reason, "which "+keepsMarkers+" does not have") {
		t.Fatalf("got %+v", f)
	}
}
