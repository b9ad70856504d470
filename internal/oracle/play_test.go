package oracle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/ksim/ksim/audit"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/workload"
)

// disguised is the line of a script whose clients tell the audit no more than real ones do.
const disguised = "#disguised"

// overshooting is that of a disguised one whose consumers commit two records more than they have polled.
const overshooting = "#overshooting"

// The oracle ends each script in three stages, and takes a report after each.
var (
	clientsEnd = []string{"end crash"}
	mereHeal   = []string{"heal", "settle"}
	// recovery outlasts every fault with for= and every transaction.
	recovery = []string{"advance 10s", "resume all controller", "start all controller", "settle", "advance 80s", "settle"}
)

// host lets simulated clients talk through a history, which starts anew with each reset.
type host struct {
	*steps.Offline
	history   *history
	disguised bool
	overshoot int64
}

func (h *host) current() *history {
	if h.history == nil || h.history.Cluster != h.Cluster {
		h.history = newHistory(h.Cluster, h.disguised)
		h.history.overshoot = h.overshoot
	}
	return h.history
}

func (h *host) Destination() workload.Destination { return h.current() }

// Clear goes by the step's word on whether it got as far as the audit.
func (h *host) Clear(clear func() error) error {
	err := clear()
	if err == nil || strings.Contains(err.Error(), "was not emptied") {
		h.current().forget()
	}
	return err
}

// outcome is a script's verdicts.
type outcome struct {
	early, healed, last audit.Report
	truth               truth
	// led says that every partition has a leader in the end. Otherwise nothing can be read back.
	led         bool
	lacksBroker bool
	disguised   bool
}

// play passes over a step that is impossible at its moment, such as a trim without a leader, but not over
// an expectation that fails.
func play(lines []string) (o outcome, err error) {
	script, err := steps.Parse("script", strings.Join(lines, "\n"))
	if err != nil {
		return o, err
	}
	options := script.ClusterOptions()
	options.Start = steps.OfflineStart
	offline, err := steps.NewOffline(options)
	if err != nil {
		return o, err
	}
	h := &host{Offline: offline, disguised: slices.Contains(lines, disguised)}
	if h.disguised && slices.Contains(lines, overshooting) {
		h.overshoot = 2
	}
	// A runner asks whether its host has ended after each step, and each instant of cluster time.
	runner := &steps.Runner{Host: h, Ended: func() error { h.current().look(); return nil }}
	for _, step := range script.Steps {
		if _, failure := runner.Step(context.Background(), step, io.Discard); step.Verb == "expect" {
			err = errors.Join(err, failure)
		}
		h.current().look()
	}
	stage := func(lines []string) audit.Report {
		for _, line := range lines {
			ending, failure := steps.Parse("ending", line)
			if failure == nil {
				failure = runner.Run(context.Background(), ending, io.Discard)
			}
			// Followers that are stuck at a corrupt batch can leave and join the ISR for ever.
			if failure != nil && (line != "settle" || h.Cluster.Audit().Corrupt == 0) {
				err = errors.Join(err, failure)
			}
		}
		h.current().look()
		return h.Cluster.Audit()
	}
	o.early, o.healed = stage(clientsEnd), stage(mereHeal)
	if o.last = stage(recovery); err != nil {
		return o, err
	}
	o.truth, o.led, o.disguised = h.current().judge(), true, h.disguised
	o.lacksBroker = h.history.lacksBroker()
	for _, l := range h.history.logs {
		o.led = o.led && (l.led || len(l.replicas) == 0)
	}
	return o, nil
}

// judged are the counts that a read-back can tell.
var judged = []audit.Kind{
	acknowledged, audit.Lost, audit.Duplicated, audit.Reordered, audit.Aborted, audit.Refused, audit.Truncated,
	audit.PartialTransaction, audit.HangingTransaction, audit.MisappliedTransaction,
	audit.Vanished, audit.Skipped, audit.LostCommit, audit.RewoundCommit, audit.Corrupt, audit.CorruptCopy,
}

// claim is where a report puts the true count of a kind.
func claim(r audit.Report, kind audit.Kind) bounds {
	if kind == acknowledged {
		return bounds{r.Acknowledged, r.Acknowledged}
	}
	b := bounds{r.Count(kind), r.Count(kind)}
	for _, d := range r.Undecided {
		if d.Kind == kind && d.Count < 0 {
			return bounds{b.least, math.MaxInt}
		} else if d.Kind == kind {
			b.most += d.Count
		}
	}
	return b
}

// disagreement is one way in which the audit is wrong. Its name stays the same while a script is shrunk.
type disagreement struct{ name, detail string }

func (o outcome) disagreements() (all []disagreement) {
	compare := func(name string, said bounds, source string, is bounds) {
		if !said.meets(is) {
			side := map[bool]string{true: "too low", false: "too high"}[said.most < is.least]
			all = append(all, disagreement{name + " is " + side, fmt.Sprintf("the audit has %v, %s %v", said, source, is)})
		}
	}
	early := claim(o.early, audit.Lost)
	if early.most < math.MaxInt {
		early.most += o.healed.Acknowledged - o.early.Acknowledged // an answer that comes later is a new promise
	}
	if isCorruptButLed(o.early) {
		early.most = math.MaxInt // followers cannot catch up, so a preferred election can be a new loss
	}
	compare("lost before heal and settle", early, "and after them", claim(o.healed, audit.Lost))
	if !o.led {
		return all
	}
	for _, kind := range judged {
		compare(string(kind), claim(o.last, kind), "the oracle", o.truth[kind])
	}
	for _, d := range o.last.Undecided {
		hangs := d.Kind == audit.Lost && o.last.HangingTransactions > 0
		// Followers that are stuck at a corrupt batch, or cannot start, keep a partition from taking markers.
		stuck := d.Kind == audit.HangingTransaction && (o.last.Corrupt > 0 || o.lacksBroker)
		if !o.disguised && !hangs && !stuck || d.Pending {
			all = append(all, disagreement{string(d.Kind) + " stays undecided", d.Why})
		}
	}
	return all
}

// isCorruptButLed reports whether some partition has a corrupt batch, and a leader.
func isCorruptButLed(r audit.Report) bool {
	return slices.ContainsFunc(r.Findings, func(f audit.Finding) bool {
		return f.Kind == audit.Corrupt && !slices.ContainsFunc(r.Findings, func(other audit.Finding) bool {
			return other.Kind == audit.Unavailable && other.Topic == f.Topic && other.Partition == f.Partition
		})
	})
}
