package simclient_test

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/testseed"
)

func TestMain(m *testing.M) {
	testseed.Fix()
	os.Exit(m.Run())
}

// troubles each end by themselves. Apart from the first %d, which is a broker, they take seconds.
var troubles = []string{
	"stall %d for=%ds", "isolate %d for=%ds", "blackhole %d for=%ds", "latency %d clients 300ms for=%ds", "freeze-metadata %d for=%ds",
	"kill %d\nadvance %ds\nstart last", "stop %d\nadvance %ds\nstart last", "pause %d\nadvance %ds\nresume last", "disconnect %d\nadvance %ds",
	"inject produce drop=response broker=%d chance=0.5 for=%ds", "inject produce error=NOT_ENOUGH_REPLICAS broker=%d chance=0.5 for=%ds",
	"inject fetch error=NOT_LEADER_OR_FOLLOWER broker=%d chance=0.5 for=%ds",
}

func TestAnIdempotentStreamArrivesWholeAndInOrder(t *testing.T) {
	const count = 60
	values := make([]string, count)
	for i := range values {
		values[i] = strconv.Itoa(i + 1)
	}
	rapid.Check(t, func(t *rapid.T) {
		text := fmt.Sprintf("topic t min.insync.replicas=2\nconsume t background\nproduce t count=%d rate=2 timeout=1h background\n", count)
		for range rapid.IntRange(1, 8).Draw(t, "troubles") {
			text += fmt.Sprintf(rapid.SampledFrom(troubles).Draw(t, "trouble")+"\nadvance %dms\n",
				rapid.IntRange(1, 3).Draw(t, "broker"), rapid.IntRange(1, 20).Draw(t, "seconds"), rapid.IntRange(0, 5000).Draw(t, "pause"))
		}
		text += fmt.Sprintf("wait result acknowledged=%d within=10m\nwait rows values=%s within=10m\nexpect audit lost=0 duplicated=0 reordered=0", count, strings.Join(values, ","))
		script, err := steps.Parse("", text)
		if err == nil {
			_, err = script.RunOffline(t.Context(), io.Discard)
		}
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
	})
}

func BenchmarkFailoverScript(b *testing.B) {
	round := "produce t\nstall followers:t/0\nproduce t acks=1\nkill leader:t/0\nheal\nproduce t\nstart last\nproduce t count=3\nadvance 10s\nconsume t\n"
	script, err := steps.Parse("", "topic t\n"+strings.Repeat(round, 3))
	for err == nil && b.Loop() {
		_, err = script.RunOffline(b.Context(), io.Discard)
	}
	if err != nil {
		b.Fatal(err)
	}
}
