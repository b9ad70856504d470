package service

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/outputs"
)

const resends = "It sends a record again that was stored already. Turn idempotence on, and leave retries to " +
	"the producer."

func (q inquest) duplicated(c outputs.Copy) *Finding {
	f := q.about(Duplicated, c.Want, "The service repeats its work: %s there more than once.",
		countIs(len(q.difference.Duplicated), "output"))
	f.Expected, f.Actual = "once "+f.Expected, "another copy at "+c.Place()
	f.Wire = q.redeliveries(nil)
	if in, known := q.sourceOf(c.Want); known {
		f.Wire = q.deliveriesOf(in)
	}
	writes := slices.DeleteFunc(q.writesOf(c.Want), func(e *exchange) bool { return e.passed.IsZero() })
	sameProcess := len(writes) > 1 && writes[0].process == writes[len(writes)-1].process
	switch {
	case c.Topic == outputs.Effects &&
		slices.ContainsFunc(q.history.processes, func(p *process) bool { return p.wasEvicted }):
		f.Mistake = "Nothing fences an instance that has lost its partitions, and its effect is not idempotent. Give " +
			"the effect a unique key, or check the stored offset in the same database transaction."
	case c.Topic == outputs.Effects:
		f.Mistake = "Its effect is not idempotent, and Kafka delivers a record again until it is committed. Give the " +
			"effect a unique key, or store the offset in the same database transaction."
	case q.readsAborted() != "":
		f.Mistake = fmt.Sprintf("It reads %s with read_uncommitted, and so handles records that were aborted. Use "+
			"isolation.level=read_committed.", q.readsAborted())
	case sameProcess && writes[0].transaction == "" && writes[0].fate() != "was acknowledged":
		f.Wire, f.Mistake = fmt.Sprintf("the write was stored but %s, and %v sent it again", writes[0].fate(),
			writes[0].process), resends
	case len(writes) == 0 || writes[0].transaction == "":
		f.Mistake = "It writes outside a transaction, so an input that is delivered again is written again. Write " +
			"and commit in one transaction, or leave the topic out of --once."
	case q.sent(kmsg.OffsetCommit):
		f.Wire += "; its offsets go in an OffsetCommit, outside the transaction"
		f.Mistake = "It commits offsets apart from the transaction that holds the outputs. Send them to " +
			"the transaction."
	case slices.ContainsFunc(writes, func(e *exchange) bool { return e.process.wasEvicted }):
		f.Wire += "; an instance that was evicted from the group still committed its transaction"
		f.Mistake = "Nothing fences an instance that has lost its partitions. Send the group's generation and member " +
			"id with the offsets, or give each partition a fixed transactional id."
	default:
		f.Mistake = "It commits a transaction without the offsets of its inputs, or repeats a transaction or a " +
			"write whose outcome it did not learn."
	}
	return f
}

func (q inquest) unexpected(r outputs.Record) *Finding {
	f := &Finding{
		Kind: Unexpected, Headline: fmt.Sprintf("The service writes wrong data: %s in no run without faults.",
			countIs(len(q.difference.Unexpected), "output")),
		Input: q.describeSources(q.inputIndex().SourcesOfRecord(r)),
	}
	fields := []string{"value"}
	for _, want := range q.difference.Missing {
		w := q.wants[want]
		if _, differing := outputs.Nearest(w, []outputs.Record{r}); differing != nil &&
			(w.Key == r.Key || r.Key == "") {
			f.Expected, fields = fmt.Sprintf("in %s, %v", r.Topic, w), differing
			break
		}
		if w.Topic == r.Topic && w.Key == r.Key && f.Expected == "" {
			f.Expected = fmt.Sprintf("in %s, %v", r.Topic, w)
		}
	}
	q.explainChange(f, r, fields)
	return f
}

// repeated judges --once for a service that only produces.
func (q inquest) repeated() *Finding {
	repeats := outputs.Repeats(q.check.Once, q.records)
	if len(repeats) == 0 {
		return nil
	}
	r := repeats[0]
	f := &Finding{
		Kind: Duplicated, Headline: fmt.Sprintf("The service repeats its work: %s there more than once.",
			countIs(len(repeats), "output")),
		Expected: fmt.Sprintf("once in %s, %v", r.Topic, r), Actual: "another copy at " + r.Place(), Mistake: resends,
	}
	writes := q.writesWith(func(other outputs.Record) bool { return other.Key == r.Key && other.Value == r.Value })
	if len(writes) > 1 {
		first, last := writes[0], writes[len(writes)-1]
		f.Wire = fmt.Sprintf("the write of %v %s, and %v sent it again", first.process, first.fate(),
			last.process)
		if first.process != last.process {
			f.Mistake = "After a restart it sends records that were stored already. Only a transaction, or a look at " +
				"the topic, can tell which those are."
		}
	}
	return f
}

func (q inquest) sent(api kmsg.Key) bool { return len(q.history.requests[Point{API: api}]) > 0 }

// readsAborted returns a topic that the service writes in transactions and reads without isolation, if there is one.
func (q inquest) readsAborted() string {
	for _, e := range q.history.exchanges {
		for _, topic := range e.topics {
			if e.transaction != "" && q.history.readDirty[topic] {
				return topic
			}
		}
	}
	return ""
}

func (q inquest) deliveriesOf(in input) string {
	given := slices.DeleteFunc(slices.Clone(q.history.processes), func(p *process) bool { return !p.wasGiven(in) })
	if len(given) < 2 {
		return fmt.Sprintf("one process handled offset %d of %v twice", in.offset, in.partition)
	}
	first, fate := given[0], given[0].end()
	if first.ended.After(given[1].began) {
		fate = "lost the partition"
	}
	var later []string
	for _, p := range given[1:min(len(given), 3)] {
		later = append(later, p.String())
	}
	return fmt.Sprintf("%v was given offset %d of %v, and %s before it had committed that; %s got it again", first,
		in.offset, in.partition, fate, strings.Join(later, " and "))
}

// redeliveries tells of an input that two processes were given, if it can of a likely one, or else of the first
// restart.
func (q inquest) redeliveries(likely []int) string {
	var inputs []input
	for _, i := range likely {
		inputs = append(inputs, q.inputs[i])
	}
	for _, in := range append(inputs, q.inputs...) {
		given := 0
		for _, p := range q.history.processes {
			if p.wasGiven(in) {
				given++
			}
		}
		if given > 1 {
			return q.deliveriesOf(in)
		}
	}
	if len(q.history.processes) > 1 {
		return fmt.Sprintf("%v went on from the last commit, and no input was delivered twice", q.history.processes[1])
	}
	return q.lastActs()
}
