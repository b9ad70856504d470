package outputs_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ksim/ksim/internal/outputs"
)

func TestALineThatReportsARecordNeedsThatRecord(t *testing.T) {
	written := records(topic, `{"id":"e1","n":0}`, `{"id":"e2","n":1}`, `{"id":"e3","n":2}`)
	for _, format := range []string{"e%d", `{"id":"e%d"}`, "12:00:01 sent e%d", "e%d went to partition 0"} {
		line := func(n int) string { return fmt.Sprintf(format, n) }
		lines := records(outputs.Effects, line(1), line(2), line(3), line(3))
		naming, ok := outputs.LearnNaming([][]outputs.Record{slices.Concat(written, lines)})
		if unsent := outputs.NewHaystack(written).Unsent(lines, naming); !ok || len(unsent) > 0 {
			t.Errorf("%s: learned %v, %t, and takes %v for unsent", format, naming, ok, unsent)
		}
		without := []outputs.Record{written[0], written[0], written[2]}
		if unsent := outputs.NewHaystack(without).Unsent(lines, naming); !slices.Equal(unsent, lines[1:2]) {
			t.Errorf("%s: without e2, it takes %v for unsent", format, unsent)
		}
	}
}

func TestLinesThatNameNoRecordTeachNothing(t *testing.T) {
	run := slices.Concat(records(topic, "e1", "e2"), records(outputs.Effects, "sent one", "sent another"))
	if naming, ok := outputs.LearnNaming([][]outputs.Record{run}); ok {
		t.Errorf("learned %v", naming)
	}
}

func TestRepeatsAreEqualRecordsInTheNamedTopics(t *testing.T) {
	all := slices.Concat(records(topic, "a => 1", "b => 1", "a => 1"), records("log", "x", "x"))
	if got := outputs.Repeats([]string{topic}, all); !slices.Equal(got, all[2:3]) {
		t.Errorf("the repeats are %v", got)
	}
}
