package steps_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/chaos"
	"github.com/ksim/ksim/internal/steps"
)

func runOffline(t testing.TB, text string) (string, error) {
	t.Helper()
	var out strings.Builder
	script, err := steps.Parse("", text)
	if err == nil {
		_, err = script.RunOffline(t.Context(), &out)
	}
	return out.String(), err
}

func TestChaosFollowsItsSeedAndMendsWhatItBroke(t *testing.T) {
	drawn := map[string]bool{}
	for seed := range 10 {
		text := fmt.Sprintf("check-invariants\ntopic t\nproduce t count=20 rate=1/m background\nchaos for=10m seed=%d faults=%s\nend\nsettle\nexpect converged\nexpect invariants",
			seed, strings.Join(chaos.Kinds(), ","))
		out, err := runOffline(t, text)
		if again, _ := runOffline(t, text); err != nil || again != out || drawn[out] {
			t.Fatalf("seed %d: %v\n%s\nand then:\n%s", seed, err, out, again)
		}
		drawn[out] = true
	}
}

func TestChaosLeavesEarlierFaultsAlone(t *testing.T) {
	out, err := runOffline(t, "topic t\nkill 3\nstall 2 name=mine\nchaos for=10m faults=stall,kill,wipe\nexpect fault mine ended=false\nexpect broker 3 state=down")
	if err != nil || !strings.Contains(out, "kill") {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestChecksOfTheClusterCanFail(t *testing.T) {
	for text, want := range map[string]string{
		"chaos":                               "give for=",
		"chaos for=1s faults=kil":             `did you mean "kill"?`,
		"chaos for=1s faults=produce":         "not a step that can be drawn as a fault",
		"expect invariants":                   "put check-invariants before",
		"topic t\nstop all\nexpect converged": "t/0 has no leader",
		"topic t replicas=1,2\nstall 2\nproduce t acks=1\nexpect converged": "t/0 ends at 1 on its leader",
	} {
		if _, err := runOffline(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
