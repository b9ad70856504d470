package service

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/outputs"
)

// inquest explains how a run ended, from the history. The harness's lock is held.
type inquest struct {
	*Harness
	*ending
	audit audit.Report
	// failedLookUps counts the requests to the schema registry that a fault has hit.
	failedLookUps int
}

// judge returns nil if all is well.
func (h *Harness) judge(f *ending) *Finding {
	q := inquest{Harness: h, ending: f}
	h.cluster.Inspect(func(c *core.Cluster) {
		q.audit = c.Audit()
		_, q.failedLookUps = c.RegistryRequests()
	})
	h.mu.Lock()
	defer h.mu.Unlock()
	finding := q.firstFinding()
	if finding != nil {
		if finding.Blame == "" {
			finding.Blame = BlameService
		}
		finding.Request = strings.Join(slices.DeleteFunc(slices.Clone(h.outcome.Strikes),
			func(s string) bool { return s == "" }), "; then ")
	}
	return finding
}

func (q inquest) firstFinding() *Finding {
	switch d := q.difference; {
	case !q.hasConnected():
		return q.unconnected()
	case q.check.Reported:
		return q.unsent()
	case len(q.history.rewinds) > 0:
		return q.rewound(q.history.rewinds[0])
	case len(d.Missing) > 0 && q.stalled && !q.committed && q.firstLoss() < 0:
		return q.stuck()
	case len(d.Unexpected) > 0:
		return q.unexpected(d.Unexpected[0])
	case len(d.Missing) > 0:
		return q.lost(d.Missing[max(q.firstLoss(), 0)])
	case len(d.Duplicated) > 0:
		return q.duplicated(d.Duplicated[0])
	case len(d.Reordered) > 0:
		return q.reordered(d.Reordered[0])
	case !q.committed:
		return q.uncommitted()
	}
	return nil
}

// sourceOf returns the input of a want, if that is clear.
func (q inquest) sourceOf(want int) (input, bool) {
	if sources := q.inputIndex().SourcesOf(q.wants[want]); len(sources) == 1 {
		return q.inputs[sources[0]], true
	}
	return input{}, false
}

// firstLoss returns the position of the first missing output whose input the service has passed, or -1.
func (q inquest) firstLoss() int {
	return slices.IndexFunc(q.difference.Missing, func(want int) bool {
		in, known := q.sourceOf(want)
		return known && q.passed[in.partition] > in.offset
	})
}

func (q inquest) describeSources(sources []int) string {
	records := q.inputRecords()
	switch len(sources) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("%s: %v", records[sources[0]].Place(), records[sources[0]])
	}
	return fmt.Sprintf("one of %d like %s: %v", len(sources), records[sources[0]].Place(), records[sources[0]])
}

// about starts a finding on one want.
func (q inquest) about(kind Kind, want int, headline string, args ...any) *Finding {
	w := q.wants[want]
	return &Finding{
		Kind: kind, Headline: fmt.Sprintf(headline, args...), Input: q.describeSources(q.inputIndex().SourcesOf(w)),
		Expected: fmt.Sprintf("in %s, %v", w.Topic, w),
	}
}

func (q inquest) unconnected() *Finding {
	f := &Finding{Kind: Unconnected, Headline: "The service never connected.",
		Mistake: "It must take its brokers from KAFKA_BOOTSTRAP_SERVERS."}
	if all := q.history.processes; len(all) > 1 {
		f.Actual, f.Mistake = fmt.Sprintf("it was started %d times, and ended with %v", len(all), all[0].status), ""
	}
	return f
}

func (q inquest) rewound(r rewind) *Finding {
	return &Finding{
		Kind: Rewound, Headline: "The service moves a commit back on a partition that it has lost.",
		Expected: fmt.Sprintf("the commit on %v stays at offset %d or moves on", r.partition, r.from),
		Wire: fmt.Sprintf("%v committed offset %d on %v, which was no longer its own, after %v had committed %d",
			r.by, r.to, r.partition, r.after, r.from),
		Mistake: "It commits offsets that it kept from before a rebalance, so records are handled again. Forget a " +
			"partition's offsets when it is revoked or lost.",
	}
}

func (q inquest) stuck() *Finding {
	missing := q.difference.Missing
	f := q.about(Stuck, missing[0], "The service never finishes: %s missing.", countIs(len(missing), "output"))
	f.Actual = fmt.Sprintf("no new output and no new commit for %v", q.waited.Round(time.Second))
	f.Wire, f.Mistake = q.lastActs(), "An error has ended its loop or its consumer, while the process lives on. "+
		"Retry, or exit so that it is restarted."
	const crashLoop = 4
	if all := q.history.processes; len(all) > crashLoop {
		f.Wire = fmt.Sprintf("it was started %d times, and kept ending with %v", len(all), all[len(all)-2].status)
		f.Mistake = "It fails at the same point after each restart, perhaps on work that it had done already."
	}
	q.blameCluster(f)
	return f
}

func (q inquest) lastActs() string {
	if len(q.history.exchanges) == 0 {
		return "it neither wrote nor committed"
	}
	last := q.history.exchanges[len(q.history.exchanges)-1]
	return fmt.Sprintf("the last that %v wrote or committed was %s, which %s", last.process,
		last.describe(), last.fate())
}

func (q inquest) uncommitted() *Finding {
	in := q.inputs[slices.IndexFunc(q.inputs, func(in input) bool { return q.owesCommit(q.Harness, in) })]
	f := &Finding{
		Kind: Uncommitted, Headline: "The service never commits the end of its input.",
		Input: q.describeSources([]int{slices.IndexFunc(q.inputs,
			func(other input) bool { return other.partition == in.partition && other.offset == in.offset })}),
		Expected: fmt.Sprintf("a commit of offset %d on %v", q.ends[in.partition], in.partition),
		Actual:   fmt.Sprintf("offset %d, also after SIGTERM and a restart", q.offsets[in.partition]),
		Wire:     q.lastActs(), Mistake: "Some records are never marked as done, so each restart handles them again.",
	}
	switch {
	case q.sent(kmsg.ShareFetch):
		f.Expected = fmt.Sprintf("an accept or a reject of offset %d of %v", in.offset, in.partition)
		f.Actual = "neither, also after SIGTERM and a restart"
	case !slices.ContainsFunc(q.history.exchanges, (*exchange).isCommit):
		f.Actual, f.Wire = "no commit, also after SIGTERM and a restart", "it sent no OffsetCommit"
		f.Mistake = "Auto-commit is off, and nothing commits in its place. Each restart handles the whole topic " +
			"again, or skips it."
	case q.endsOneShort(q.view):
		f.Mistake = "It commits the offset of the last record that it handled. A commit names the next record to " +
			"read, so add 1."
	}
	q.blameCluster(f)
	return f
}

func (q inquest) reordered(o outputs.Overtaking) *Finding {
	early, late := q.wants[o.Early], q.wants[o.Late]
	f := q.about(Reordered, o.Early, "Outputs of one key are out of order in %s.", early.Topic)
	f.Actual = fmt.Sprintf("it comes only after the next of its key: %v", late)
	if writes := q.writesOf(o.Early); len(writes) == 1 {
		f.Wire = "the later one reached the broker first, though neither write was repeated"
	} else if len(writes) > 1 {
		f.Wire = fmt.Sprintf("the first write of the earlier one %s, and the later one was stored before its retry",
			writes[0].fate())
	}
	f.Mistake = "A later record of the key goes ahead while an earlier one is unanswered or waits for a retry. Send " +
		"a key's records in turn, or stop at the first that fails."
	return f
}

// writesOf returns the Produce requests that carried a record for a want.
func (q inquest) writesOf(want int) []*exchange {
	return q.writesWith(func(r outputs.Record) bool { return q.wantMatcher().Matches(want, r) })
}

func (q inquest) writesWith(wanted func(outputs.Record) bool) (writes []*exchange) {
	for _, e := range q.history.exchanges {
		if e.api == kmsg.Produce && slices.ContainsFunc(e.records, wanted) {
			writes = append(writes, e)
		}
	}
	return writes
}

// blameCluster clears the service where the cluster has lost what it promised to keep.
func (q inquest) blameCluster(f *Finding) {
	for _, found := range q.audit.Findings {
		if f.Kind == Missing && found.Kind == audit.Archived {
			f.Mistake = "Its share group has given up on records. " + found.String()
		}
		resetAgain := f.Kind == Missing && found.Kind == audit.Skipped && len(found.SavedBy) > 0
		if resetAgain || found.Kind == audit.Lost && found.Acks == "all" || found.Kind == audit.PartialTransaction {
			f.Blame, f.Headline = BlameCluster,
				f.Headline+" That is the doing of Kafka or the cluster's settings, not the service's."
			f.Mistake = found.String()
			return
		}
	}
}

func countIs(n int, noun string) string {
	if n == 1 {
		return "1 " + noun + " is"
	}
	return plural(n, noun) + " are"
}
