package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/outputs"
	"github.com/ksim/ksim/internal/script"
	"github.com/ksim/ksim/internal/service"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/suggest"
)

// ignoreTopic begins a field to ignore that is a whole topic.
const ignoreTopic = "topic:"

// reference is what runs without faults say: the outputs, and how the service behaves.
type reference struct {
	results []*script.Result
	runs    []*service.Outcome
	// Conduct is the first run's, with the longest times of all.
	service.Conduct
	inputs   *outputs.Inputs
	wants    []outputs.Want
	check    steps.ServiceCheck
	compared []Compared
	notes    []string
	// unprompted are the topics that it writes whatever its input is.
	unprompted []string
	// inStep are the topics that are compared only because their counts agree, as those of a timer may by chance.
	inStep []string
	// disorderly are the outputs that are to be ordered, and are not even without faults.
	disorderly []string
}

func (c *checker) newReference(results []*script.Result) (*reference, error) {
	r := &reference{results: results, Conduct: results[0].Service.Conduct,
		inputs: outputs.NewInputs(results[0].Service.Inputs)}
	for _, result := range results {
		run := result.Service
		r.runs, r.StartUp, r.Latency = append(r.runs, run), max(r.StartUp, run.StartUp), max(r.Latency, run.Latency)
		r.CommitDelay, r.CommitsAtStop = max(r.CommitDelay, run.CommitDelay), r.CommitsAtStop || run.CommitsAtStop
	}
	r.check.Rules = outputs.Rules{Once: c.Once, Ordered: c.Ordered, DeadLetter: c.DeadLetter}
	r.check.StopEarly = r.commitsByTimer()
	names := c.outputNames(r)
	if len(names) == 0 {
		return nil, c.noOutput(results[0])
	}
	if slices.Equal(names, []string{c.DeadLetter}) && len(r.recordsOf(c.DeadLetter)[0]) >= len(r.runs[0].Inputs) {
		return nil, cannotJudge(results[0], "even without faults, every input ends in %s; if the service reads with a "+
			"schema, --schema TOPIC-value=FILE has the input encoded for it", c.DeadLetter)
	}
	for _, name := range slices.Concat(c.Once, c.Ordered) {
		if !slices.Contains(names, name) {
			return nil, cannotJudge(results[0], "there is no output in %s, only in %s%s", name,
				strings.Join(names, ", "), suggest.Hint(name, names))
		}
	}
	if len(c.streams) == 0 {
		return r, r.learnReports(names)
	}
	if c.hasEffects() && !slices.Contains(names, outputs.Effects) {
		return nil, empty(results[0], "there is no output in the effects: their command printed no line")
	}
	return r, r.learnWants(names, c.Ignore)
}

// outputNames leaves out the topics that the service uses for itself, unless the user has named them.
func (c *checker) outputNames(r *reference) []string {
	names := map[string]bool{}
	for _, run := range r.runs {
		for _, record := range run.Outputs {
			names[record.Topic] = true
		}
	}
	maps.DeleteFunc(names, func(name string, _ bool) bool {
		own := isOwnTopic(name) || slices.ContainsFunc(c.streams, func(s stream) bool { return s.topic == name }) ||
			slices.ContainsFunc(r.Written, func(t service.Topic) bool { return t.Name == name && t.Trimmed })
		return own && !slices.Contains(slices.Concat(c.Once, c.Ordered), name) ||
			slices.Contains(c.Ignore, ignoreTopic+name)
	})
	return r.withoutUnprompted(slices.Sorted(maps.Keys(names)), c.writtenIdle)
}

// withoutUnprompted leaves out topics of heartbeats or metrics, if there are other outputs to go by.
func (r *reference) withoutUnprompted(names []string, writtenIdle map[string]bool) []string {
	var prompted []string
	for _, name := range names {
		named := name == outputs.Effects || slices.Contains(slices.Concat(r.check.Once, r.check.Ordered), name)
		if named || r.inputs.Prompted(slices.Concat(r.recordsOf(name)...)) {
			prompted = append(prompted, name)
		} else if r.keepsStep(name) && !writtenIdle[name] {
			prompted, r.inStep = append(prompted, name), append(r.inStep, name)
		}
	}
	if len(prompted) == 0 || len(names) == 1 || len(r.runs[0].Inputs) == 0 {
		r.inStep = nil
		return names
	}
	for _, name := range names {
		if !slices.Contains(prompted, name) {
			r.unprompted = append(r.unprompted, name)
			r.notes = append(r.notes, fmt.Sprintf("%s is not compared, since its records have nothing of the input; "+
				"--once %[1]s compares it.", name))
		}
	}
	return prompted
}

// keepsStep reports whether the input decides how many records a topic has, though they may hide their ids.
func (r *reference) keepsStep(name string) bool {
	const fewest = 4 // two runs may well have as many beats of a slow timer
	runs := r.recordsOf(name)
	early := func(record outputs.Record) bool { return record.After == 0 }
	return len(runs[0]) >= max(fewest, len(r.runs[0].Inputs)/fewest) &&
		!slices.ContainsFunc(runs, func(run []outputs.Record) bool {
			return len(run) != len(runs[0]) || slices.ContainsFunc(run, early)
		})
}

func (r *reference) recordsOf(name string) (runs [][]outputs.Record) {
	for _, run := range r.runs {
		runs = append(runs, slices.DeleteFunc(slices.Clone(run.Outputs), func(record outputs.Record) bool {
			return record.Topic != name
		}))
	}
	return runs
}

func (r *reference) learnWants(names, ignore []string) error {
	unused := slices.DeleteFunc(slices.Clone(ignore), func(field string) bool {
		return strings.HasPrefix(field, ignoreTopic)
	})
	blank := true
	for _, name := range names {
		once, ordered := slices.Contains(r.check.Once, name), slices.Contains(r.check.Ordered, name)
		lesson, err := outputs.Learn(name, r.recordsOf(name), r.inputs, ignore, once)
		switch {
		case err != nil && name == outputs.Effects:
			return disagree(r.results[1], err.Error()+"; if they outlive a trial, clear them with --reset")
		case err != nil && len(names) == 1:
			return disagree(r.results[1], err.Error()+"; records that sum up a batch or a period can be compared "+
				"only if they list their inputs, or if each key ends with the same one")
		case err != nil:
			return disagree(r.results[1],
				fmt.Sprintf("%v; --ignore %s%s leaves that topic out", err, ignoreTopic, name))
		}
		if lesson.Latest && once {
			r.check.Latest = append(r.check.Latest, name)
		}
		if lesson.In != "" {
			r.notes = append(r.notes, fmt.Sprintf("A record in %s bundles several inputs, so its items (%s) are "+
				"compared as records, and the rest of it is not.", name, lesson.In))
		}
		if ordered {
			if err := r.learnOrder(name, lesson); err != nil {
				return err
			}
		}
		blank, r.wants = blank && lesson.Blank, append(r.wants, lesson.Wants...)
		unused = slices.DeleteFunc(unused, func(field string) bool { return slices.Contains(lesson.Used, field) })
		r.compared = append(r.compared, Compared{Name: name, Records: len(lesson.Wants), Once: once, Ordered: ordered,
			Latest: lesson.Latest, Ignored: append([]string{}, lesson.Ignored...)})
	}
	if blank {
		return cannotJudge(r.results[1], "runs without faults disagree in all of each output, so that nothing is left "+
			"to compare; if outputs are encrypted or compressed, have --effects print their ids. One is: %v",
			r.recordsOf(names[0])[0][0])
	}
	for _, field := range unused {
		r.notes = append(r.notes, fmt.Sprintf("No output has the field %s, which --ignore names.", field))
	}
	for _, run := range r.runs {
		if how := r.disagreement(run); how != "" {
			return disagree(r.results[1], how)
		}
	}
	return nil
}

func (r *reference) learnReports(names []string) error {
	if !slices.Contains(names, outputs.Effects) || len(names) == 1 {
		return cannotJudge(r.results[0], "there is no output to compare: a service without --input must write "+
			"records, and the effects must list them")
	}
	var runs [][]outputs.Record
	for _, run := range r.runs {
		runs = append(runs, run.Outputs)
		if repeats := outputs.Repeats(r.check.Once, run.Outputs); len(repeats) > 0 {
			return cannotJudge(r.results[0], "even without faults, %s has equal records, so a repeat cannot be told: "+
				"%v", repeats[0].Topic, repeats[0])
		}
	}
	var ok bool
	if r.check.Naming, ok = outputs.LearnNaming(runs); !ok {
		line := r.recordsOf(outputs.Effects)[0][0]
		return &undecided{reason: fmt.Sprintf("even without faults, not every line of the effects names a record "+
			"that was written; print the key, the value or an id of each. The first line is: %v", line),
			run: r.results[0]}
	}
	r.check.Reported = true
	for _, name := range names {
		r.compared = append(r.compared, Compared{Name: name, Records: len(r.recordsOf(name)[0]),
			Once: slices.Contains(r.check.Once, name), Ignored: []string{}})
	}
	return nil
}

// disagreement says how a run without faults departs from the reference, or is empty.
func (r *reference) disagreement(run *service.Outcome) string {
	if run.Finding != nil {
		return "one of them ends so: " + run.Finding.Headline
	}
	if r.check.Reported {
		lines, records := outputs.SplitEffects(run.Outputs)
		if unsent := outputs.NewHaystack(records).Unsent(lines, r.check.Naming); len(unsent) > 0 {
			return fmt.Sprintf("in one, no record goes with this line of the effects: %v", unsent[0])
		}
		return ""
	}
	rules := r.check.Rules
	rules.Ordered = slices.DeleteFunc(slices.Clone(rules.Ordered), func(name string) bool {
		return slices.Contains(r.disorderly, name)
	})
	switch d := outputs.NewMatcher(r.wants).Compare(run.Outputs, rules, r.inputs); {
	case len(d.Missing) > 0:
		return fmt.Sprintf("one lacks this in %s: %v", r.wants[d.Missing[0]].Topic, r.wants[d.Missing[0]])
	case len(d.Duplicated) > 0:
		return fmt.Sprintf("one has another copy of this in %s: %v", d.Duplicated[0].Topic, d.Duplicated[0].Record)
	case len(d.Unexpected) > 0:
		return fmt.Sprintf("only one has this in %s: %v", d.Unexpected[0].Topic, d.Unexpected[0])
	case len(d.Reordered) > 0:
		early := r.wants[d.Reordered[0].Early]
		return fmt.Sprintf("the order in %s differs after %v", early.Topic, early)
	}
	return ""
}

func (r *reference) commitsByTimer() bool {
	return r.CommitsAtStop || r.CommitDelay > r.Latency+700*time.Millisecond
}

// putsOffWrites reports whether its records wait, as for a timer, for longer than it takes to send a signal.
func (r *reference) putsOffWrites() bool { return r.Linger >= 250*time.Millisecond }

// timing is for the first run of a trial, which only has to raise a suspicion.
func (r *reference) timing() timing {
	latency := max(steps.DefaultLatency, r.Latency*6/5)
	return timing{latency, 8*time.Second + 2*r.StartUp + 3*latency + r.CommitDelay}
}

// pace is the milestone that ends a wave.
func (r *reference) pace() steps.Milestone {
	if r.commitsByTimer() {
		return steps.Idle
	}
	return steps.Committed
}

// startUpWait is long enough for an instance to start, and for a rebalance with the usual heartbeat of 3 s.
func (r *reference) startUpWait() time.Duration { return 4*time.Second + 3*r.StartUp }

// hold is how long a request is held for a commit to pass it. A run without faults sees only a part of a timer.
func (r *reference) hold() time.Duration {
	return spell(min(2*r.CommitDelay+500*time.Millisecond, 12*time.Second))
}

// shortHold is hold where something other than a commit is the aim.
func (r *reference) shortHold() time.Duration { return min(r.hold(), 2*time.Second) }

// shutdownWait is how long a request stays unanswered after SIGTERM.
func (r *reference) shutdownWait() time.Duration { return r.shortHold() + time.Second }
