package failures

import (
	"os"
	"strings"
	"sync"
	"testing"
)

func TestKsimFailsAsKafkaDid(t *testing.T) {
	var mu sync.Mutex
	verdicts := map[string]verdict{}
	t.Cleanup(func() { // once the parallel subtests are over
		if len(verdicts) == len(allExperiments()) {
			checkPage(t, verdicts)
		}
	})
	for _, e := range allExperiments() {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			v := compare(t, e)
			mu.Lock()
			defer mu.Unlock()
			verdicts[e.name] = v
		})
	}
}

// verdict is how ksim did against a recording, which is empty if there is none.
type verdict struct {
	recording string
	same      bool
}

func compare(t *testing.T, e experiment) verdict {
	transcript := e.heading() + onKsim(t, e.release, e.timing, e.run)
	recorded, err := os.ReadFile(e.path())
	if err != nil {
		t.Logf("not compared: %v; record it with: go test -tags kafka ./failures -timeout 0 -run Record/%s", err, e.name)
		return verdict{} // the page says so, and is stale if it says otherwise
	}
	v := verdict{string(recorded), string(recorded) == transcript}
	if !v.same {
		t.Errorf("-Kafka +ksim:\n%s", difference(v.recording, transcript))
	}
	return v
}

// What a shipped script teaches must be true of Kafka, and not just equally false of both.
func TestShippedScriptsHeldOnKafka(t *testing.T) {
	for _, e := range shippedScripts() {
		if recording := string(must(os.ReadFile(e.path()))); strings.Contains(recording, unmet) {
			t.Errorf("%s:\n%s", e.name, recording)
		}
	}
}

func TestSchedulesReachEveryFaultAndOutcome(t *testing.T) {
	var all strings.Builder
	for _, e := range generatedSchedules() {
		all.Write(must(os.ReadFile(e.path())))
	}
	for _, want := range []string{
		"\nkill", "\nstop", "\nstart", "\npowerloss", "\nwipe", "\npause", "\nresume", "\nstall", "\nunstall", "\nisolate", "\nheal",
		"\nelect unclean", "acks=0", "acks=1", "acks=all",
		"leader=-1", "elr=", "last-known=", "lost=", "NOT_ENOUGH_REPLICAS", "REQUEST_TIMED_OUT", "OFFSET_NOT_AVAILABLE",
	} {
		if !strings.Contains(all.String(), want) {
			t.Errorf("no recorded schedule has %q", want)
		}
	}
}
