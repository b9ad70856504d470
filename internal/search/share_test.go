package search

import (
	"testing"

	"github.com/ksim/ksim/internal/chaos"
	"github.com/ksim/ksim/internal/testseed"
)

func TestAShareGroupPassesOverRecordsOnlyIfItStartsAtLatest(t *testing.T) {
	testseed.SkipUnderRace(t)
	o := Options{Workload: Share, Settings: safe, MaxCrashed: chaos.NoLimit, Seed: 1, Runs: 30}
	wantClean(t, o)
	o.Settings = append([]string{"share.auto.offset.reset=latest"}, safe...)
	f := mustRun(t, o).Failure
	if f == nil || f.Kind != PassedOver {
		t.Fatalf("want a skipped record, got %+v", f)
	}
	wantReplay(t, f)
}
