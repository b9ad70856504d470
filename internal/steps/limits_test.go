package steps_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/inspect"
	"github.com/ksim/ksim/internal/testseed"
	"github.com/ksim/ksim/internal/textfile"
	"github.com/ksim/ksim/internal/trace"
)

func TestStepPastALimitNamesIt(t *testing.T) {
	for line, want := range map[string]string{
		"topic wide partitions=200001": "from 1 to 200000",
		"topic wide partitions=200000": "ksim's limit of 200000 in a cluster",
		"cluster brokers=101":          "from 1 to 100",
		"advance 36501d":               "up to 100 years",
	} {
		if _, err := runLines(t, line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", line, err)
		}
	}
}

// endless is a file that never ends.
type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestScriptPastItsLimitsIsRefused(t *testing.T) {
	testseed.SkipUnderRace(t)
	if _, err := textfile.Read(endless{}); !errors.Is(err, textfile.ErrTooLarge) {
		t.Errorf("an endless file gives %v", err)
	}
	if _, err := steps.Parse("", strings.Repeat("heal\n", steps.MaxSteps+1)); err == nil || !strings.Contains(err.Error(), "line 100001: heal: a script has at most") {
		t.Errorf("one step too many gives %v", err)
	}
}

func TestTraceSaysWhatItHasDropped(t *testing.T) {
	testseed.SkipUnderRace(t)
	c, err := core.New(core.Options{Brokers: 1})
	if err != nil {
		t.Fatal(err)
	}
	for range trace.Capacity + 7 {
		c.Record(trace.Event{Kind: trace.Step, Note: "heal"})
	}
	text := inspect.RecentEvents(c, 2*trace.Capacity)
	if first, rest, _ := strings.Cut(text, "\n"); first != "(7 earlier events are no longer kept)" || strings.Count(rest, "\n") != trace.Capacity {
		t.Errorf("it begins with %q, and has %d more lines", first, strings.Count(rest, "\n"))
	}
}
