// Package oracle holds only tests. They run random scripts, work out from what the simulated clients were told and
// from the replicas' logs what became of each record, and compare that with the audit. They do not import the ledger.
package oracle

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/ksim/ksim/internal/testseed"
)

func TestTheAuditAgreesWithTheOracle(t *testing.T) {
	t.Parallel()
	wantAgreement(t, scripts, 0, testseed.Repeats(60))
	wantAgreement(t, readerScripts, 0, testseed.Repeats(30))
}

// Each file in testdata is a script on which the two once disagreed.
func TestHardCases(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("testdata/*.ksim") // the pattern is sound
	if len(paths) == 0 {
		t.Fatal("there are none")
	}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		o, err := play(strings.Split(string(text), "\n"))
		if all := o.disagreements(); err != nil || len(all) > 0 {
			t.Errorf("%s: %v %v", path, err, all)
		}
	}
}

// wantAgreement runs scripts by their numbers. Of each kind of disagreement it shrinks and shows the first few.
func wantAgreement(t *testing.T, scripts *rapid.Generator[script], first, count int) *statistics {
	const shown = 3
	var (
		mu      sync.Mutex
		stats   statistics
		failing = map[string][]int{}
		workers sync.WaitGroup
	)
	for worker := range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := first + worker; n < first+count; n += runtime.GOMAXPROCS(0) {
				s := scripts.Example(n)
				o, err := play(s.lines)
				if err != nil {
					t.Errorf("script %d: %v\n%s", n, err, strings.Join(s.lines, "\n"))
					continue
				}
				mu.Lock()
				stats.add(s, o)
				for _, d := range o.disagreements() {
					failing[d.name] = append(failing[d.name], n)
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	for name, numbers := range failing {
		slices.Sort(numbers)
		t.Errorf("%s in %d scripts, first %v", name, len(numbers), numbers[:min(shown, len(numbers))])
		for _, n := range numbers[:min(shown, len(numbers))] {
			t.Logf("script %d, shrunk:\n%s", n, explain(scripts.Example(n).lines, name))
		}
	}
	return &stats
}
