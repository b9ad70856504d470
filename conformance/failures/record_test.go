//go:build kafka

package failures

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

var (
	clusters   = flag.Int("clusters", 3, "how many Kafka clusters run at once")
	smallDisks = flag.Bool("small-disks", false, "give each broker a tmpfs, which fill-disk needs")
	search     = flag.Int("search", 0, "how many new schedules TestSearch tries")
	from       = flag.Int("from", 1000, "the seed of TestSearch's first schedule")
)

// onClusters runs a subtest for each experiment. Each cluster takes the next one in order, so it is seldom replaced.
func onClusters(t *testing.T, experiments []experiment, test func(*testing.T, *liveKafka, experiment)) {
	queue := make(chan experiment, len(experiments))
	for _, e := range experiments {
		queue <- e
	}
	close(queue)
	var workers sync.WaitGroup
	for range *clusters {
		workers.Go(func() {
			var k liveKafka
			defer k.close()
			for e := range queue {
				t.Run(e.name, func(t *testing.T) { test(t, &k, e) })
			}
		})
	}
	workers.Wait()
}

// TestRecord writes what Kafka does to testdata. It never looks at ksim.
func TestRecord(t *testing.T) {
	experiments := generatedSchedules()
	for seed := 1; seed <= recordedSchedules; seed++ {
		e := experiment{fmt.Sprintf("schedules/%02d", seed), latest, brisk, schedules.Example(seed).repaired().run}
		if !slices.ContainsFunc(experiments, func(recorded experiment) bool { return recorded.name == e.name }) {
			experiments = append(experiments, e)
		}
	}
	onClusters(t, slices.Concat(shippedScripts(), shareExperiments(), streamsExperiments(), diskExperiments(), controllerExperiments(), experiments, releaseExperiments()), func(t *testing.T, k *liveKafka, e experiment) {
		transcript := e.heading() + k.run(t, e.release, e.timing, e.run)
		if err := os.MkdirAll(filepath.Dir(e.path()), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(e.path(), []byte(transcript), 0o644); err != nil {
			t.Fatal(err)
		}
	})
}

// TestSearch puts new schedules to Kafka and ksim. One on which they differ is shrunk, and joins the recordings.
func TestSearch(t *testing.T) {
	var experiments []experiment
	drawn := map[string]schedule{}
	for seed := *from; seed < *from+*search; seed++ {
		e := experiment{name: fmt.Sprint("schedules/", seed), release: latest, timing: brisk}
		experiments, drawn[e.name] = append(experiments, e), schedules.Example(seed)
	}
	onClusters(t, experiments, func(t *testing.T, k *liveKafka, e experiment) {
		var recording, diff string
		differs := func(s schedule) bool {
			run := s.repaired().run
			kafka, ksim := k.run(t, e.release, e.timing, run), onKsim(t, e.release, e.timing, run)
			if kafka != ksim {
				recording, diff = e.heading()+kafka, difference(kafka, ksim)
			}
			return kafka != ksim
		}
		if s := drawn[e.name]; differs(s) {
			s = s.shrink(differs)
			t.Errorf("%q is now %s; -Kafka +ksim:\n%s", s, e.path(), diff)
			if err := os.WriteFile(e.path(), []byte(recording), 0o644); err != nil {
				t.Error(err)
			}
		}
	})
}
