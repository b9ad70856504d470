package search

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/trace"
)

// Failure is the first run that failed, made as short as possible.
type Failure struct {
	Kind Kind `json:"kind"`
	// Run is its number, from 1.
	Run int `json:"run"`
	// Reason is why the script's last step fails.
	Reason string `json:"reason"`
	// Script fails in the same way under `ksim run`. Its comments tell the story.
	Script        string `json:"script"`
	Steps         int    `json:"steps"`
	OriginalSteps int    `json:"original_steps"`
	// Trace is every event of the script.
	Trace string `json:"trace"`
}

// Headline says in a sentence what failed.
func (k Kind) Headline() string {
	return map[Kind]string{
		Loss:            "an acknowledged record is lost",
		Duplicate:       "a record is processed twice",
		AbortedRead:     "a record of an aborted transaction is read as committed",
		PassedOver:      "a share group passes over a record",
		Stuck:           "processing cannot go on after the cluster is mended",
		Corruption:      "consumers cannot get past a corrupt batch",
		BrokenInvariant: "an invariant of replication is broken, which is a bug in ksim",
		NoConvergence:   "the cluster does not converge after it is mended, which is a bug in ksim",
		Panic:           "the cluster panics, which is a bug in ksim",
	}[k]
}

// explain shrinks a run that failed, and plays the result from its text alone.
func (w *worker) explain(number int) (*Failure, error) {
	p := w.draw(number)
	original := w.execute(p)
	lines := w.shrink(p, original).needed()
	replay, story := w.narrate(lines, original.failed)
	if w.ctx.Err() != nil {
		return nil, fmt.Errorf("run %d failed, and its shrinking was cut short: %w", number, context.Cause(w.ctx))
	}
	if replay.failed != original.failed || replay.err != nil || len(replay.script) != len(lines) {
		return nil, errors.Join(fmt.Errorf("run %d failed, but this script of it does not fail alike:\n%s",
			number, strings.Join(lines, "\n")), replay.err)
	}
	f := &Failure{Kind: original.failed, Run: number, Reason: replay.reason, Steps: len(lines),
		OriginalSteps: len(original.needed())}
	if lines[len(lines)-1] == nothingLost {
		f.Reason = losses(replay.cluster)
	}
	if regression := knownRegression(replay.cluster); regression != "" &&
		!strings.Contains(f.Reason, release.DroppedMarker) {
		f.Reason += "\n" + regression
	}
	f.Script = comment(fmt.Sprintf("In this script, %s.\nksim explore found it in run %d of seed %d, and shrank it from %d steps to %d.",
		f.Kind.Headline(), f.Run, w.Seed, f.OriginalSteps, f.Steps)) + story + comment(f.Reason)
	f.Trace = traceOf(replay.cluster)
	return f, nil
}

// knownRegression returns the first event of a shrunk run that shows a bug of Kafka's, or "".
func knownRegression(c *core.Cluster) string {
	for _, e := range c.Trace().All() {
		if e.Kind == trace.Notice && strings.Contains(e.Note, release.DroppedMarker) {
			return strings.TrimSpace(e.String())
		}
	}
	return ""
}

func traceOf(c *core.Cluster) string {
	var text strings.Builder
	for _, e := range c.Trace().All() {
		text.WriteString(e.String() + "\n")
	}
	return text.String()
}

// narrate runs the lines, of which the last is to fail, and follows each with the events that it caused.
func (w *worker) narrate(lines []string, kind Kind) (*run, string) {
	const mostEvents = 20
	var story strings.Builder
	r, told := w.start(), 0
	for _, line := range lines {
		r.do(line, kind)
		story.WriteString(line + "\n")
		events, shown := r.cluster.Trace().All(), 0
		for _, e := range events[min(told, len(events)):] {
			if !tells(e) {
				continue
			}
			if shown++; shown <= mostEvents {
				story.WriteString(comment(e.String()))
			}
		}
		if told = len(events); shown > mostEvents {
			story.WriteString(comment(fmt.Sprintf("%10s  and %d more events", "", shown-mostEvents)))
		}
	}
	return r, story.String()
}

// tells leaves out the events that only repeat a step.
func tells(e trace.Event) bool {
	return e.Kind != trace.Step && e.Kind != trace.Topic && (e.Kind != trace.Broker || strings.Contains(e.Note, "fenced"))
}

func comment(text string) string {
	return "# " + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n# ") + "\n"
}
