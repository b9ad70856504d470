package check

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/outputs"
	"github.com/ksim/ksim/internal/script"
	"github.com/ksim/ksim/internal/service"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/grammar"
)

var (
	firstTiming = timing{steps.DefaultLatency, steps.DefaultPatience}
	slowTiming  = timing{3 * steps.DefaultLatency, steps.DefaultPatience}
)

// learn makes the runs without faults. It returns nil if they are a finding already.
func (c *checker) learn(ctx context.Context) (*reference, error) {
	c.tell("running the service without faults")
	runs := c.cleanRuns(ctx, firstTiming)
	for tries := 0; tries < 3 && ctx.Err() == nil && c.createTopics(runs); tries++ {
		runs = c.cleanRuns(ctx, firstTiming)
	}
	r, err := c.study(ctx, runs)
	if u, ok := errors.AsType[*undecided](err); ok && u.empty && ctx.Err() == nil {
		c.tell("running the service without faults, for longer")
		c.lingers = true
		runs = c.cleanRuns(ctx, firstTiming)
		r, err = c.study(ctx, runs)
	}
	if ctx.Err() != nil || !c.mayHaveClashed(runs, err) {
		return r, err
	}
	together := cap(c.slots) > 1
	if together && crashes(runs) == 0 { // a busy machine is likelier than a clash
		c.tell("running the service without faults, with more time")
		runs = c.cleanRuns(ctx, slowTiming)
		if r, err = c.study(ctx, runs); ctx.Err() != nil || !c.mayHaveClashed(runs, err) {
			return r, err
		}
	}
	c.tell("running the service without faults, one run at a time")
	c.slots = make(chan struct{}, 1)
	again := c.cleanRuns(ctx, slowTiming)
	clashed := together && (crashes(runs) > crashes(again) || err != nil)
	if r, err = c.study(ctx, again); clashed && err == nil {
		c.Parallel = 1
		c.result.note("Trials ran in turn, since two runs side by side got in each other's way, as with a fixed port " +
			"or a shared file.")
	}
	return r, err
}

func (c *checker) cleanRuns(ctx context.Context, t timing) []*script.Result {
	return c.runAll(ctx, c.cleanScript(inWaves, t), c.cleanScript(oneByOne, t))
}

// createTopics adds those that the service waits for, as its production cluster has them. It reports whether there were
// any.
func (c *checker) createTopics(runs []*script.Result) bool {
	var names []string
	for _, name := range runs[0].Service.Unknown {
		if _, err := steps.New("topic", grammar.Word(name)); err == nil &&
			slices.Contains(runs[1].Service.Unknown, name) && !isOwnTopic(name) {
			names, c.setUp = append(names, name), append(c.setUp, grammar.Print("topic", grammar.Word(name)))
		}
	}
	if len(names) > 0 {
		c.result.note("ksim created %s, which the service asked for; --topic saves that time.",
			strings.Join(names, " and "))
	}
	return len(names) > 0
}

// isOwnTopic knows the topics in which a stream processor keeps its state. They are no outputs.
func isOwnTopic(name string) bool {
	return slices.ContainsFunc([]string{"-changelog", "-repartition", "-subscription-registration-topic",
		"-subscription-response-topic"},
		func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

func crashes(runs []*script.Result) (count int) {
	for _, run := range runs {
		count += run.Service.Crashes
	}
	return count
}

// mayHaveClashed reports whether the runs deserve a second try, in turn and with more time.
func (c *checker) mayHaveClashed(runs []*script.Result, err error) bool {
	if u, ok := errors.AsType[*undecided](err); ok && u.retry {
		return true
	}
	connected := slices.ContainsFunc(runs, func(run *script.Result) bool { return run.Service.StartUp > 0 })
	return cap(c.slots) > 1 && connected && (crashes(runs) > 0 || runs[0].Verdict != runs[1].Verdict)
}

// study makes a reference of runs without faults, or says why they make none.
func (c *checker) study(ctx context.Context, runs []*script.Result) (*reference, error) {
	for _, run := range runs {
		if err := c.whyUnfit(ctx, run); err != nil {
			return nil, err
		}
	}
	if first, second := runs[0].Service.Finding, runs[1].Service.Finding; first != nil && second != nil {
		if len(runs[0].Service.Outputs) == 0 {
			return nil, c.noOutput(runs[0])
		}
		first.Fault = "none"
		c.result.find(runs[0], c.cleanScript(inWaves, firstTiming), "")
		return nil, nil
	} else if first != nil || second != nil {
		failed := runs[slices.IndexFunc(runs, func(run *script.Result) bool { return run.Service.Finding != nil })]
		return nil, disagree(failed, "one of them ends so: "+failed.Service.Finding.Headline)
	}
	r, err := c.testedReference(ctx, runs)
	if err == nil && c.hasEffects() && !c.hasReset() {
		err = c.checkEffectsAreFresh(ctx, r)
	}
	return r, err
}

// testedReference is newReference, after a run in which the input is late, if only that can tell a timer's records from
// outputs that hide their ids.
func (c *checker) testedReference(ctx context.Context, runs []*script.Result) (*reference, error) {
	r, err := c.newReference(runs)
	if r == nil || len(r.inStep) == 0 || c.writtenIdle != nil {
		return r, err
	}
	c.tell("running the service without faults, and at first without input")
	late := c.run(ctx, c.lateInputScript(time.Duration(runs[0].Seconds*float64(time.Second))))
	if err := c.whyUnfit(ctx, late); err != nil {
		return nil, err
	}
	c.writtenIdle = map[string]bool{}
	for _, record := range late.Service.Outputs {
		c.writtenIdle[record.Topic] = c.writtenIdle[record.Topic] || record.After == 0
	}
	return c.newReference(runs)
}

func disagree(run *script.Result, how string) error {
	return &undecided{reason: "runs without faults disagree: " + strings.TrimSuffix(how, "."), run: run, retry: true}
}

func (c *checker) whyUnfit(ctx context.Context, run *script.Result) error {
	o := run.Service
	switch {
	case run.Verdict == script.Passed:
	case o.Finding != nil && o.Finding.Kind == service.Unconnected && o.Finding.Actual != "":
		return cannotJudge(run, "the service never connected; %s", o.Finding.Actual)
	case o.Finding != nil && o.Finding.Kind == service.Unconnected, ctx.Err() != nil && o.StartUp == 0:
		return cannotJudge(run, "the service never connected; it must take its brokers from KAFKA_BOOTSTRAP_SERVERS, "+
			"and connect within a minute")
	case o.Finding != nil:
	default:
		return cannotJudge(run, "%s", run.Reason)
	}
	for _, s := range c.streams {
		if len(o.Read) == 0 {
			return cannotJudge(run, "the service never read its input %s, or any other topic", s.topic)
		} else if !slices.Contains(o.Read, s.topic) {
			return cannotJudge(run, "the service never read its input %s; it read %s", s.topic,
				strings.Join(o.Read, " and "))
		}
	}
	return nil
}

func (c *checker) noOutput(run *script.Result) error {
	if c.hasEffects() {
		return empty(run, "there is no output: the service wrote no record, and the effects have no line")
	}
	return empty(run, "there is no output: the service wrote no record; if its results go elsewhere, print them "+
		"with --effects")
}

func empty(run *script.Result, reason string) error {
	return &undecided{reason: reason, run: run, empty: true}
}

// checkEffectsAreFresh notices a database that outlives its trial, in which an earlier run's rows would hide a loss.
func (c *checker) checkEffectsAreFresh(ctx context.Context, r *reference) error {
	d := c.newDraft(firstTiming, waveCount)
	d.add("effects")
	// The command may well fail without the service's files.
	lines, values := c.run(ctx, d.String()).Service.Outputs, map[string]bool{}
	for _, line := range lines {
		values[line.Value] = true
	}
	stale := func(run []outputs.Record) bool {
		return len(run) > 0 && !slices.ContainsFunc(run, func(line outputs.Record) bool { return !values[line.Value] })
	}
	if slices.ContainsFunc(r.recordsOf(outputs.Effects), stale) {
		return cannotJudge(nil, "the effects have all their %s before the service has run; keep its state in "+
			"KSIM_DIR, or clear it with --reset", plural(len(lines), "line"))
	}
	return nil
}

// relearn takes in a control that did not match. If it has more or fewer outputs, the first runs may have been cut
// short, so they are made again.
func (c *checker) relearn(ctx context.Context, old *reference, control *script.Result) (*reference, error) {
	c.tell("running the service without faults again")
	if r, err := c.newReference(append(slices.Clone(old.results), control)); err == nil &&
		control.Verdict == script.Passed {
		return r, nil
	}
	runs := append(c.cleanRuns(ctx, old.timing().doubled()), control)
	if slices.ContainsFunc(runs, func(run *script.Result) bool { return run.Verdict != script.Passed }) {
		return nil, disagree(control, old.disagreement(control.Service))
	}
	return c.testedReference(ctx, runs)
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
