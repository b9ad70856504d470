package service

import (
	"testing"
	"time"

	"github.com/ksim/ksim/internal/outputs"
	"github.com/ksim/ksim/internal/steps"
)

func TestARunWithoutFaultsWaitsOnceForTheCommitOfATable(t *testing.T) {
	tiers, orders := partition{"tiers", 0}, partition{"orders", 0}
	h := &Harness{history: newHistory(), watch: newWatch(), inputs: []input{{partition: tiers}, {partition: orders}}}
	h.spec.Latency, h.history.inputPartitions = time.Second, map[string]int{"tiers": 1, "orders": 1}
	h.watch.grouped = map[string]bool{"tiers": true, "orders": true}
	for name, c := range map[string]struct {
		change   func(*view)
		finished bool
	}{
		"only the table lags":        {func(*view) {}, true},
		"its timer may yet fire":     {func(v *view) { v.idle-- }, false},
		"an output may yet follow":   {func(v *view) { v.quiet-- }, false},
		"the table has a commit":     {func(v *view) { v.offsets[tiers] = 1 }, false},
		"the last input is not done": {func(v *view) { v.offsets[orders] = 1 }, false},
		"a later stage lags":         {func(v *view) { v.lagging = append(v.lagging, "joined") }, false},
	} {
		v := &view{
			ready: true, fetched: true, records: make([]outputs.Record, 1), lagging: []string{"tiers"},
			ends: map[partition]int64{tiers: 2, orders: 2}, offsets: map[partition]int64{orders: 2},
			idle: commitTimer * time.Second, quiet: lingering * time.Second,
		}
		v.passed = v.offsets
		if c.change(v); h.hasFinished(v, steps.ServiceCheck{}, false) != c.finished {
			t.Errorf("%s: finished is %v", name, !c.finished)
		}
	}
}
