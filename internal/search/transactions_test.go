package search

import (
	"errors"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/chaos"
	"github.com/ksim/ksim/internal/testseed"
)

// keepsMarkers is the newest release that does not drop the marker of a partition without a leader.
const keepsMarkers = "4.0"

func TestTransactionsAreExactlyOnceWithSafeSettings(t *testing.T) {
	testseed.SkipUnderRace(t)
	r := wantClean(t, Options{Workload: Transactions, KafkaVersion: keepsMarkers, Settings: safe, MaxCrashed: chaos.NoLimit, Seed: 1, Runs: 60})
	if r.Acknowledged < r.Runs || r.Truncations == 0 || !strings.Contains(r.String(), "committed transactions during a fault") {
		t.Errorf("the runs were too tame:\n%v", r)
	}
}

func TestOffsetsOnOneDiskGiveDuplicates(t *testing.T) {
	testseed.SkipUnderRace(t)
	settings := []string{"min.insync.replicas=2", "offsets.topic.replication.factor=1"}
	f := mustRun(t, Options{Workload: Transactions, KafkaVersion: keepsMarkers, Settings: settings, Faults: []string{"wipe"}, MaxCrashed: 1, Seed: 1, Runs: 100}).Failure
	if f == nil || f.Kind != Duplicate {
		t.Fatalf("want a duplicate, got %+v", f)
	}
	wantReplay(t, f)
}

func TestASearchWithoutCommitsShowsNothing(t *testing.T) {
	_, err := Run(t.Context(), Options{Workload: Transactions, Faults: []string{"kill"}, MaxCrashed: 0, Runs: 4})
	if !errors.Is(err, ErrUntested) {
		t.Errorf("a search in which no fault strikes ends with %v", err)
	}
}
