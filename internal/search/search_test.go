package search

import (
	"context"
	"errors"
	"io"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/ksim/ksim/internal/chaos"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/testseed"
)

var (
	safe       = []string{"min.insync.replicas=2"}
	powerFails = []string{"stall", "powerloss"}
)

// losing holds the searches that must find a loss.
var losing = map[string]Options{
	"acks=0":           {Acks: "0", MaxCrashed: chaos.NoLimit},
	"acks=1":           {Acks: "1", MaxCrashed: chaos.NoLimit},
	"unclean election": {Settings: []string{"unclean.leader.election.enable=true"}, MaxCrashed: chaos.NoLimit},
	"one power loss":   {Faults: powerFails, MaxCrashed: 1},
	"all lose power":   {Faults: powerFails, Settings: safe, MaxCrashed: chaos.NoLimit},
}

func mustRun(t testing.TB, o Options) Result {
	t.Helper()
	result, err := Run(t.Context(), o)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// wantReplay runs a failure's script as `ksim run` does. Its last step must fail, after the same events.
func wantReplay(t *testing.T, f *Failure) {
	t.Helper()
	script, err := steps.Parse("found", f.Script)
	if err != nil {
		t.Fatal(err)
	}
	host, err := script.RunOffline(t.Context(), io.Discard)
	if at, ok := errors.AsType[*steps.LineError](err); !ok || !steps.IsUnmet(err) || at.Line != script.Steps[f.Steps-1].Line {
		t.Fatalf("the script ends with %v:\n%s", err, f.Script)
	}
	if diff := cmp.Diff(f.Trace, traceOf(host.Cluster)); diff != "" {
		t.Errorf("the replay differs (-found +replayed):\n%s", diff)
	}
}

func wantShortLoss(t *testing.T, o Options) *Failure {
	t.Helper()
	f := mustRun(t, o).Failure
	if f == nil || f.Kind != Loss || f.Steps > 10 {
		t.Fatalf("seed %d: want a loss in at most 10 steps, got %+v", o.Seed, f)
	}
	wantReplay(t, f)
	return f
}

func wantClean(t *testing.T, o Options) Result {
	t.Helper()
	r := mustRun(t, o)
	if r.Failure != nil || r.Runs != o.Runs {
		t.Fatalf("want %d clean runs:\n%v", o.Runs, r)
	}
	return r
}

func TestLossesAreFoundAndShrunk(t *testing.T) {
	testseed.SkipUnderRace(t)
	for name, o := range losing {
		t.Run(name, func(t *testing.T) { wantShortLoss(t, o) })
	}
}

func TestSafeSettingsAreClean(t *testing.T) {
	testseed.SkipUnderRace(t)
	r := wantClean(t, Options{Settings: safe, MaxCrashed: chaos.NoLimit, Runs: 200})
	if r.Elections == 0 || r.Truncations == 0 || r.ISRChanges == 0 {
		t.Errorf("the runs were too tame:\n%v", r)
	}
	wantClean(t, Options{Settings: safe, Faults: powerFails, MaxCrashed: 1, Runs: 100})
	wantClean(t, Options{Settings: []string{"min.insync.replicas=2", "flush.messages=1"}, Faults: powerFails, MaxCrashed: chaos.NoLimit, Runs: 100})
}

func TestEveryKindOfFaultIsDrawn(t *testing.T) {
	testseed.SkipUnderRace(t)
	for _, kind := range chaos.Kinds() {
		o, step := Options{Faults: []string{kind}, Brokers: 4, MaxCrashed: chaos.NoLimit}, chaos.StepOf(kind)
		if kind == "expire-locks" || kind == "move-share-coordinator" {
			o.Workload = Share
		} else if chaos.NeedsClients(kind) {
			o.Workload, o.KafkaVersion = Transactions, keepsMarkers
		}
		s, err := newSpace(o)
		if err != nil {
			t.Fatal(err)
		}
		var scripts string
		for run := range 5 {
			r := s.newWorker(t.Context()).execute(s.draw(run))
			if scripts += strings.Join(r.script, "\n"); r.err != nil || r.failed != "" && r.failed != Loss {
				t.Fatalf("%s: %v%s\n%s", kind, r.err, r.reason, scripts)
			}
		}
		if !strings.Contains(scripts, "\n"+step) {
			t.Errorf("%s is never drawn", kind)
		}
	}
}

func TestWorkersChangeNothing(t *testing.T) {
	for _, o := range []Options{{Settings: safe, Runs: 70}, {Settings: safe, Faults: []string{"stall", "kill", "wipe"}}} {
		o.MaxCrashed, o.Workers = chaos.NoLimit, 1
		alone := mustRun(t, o)
		o.Workers = 7
		if diff := cmp.Diff(alone, mustRun(t, o)); diff != "" {
			t.Errorf("(-1 worker +7 workers):\n%s", diff)
		}
	}
}

func TestARunDoesNotDependOnEarlierOnes(t *testing.T) {
	testseed.SkipUnderRace(t)
	s, err := newSpace(Options{Faults: chaos.Kinds(), MaxCrashed: chaos.NoLimit})
	if err != nil {
		t.Fatal(err)
	}
	used := s.newWorker(t.Context())
	for run := range 30 {
		fresh := s.newWorker(t.Context()).execute(s.draw(run))
		if diff := cmp.Diff(traceOf(fresh.cluster), traceOf(used.execute(s.draw(run)).cluster)); diff != "" {
			t.Fatalf("run %d:\n%s", run, diff)
		}
	}
}

func TestShardsAddUpToTheSearch(t *testing.T) {
	testseed.SkipUnderRace(t)
	o := Options{Settings: safe, MaxCrashed: chaos.NoLimit, Runs: 50}
	whole, sum := mustRun(t, o).Tally, Tally{}
	for o.Shard, o.Shards = 1, 3; o.Shard <= 3; o.Shard++ {
		sum.add(mustRun(t, o).Tally)
	}
	if sum != whole {
		t.Errorf("the shards make %+v, and the whole %+v", sum, whole)
	}
}

func TestASearchThatTestsNothingIsAnError(t *testing.T) {
	for _, o := range []Options{
		{Faults: []string{"kill"}, MaxCrashed: 0, Runs: 20},
		{Settings: []string{"max.message.bytes=1"}, Runs: 20},
	} {
		if _, err := Run(t.Context(), o); !errors.Is(err, ErrUntested) {
			t.Errorf("%+v: got %v", o, err)
		}
	}
}

func TestACancelledSearchIsNotClean(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := Run(ctx, Options{Settings: safe, Progress: func(int, int) { cancel() }})
	if cancel(); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// BenchmarkRun makes the runs of a search with the default faults, on one goroutine.
func BenchmarkRun(b *testing.B) {
	s, err := newSpace(Options{Settings: safe, MaxCrashed: chaos.NoLimit})
	if err != nil {
		b.Fatal(err)
	}
	defer debug.SetGCPercent(debug.SetGCPercent(GCPercent))
	w, sum := s.newWorker(b.Context()), Tally{}
	for b.Loop() {
		sum.add(w.execute(s.draw(sum.Runs)).tally)
	}
	runs := float64(sum.Runs)
	b.ReportMetric(runs/b.Elapsed().Seconds(), "runs/s")
	b.ReportMetric(float64(sum.Steps)/runs, "steps/run")
	b.ReportMetric(float64(sum.Seconds)/runs, "cluster-s/run")
}

func TestMatrixCellsAreSearched(t *testing.T) {
	testseed.SkipUnderRace(t)
	cells := emptyCells()
	for flags, want := range map[string]string{
		"--acks all --set min.insync.replicas=1 --set unclean.leader.election.enable=false --faults stall,wipe --max-crashed 1":   string(Loss),
		"--acks all --set min.insync.replicas=2 --set unclean.leader.election.enable=false --faults stall,wipe --max-crashed 1":   Clean,
		"--acks all --set min.insync.replicas=2 --set unclean.leader.election.enable=false --faults stall,wipe --max-crashed all": string(Loss),
	} {
		cell := &cells[slices.IndexFunc(cells, func(c Cell) bool { return c.Flags() == flags })]
		if err := cell.search(t.Context(), Options{Runs: 100}); err != nil || cell.Verdict != want {
			t.Errorf("%s: got %s, %v; want %s", flags, cell.Verdict, err, want)
		}
	}
	if table := (Matrix{Cells: cells}).String(); !regexp.MustCompile(`(?m)^all +2 +false +clean +loss$`).MatchString(table) {
		t.Errorf("the table is:\n%s", table)
	}
}

func TestACorruptLeaderIsNotBlamedOnKsim(t *testing.T) {
	f := mustRun(t, Options{Faults: []string{"corrupt", "stop"}, Settings: safe, MaxCrashed: chaos.NoLimit, Runs: 500, Seed: 1}).Failure
	if f == nil || f.Kind != Corruption {
		t.Fatalf("the failure is %+v", f)
	}
	wantReplay(t, f)
}
