package service

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/outputs"
)

const (
	commitsTooSoon = "It commits before the work is done. Commit, mark or store an offset only once all that came of " +
		"its record is acknowledged; auto-commit does not wait for that."
	dropsTheError = "It drops the error of a write, or has marked the offset before it. Look at the result of each, " +
		"and retry it or stop before the commit."
)

// fate completes "the write ...".
func (e *exchange) fate() string {
	switch {
	case e.refusal != 0:
		return "was refused with " + code.Name(e.refusal)
	case e.passed.IsZero():
		return "never reached the broker"
	case e.answered.IsZero():
		return "was never answered"
	case e.aborted:
		return "was aborted with its transaction"
	case e.silent:
		return "was sent with acks=0"
	}
	return "was acknowledged"
}

// end completes "the instance ...".
func (p *process) end() string {
	switch {
	case p.killed:
		return "was killed"
	case !p.terminated.IsZero():
		return "ended after SIGTERM"
	}
	return "ended with " + p.status.String()
}

func (q inquest) lost(want int) *Finding {
	w, missing := q.wants[want], q.difference.Missing
	f := q.about(Missing, want, "The service loses data: %s missing.", countIs(len(missing), "output"))
	f.Actual = "nothing"
	writes := q.writesOf(want)
	if nearest, fields := outputs.Nearest(w, q.difference.Strangers); fields != nil &&
		(len(writes) == 0 || slices.Contains(q.check.Latest, w.Topic)) {
		f.Headline = fmt.Sprintf("The service writes wrong data: %s not as in the runs without faults.",
			countIs(len(missing), "output"))
		q.explainChange(f, nearest, fields)
		return f
	}
	in, known := q.sourceOf(want)
	if last, ok := q.lastOfKey(w); ok && !known && len(writes) == 0 {
		f.Headline = fmt.Sprintf("The service writes wrong data: %s not as in the runs without faults.",
			countIs(len(missing), "output"))
		q.explainChange(f, last, []string{"value"})
		return f
	}
	if letter, ok := q.deadLetterOf(want); ok && q.failedLookUps == 0 {
		f.Actual = fmt.Sprintf("nothing; its input is at %s, and if that is a dead letter, pass --dead-letter %s",
			letter.Place(), letter.Topic)
	}
	if len(writes) > 0 && !known {
		// Those were its equals.
		writes = slices.DeleteFunc(writes, func(e *exchange) bool {
			return e.fate() == "was acknowledged" && e.acks < 0
		})
	}
	var commit *exchange
	if known {
		commit = q.firstCommitOf(in)
	}
	switch {
	case known && commit == nil && q.passed[in.partition] > in.offset:
		q.explainSkip(f, in)
	case len(writes) > 0:
		q.explainWrite(f, writes[len(writes)-1], commit, in)
	case known && !slices.ContainsFunc(q.history.processes, func(p *process) bool { return p.wasGiven(in) }),
		known && commit != nil && !commit.process.wasGiven(in):
		q.explainSkip(f, in)
	case commit != nil && q.failedLookUps > 0 && !commit.process.killed:
		q.explainOutage(f, want, commit, in)
	case commit != nil && q.hadTime(commit):
		f.Wire = fmt.Sprintf("%s and ran on, but nothing came of offset %d", commit.committedPast(in), in.offset)
		f.Mistake = "It skips a record: one that it cannot handle yet, that it takes for done, or whose error it " +
			"drops. Wait, retry or stop instead."
	case commit != nil && w.Topic == outputs.Effects:
		f.Wire = fmt.Sprintf("%s, and %s before it had stored the effect of offset %d", commit.committedPast(in),
			commit.process.end(), in.offset)
		f.Mistake = "It commits before the effect is stored, or drops the error of storing it. Commit only once the " +
			"effect is safe."
	case commit != nil:
		f.Wire = fmt.Sprintf("%s before it had sent the output for offset %d, and %s", commit.committedPast(in),
			in.offset, commit.process.end())
		f.Mistake = commitsTooSoon
		if q.wasRefused(commit.process) {
			f.Wire = fmt.Sprintf("%s, and never sent the output for offset %d after an earlier write was refused",
				commit.committedPast(in), in.offset)
			f.Mistake = "After an error it goes on with later records, and their commit passes those that it left " +
				"out. Seek back to the one that failed, or stop."
		}
	default:
		f.Wire, f.Mistake = q.lastActs(), commitsTooSoon
	}
	if f.Mistake == commitsTooSoon && q.beganWithACommit() && q.keepsState() {
		f.Mistake += " If an outbox keeps the work meanwhile, that drops it before its write is acknowledged, or " +
			"is no longer sent after an error."
	}
	q.blameCluster(f)
	return f
}

// beganWithACommit reports whether its first commit came before its first write, as it does by design with an outbox.
func (q inquest) beganWithACommit() bool {
	return len(q.history.exchanges) > 0 && q.history.exchanges[0].isCommit()
}

// lastOfKey returns the last record of a want's key, if the key has as many as it should and so others in its place.
func (q inquest) lastOfKey(want outputs.Want) (last outputs.Record, ok bool) {
	lacking := 0
	for _, w := range q.wants {
		if w.Topic == want.Topic && w.Key == want.Key {
			lacking++
		}
	}
	for _, r := range q.records {
		if r.Topic == want.Topic && r.Key == want.Key {
			last, lacking = r, lacking-1
		}
	}
	return last, lacking <= 0
}

// deadLetterOf returns a record of a want's input in another topic, which runs without faults did not have.
func (q inquest) deadLetterOf(want int) (outputs.Record, bool) {
	sources := q.inputIndex().SourcesOf(q.wants[want])
	inputs := q.inputRecords()
	for _, r := range q.difference.Strangers {
		if r.Topic != q.wants[want].Topic && r.Topic != outputs.Effects && q.check.DeadLetter == "" &&
			len(sources) == 1 &&
			r.Value == inputs[sources[0]].Value && r.Topic != q.inputs[sources[0]].topic {
			return r, true
		}
	}
	return outputs.Record{}, false
}

// hadTime reports whether no fault struck the process of a commit, and it lived on after it.
func (q inquest) hadTime(commit *exchange) bool {
	p := commit.process
	return !p.struck && !p.terminated.IsZero() && p.terminated.Sub(commit.sent) >= q.spec.Latency && !q.hasEffects()
}

func (q inquest) wasRefused(p *process) bool {
	return slices.ContainsFunc(q.history.exchanges, func(e *exchange) bool {
		return e.process == p && e.api == kmsg.Produce && e.refusal != 0
	})
}

func (p *process) wasGiven(in input) bool {
	if slices.Contains(p.shared, in.partition) {
		return anyHas(p.acquired, in)
	}
	return p.from[in.partition] <= in.offset && in.offset < p.reached[in.partition]
}

func (e *exchange) committedPast(in input) string {
	when := ""
	if stop := e.process.terminated; !stop.IsZero() && e.sent.After(stop) {
		when = ", as it shut down,"
	}
	if len(e.verdicts) > 0 {
		return fmt.Sprintf("%v%s acknowledged offset %d of %v", e.process, when, in.offset, in.partition)
	}
	return fmt.Sprintf("%v%s committed offset %d on %v", e.process, when, e.offsets[in.partition], in.partition)
}

// explainWrite is for an output that was sent, by its last write. The commit may be nil.
func (q inquest) explainWrite(f *Finding, write, commit *exchange, in input) {
	subject, sequel := "the write", ", and was not repeated"
	if commit != nil {
		subject, sequel = fmt.Sprintf("the write for offset %d", in.offset), ", and "+commit.committedPast(in)
	}
	f.Wire = subject + " " + write.fate() + sequel
	acknowledged := write.refusal == 0 && !write.answered.IsZero()
	switch {
	case acknowledged && write.transaction != "":
		f.Mistake = "It takes the input for done although its transaction was aborted. Send the offsets within " +
			"the transaction, and after an abort seek back to the last commit."
		if !write.aborted {
			f.Wire = subject + " was in a transaction that was never committed" + sequel
		}
	case acknowledged && write.acks >= 0:
		f.Wire = fmt.Sprintf("%s had acks=%d, and was lost with its leader before a follower had it%s", subject,
			write.acks, sequel)
		f.Mistake = fmt.Sprintf("Its producer has acks=%d, which does not survive the loss of a broker. Use acks=all.",
			write.acks)
	case write.silent:
		f.Mistake = "Its producer has acks=0, and so never learns that a write has failed. Use acks=all."
	case commit != nil && commit.sent.Before(write.sent):
		f.Wire = fmt.Sprintf("%s before it sent %s, which %s", commit.committedPast(in), subject, write.fate())
		f.Mistake = commitsTooSoon
	case commit != nil && !write.answered.IsZero() && commit.sent.Before(write.answered):
		f.Wire = fmt.Sprintf("%s while %s was unanswered; that %s", commit.committedPast(in), subject, write.fate())
		f.Mistake = commitsTooSoon
	case commit != nil && commit.process != write.process && !commit.process.wasGiven(in):
		q.explainSkip(f, in)
	case write.refusal != 0:
		f.Mistake = dropsTheError
	case commit != nil && commit.process != write.process:
		f.Wire = fmt.Sprintf("%s %s; %v was given the input again, wrote nothing for it, and committed offset %d",
			subject, write.fate(), commit.process, commit.offsets[in.partition])
		f.Mistake = "It notes a record as done before its output is acknowledged, and so skips it after a restart."
	case commit != nil:
		f.Wire = fmt.Sprintf("%s while %s was unanswered", commit.committedPast(in), subject)
		f.Mistake = commitsTooSoon
	default:
		f.Mistake = "It takes a write for done that was not acknowledged. Wait for each, and look at its result."
	}
}

func (q inquest) explainSkip(f *Finding, in input) {
	f.Wire = fmt.Sprintf("no instance was given offset %d of %v again", in.offset, in.partition)
	f.Mistake = "It starts to read past records that it has not handled."
	for _, p := range q.history.processes {
		if from := p.from[in.partition]; from > in.offset {
			f.Wire = fmt.Sprintf("%v began to read %v at offset %d, though no commit had passed offset %d", p,
				in.partition, from, in.offset)
			f.Mistake = "Without a commit it starts at the end of the log, and skips what came before. Set " +
				"auto.offset.reset=earliest."
			switch {
			case !q.watch.grouped[in.topic] && q.keepsState():
				f.Wire = fmt.Sprintf("%v began to read %v at offset %d, though the work on offset %d was not done", p,
					in.partition, from, in.offset)
				f.Mistake = "It keeps its own offsets, and stores one before the work on its record is safe, or has " +
					"none yet and starts at the end of the log."
			case !q.watch.grouped[in.topic]:
				f.Mistake = "It keeps no offsets, and so skips what came while it was down. Commit them, and set " +
					"auto.offset.reset=earliest."
			case q.keepsState():
				f.Mistake += " If it keeps its own offsets, it stores them too soon."
			}
			return
		}
	}
}

// explainChange is for a record that stands where another was wanted.
func (q inquest) explainChange(f *Finding, r outputs.Record, fields []string) {
	f.Actual, f.Altered = fmt.Sprintf("%s: %v", r.Place(), r), true
	field := strings.TrimPrefix(fields[0], "value.")
	if stale := q.staleWriter(r); stale != nil {
		f.Wire = fmt.Sprintf("%v wrote this after it had lost its partitions, over a newer value of the key", stale)
		f.Mistake = "Nothing fences an instance that has lost its partitions. Write in a transaction with the " +
			"offsets, or give the values a version."
		return
	}
	f.Wire = q.redeliveries(q.inputIndex().SourcesOfRecord(r))
	f.Mistake = "Its state does not match its commit: it counts a record twice, or forgets some. Store the state " +
		"together with the offset."
	if field != "value" && !strings.Contains(f.Expected, "+>") { // a total that falls short is not to be ignored
		f.Mistake += fmt.Sprintf(" If %s may differ, pass --ignore %[1]s.", field)
	}
}

// staleWriter returns the process that wrote a record after another instance had written the one that is wanted of its
// key.
func (q inquest) staleWriter(r outputs.Record) *process {
	own := q.writesWith(func(other outputs.Record) bool {
		return other.Topic == r.Topic && other.Key == r.Key && other.Value == r.Value
	})
	for _, want := range q.difference.Missing {
		if w := q.wants[want]; w.Topic != r.Topic || w.Key != r.Key {
			continue
		}
		for _, newer := range q.writesOf(want) {
			for _, e := range own {
				if e.process.instance != newer.process.instance && !newer.passed.IsZero() &&
					e.passed.After(newer.passed) {
					return e.process
				}
			}
		}
	}
	return nil
}

// unsent judges a service that only produces.
func (q inquest) unsent() *Finding {
	lines, records := outputs.SplitEffects(q.records)
	unsent := outputs.NewHaystack(records).Unsent(lines, q.check.Naming)
	if len(unsent) == 0 {
		return q.repeated()
	}
	line := unsent[0]
	f := &Finding{
		Kind: Missing, Headline: fmt.Sprintf("The service loses data: %s reported as sent, and in no topic.",
			countIs(len(unsent), "record")),
		Expected: fmt.Sprintf("a record for %s: %v", line.Place(), line), Actual: "nothing",
		Wire: "no such record was sent", Mistake: "It reports a record as sent before it is acknowledged. Wait for " +
			"each write, and look at its result.",
	}
	writes := q.writesWith(func(r outputs.Record) bool {
		return len(outputs.NewHaystack([]outputs.Record{r}).Named(line.Value, q.check.Naming)) > 0
	})
	if len(writes) > 0 {
		q.explainWrite(f, writes[len(writes)-1], nil, input{})
		if f.Mistake == dropsTheError {
			f.Mistake = "It reports a record as sent without looking at the result of its write."
		}
	}
	q.blameCluster(f)
	return f
}
