package check

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/outputs"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// The largest input is fed in so many waves. The second run without faults has another number, to
// show what depends on how records come together.
const (
	waveCount      = 4
	otherWaveCount = 5
)

// timing is how long a run waits.
type timing struct{ latency, patience time.Duration }

func (t timing) doubled() timing {
	return timing{2 * t.latency, max(2*t.patience, steps.DefaultPatience)}
}

// draft is a script that is being written.
type draft struct {
	lines []string
	// waves are the sizes of those that are yet to be fed, and fed counts the others.
	waves []int
	fed   int
	// noExcuse says that a dead letter excuses nothing, since the fault has made no record bad or unwritable.
	noExcuse bool
}

func (d *draft) add(format string, args ...any) {
	d.lines = append(d.lines, fmt.Sprintf(format, args...))
}

func (d *draft) feed(options ...string) {
	if len(d.waves) > 0 {
		d.add("%s", strings.Join(append([]string{"feed", fmt.Sprint(d.waves[0])}, options...), " "))
		d.waves, d.fed = d.waves[1:], d.fed+1
	}
}

func (d *draft) String() string { return strings.Join(d.lines, "\n") + "\n" }

// waves returns one for each input but the largest, which has up to count.
func (c *checker) waves(count int) (sizes []int) {
	for i, s := range c.streams {
		parts := 1
		if i == len(c.streams)-1 {
			parts = min(count, len(s.lines))
		}
		for part := range parts {
			sizes = append(sizes, len(s.lines)*(part+1)/parts-len(s.lines)*part/parts)
		}
	}
	return sizes
}

func (c *checker) newDraft(t timing, waves int) *draft {
	var service []grammar.Token
	for _, option := range []grammar.Token{{Key: "dir", Value: c.Dir}, {Key: "effects", Value: c.Effects},
		{Key: "reset", Value: c.Reset}} {
		if option.Value != "" {
			service = append(service, option)
		}
	}
	if len(c.noCommits) > 0 {
		service = append(service, grammar.Option("no-commits", strings.Join(c.noCommits, ",")))
	}
	service = append(service, grammar.Option("latency", spell(t.latency)),
		grammar.Option("patience", spell(t.patience)), grammar.Word("--"))
	for _, word := range c.Command {
		service = append(service, grammar.Argument(word))
	}
	d := &draft{lines: append(slices.Clone(c.setUp), grammar.Print("service", service...), ""), waves: c.waves(waves)}
	for _, s := range c.streams {
		d.lines = append(d.lines, s.lines...)
	}
	return d
}

// spell rounds a duration to what a person would write.
func spell(d time.Duration) time.Duration {
	if d >= 5*time.Second {
		return d.Round(time.Second)
	}
	return d.Round(10 * time.Millisecond)
}

// feeding is a variant of a run without faults. They differ in all that should not matter.
type feeding int

const (
	inWaves feeding = iota
	oneByOne
	// asBacklog is how a service finds its input after many a fault. It may then rightly merge some of it.
	asBacklog
)

// cleanScript is a run without faults.
func (c *checker) cleanScript(variant feeding, t timing) string {
	d, instance, options := c.newDraft(t, waveCount), 1, []string(nil)
	switch variant {
	case oneByOne:
		d, instance, options = c.newDraft(t, otherWaveCount), 2, []string{"staggered"}
	case asBacklog:
		d = c.newDraft(t, 1)
	}
	d.add("start-service %d", instance)
	d.add("run-until ready")
	for len(d.waves) > 0 {
		if d.feed(options...); len(d.waves) > 0 {
			d.add("run-until idle within=%v", spell(10*t.latency))
		}
	}
	if c.lingers {
		d.add("sleep %v", longHold)
	}
	d.add("check-service")
	return d.String()
}

// lateInputScript is a run without faults in which the service has nothing to do at first.
func (c *checker) lateInputScript(idle time.Duration) string {
	d := c.newDraft(slowTiming, 1)
	d.add("start-service")
	d.add("run-until ready")
	d.add("sleep %v", spell(idle))
	d.add("run-until idle within=%v", slowTiming.latency) // which sees its records before any input is fed
	for len(d.waves) > 1 {
		d.feed()
		d.add("run-until idle within=%v", spell(10*slowTiming.latency))
	}
	d.add("check-service")
	return d.String()
}

// trialScript strikes with each fault in turn, in its wave or as soon after as there is one.
func (c *checker) trialScript(r *reference, faults []fault, t timing) string {
	d := c.newDraft(t, waveCount)
	d.lines = append(d.lines, r.wantLines()...)
	if d.add(""); len(c.streams) > 0 {
		d.add("start-service")
		d.add("run-until ready")
	}
	for i, f := range faults {
		if i > 0 && len(c.streams) > 0 {
			d.add("run-until idle within=%v", spell(r.startUpWait()))
		}
		for d.fed < f.wave && len(d.waves) > 1 {
			if d.feed(); d.fed < len(c.streams) { // a table must be read, however long that takes
				d.add("run-until %s", r.pace())
			} else { // a service need not commit the end of each wave
				d.add("run-until %s within=%v", r.pace(), spell(r.startUpWait()+r.CommitDelay))
			}
		}
		d.add("\n# %s", f.summary)
		if f.write(d); d.fed < len(c.streams) && len(d.waves) > 0 { // it has struck while a table was read
			d.add("run-until ready")
			d.add("run-until %s", r.pace())
		}
	}
	d.add("\n%s", r.checkLine(d.noExcuse))
	return d.String()
}

func (r *reference) wantLines() (lines []string) {
	for _, w := range r.wants {
		tokens := []grammar.Token{grammar.Word(w.Topic)}
		if w.Key != outputs.Any {
			tokens = append(tokens, grammar.Option("key", w.Key))
		}
		if w.In != "" {
			tokens = append(tokens, grammar.Option("in", w.In))
		}
		tokens = append(tokens, grammar.Option("value", w.Value))
		if w.After == outputs.AtStop {
			tokens = append(tokens, grammar.Option("after", "stop"))
		} else if w.After < len(r.runs[0].Inputs) {
			tokens = append(tokens, grammar.Option("after", w.After))
		}
		lines = append(lines, grammar.Print("want", tokens...))
	}
	return lines
}

func (r *reference) checkLine(noExcuse bool) string {
	var tokens []grammar.Token
	list := func(key string, items ...string) {
		if joined := strings.Join(items, ","); joined != "" {
			tokens = append(tokens, grammar.Option(key, joined))
		}
	}
	list("once", r.check.Once...)
	list("ordered", r.check.Ordered...)
	list("latest", r.check.Latest...)
	if !noExcuse {
		list("dead-letter", r.check.DeadLetter)
	}
	if r.check.Reported {
		tokens = append(tokens, grammar.Word("reported"))
		list("words", strings.Fields(strings.Trim(fmt.Sprint([]int(r.check.Naming)), "[]"))...)
	}
	if r.check.StopEarly {
		tokens = append(tokens, grammar.Word("stop-early"))
	}
	return grammar.Print("check-service", tokens...)
}
