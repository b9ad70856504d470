package steps_test

import (
	"fmt"
	"slices"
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
	// Nothing mends a damaged batch, and a leader that has one cannot be copied.
	kinds := slices.DeleteFunc(chaos.Kinds(), func(kind string) bool { return kind == "corrupt" })
	drawn := map[string]bool{}
	for seed := range 10 {
		text := fmt.Sprintf("check-invariants\ntopic t\nproduce t count=20 rate=1/m background\nchaos for=10m rate=6/m seed=%d faults=%s\nend\nsettle\nexpect converged\nexpect invariants",
			seed, strings.Join(kinds, ","))
		out, err := runOffline(t, text)
		if again, _ := runOffline(t, text); err != nil || again != out || drawn[out] {
			t.Fatalf("seed %d: %v\n%s\nand then:\n%s", seed, err, out, again)
		}
		drawn[out] = true
	}
}

func TestChaosKeepsItsRate(t *testing.T) {
	for _, text := range []string{
		"chaos background for=25s\nwait chaos\nexpect chaos faults>=13 faults<=21",
		"chaos background for=1s\nwait chaos\nexpect chaos faults>=7",
		"chaos background rate=6/m\nadvance 10m\nexpect chaos running=true faults>=52 faults<=68",
		"chaos background rate=10 name=n\nadvance 10s\nend n\nadvance 1m\nexpect chaos n faults>=85 faults<=115",
	} {
		if out, err := runOffline(t, "topic t\n"+text+"\nend\nsettle\nexpect converged"); err != nil {
			t.Errorf("%q: %v\n%s", text, err, out)
		}
	}
}

func TestChaosInTheBackgroundLeavesLastAndResultToTheScript(t *testing.T) {
	out, err := runOffline(t, `topic t
		produce t count=3 background
		flush 2
		chaos background faults=isolate rate=5
		advance 5s
		end
		kill last
		expect result acknowledged=3
		expect broker 2 state=down
		expect broker 1 state=running
		expect broker 3 state=running
		chaos background
		reset
		advance 1m
		expect broker 1 state=running fenced=false`)
	if err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestChaosDisturbsGroupsAndTheRequestsInUse(t *testing.T) {
	out, err := runOffline(t, `cluster offsets.topic.num.partitions=1 transaction.state.log.num.partitions=1
		topic in
		topic out
		produce in rate=1 background
		process in out group="a b" transaction=x background
		chaos for=2m rate=1 faults=inject,evict,rebalance,move-coordinator,move-txn-coordinator`)
	for _, want := range []string{
		`evict "a b"`, `rebalance "a b"`, `move-coordinator "a b" broker=`, "elect __transaction_state/0 broker=",
		"inject produce", "inject fetch", "inject end-txn",
	} {
		if err != nil || !strings.Contains(out, want) || strings.Contains(out, "share") {
			t.Fatalf("want %q: %v\n%s", want, err, out)
		}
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
		"chaos":                                                "give for=",
		"chaos for=1s faults=kil":                              `did you mean "kill"?`,
		"chaos for=1s faults=produce":                          "not a step that can be drawn as a fault",
		"chaos for=1s rate=101":                                "at most 100 a second",
		"chaos for=1s name=n":                                  "only chaos in the background",
		"chaos background\nchaos background":                   "`end chaos` ends it",
		"expect chaos":                                         "no chaos has run",
		"expect requests error=NO_SUCH":                        "there is no error code",
		"topic t\nproduce t\nexpect requests fetch":            `1 Produce from client "producer" to broker 1`,
		"topic t\nproduce t\nexpect requests produce broker=2": "actual count=0",
		"expect invariants":                                    "put check-invariants before",
		"topic t\nstop all\nexpect converged":                  "t/0 has no leader",
		"topic t replicas=1,2\nstall 2\nproduce t acks=1\nexpect converged": "t/0 ends at 1 on its leader",
	} {
		if _, err := runOffline(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestChaosDisturbsShareGroups(t *testing.T) {
	out, err := runOffline(t, `cluster offsets.topic.num.partitions=1 share.coordinator.state.topic.num.partitions=1
		topic t
		consume t group=other background
		consume t share=g background
		chaos for=30s rate=1 faults=expire-locks,move-share-coordinator`)
	for _, want := range []string{"expire-locks g\n", "expire-locks g consumer", "elect __share_group_state/0 broker="} {
		if err != nil || !strings.Contains(out, want) || strings.Contains(out, "other") {
			t.Fatalf("want %q: %v\n%s", want, err, out)
		}
	}
}

func TestChaosSaysOnceIfItHasDoneNothing(t *testing.T) {
	for text, want := range map[string]int{
		"chaos for=10s faults=evict":                                 1,
		"chaos for=10s faults=evict background\nadvance 20s":         1,
		"chaos for=10s faults=evict background\nadvance 20s\nend":    1,
		"chaos faults=evict background\nadvance 1s\nend\nadvance 1m": 1,
		"chaos for=10s faults=evict,kill":                            0,
	} {
		if out, err := runOffline(t, text); err != nil || strings.Count(out, "caused no fault") != want {
			t.Errorf("%s: %v\n%s", text, err, out)
		}
	}
}
