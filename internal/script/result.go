package script

import (
	"errors"
	"fmt"
	"strings"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/service"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/inspect"
	"github.com/ksim/ksim/internal/timeline"
)

// Verdict is how a script ended.
type Verdict string

// The verdicts.
const (
	Passed Verdict = "passed"
	// Failed means that the cluster or a program did not do what the script expects, or that ksim found a bug in itself.
	Failed Verdict = "failed"
	// Invalid means that the script cannot be read, or asks for something impossible.
	Invalid Verdict = "invalid"
)

// Result is how one script went.
type Result struct {
	Script  string  `json:"script"`
	Verdict Verdict `json:"verdict"`
	// Line and Step are where it stopped, if it did at a step.
	Line   int    `json:"line,omitempty"`
	Step   string `json:"step,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Events are the latest before it stopped.
	Events []string `json:"events,omitempty"`
	// Replicas is a table of the partitions that best explain why.
	Replicas string `json:"replicas,omitempty"`
	// Notices are what the cluster told its user. Output has them too.
	Notices []string `json:"notices,omitempty"`
	// Output is the start of what its steps and programs printed.
	Output         string  `json:"output"`
	Seconds        float64 `json:"seconds"`
	ClusterSeconds float64 `json:"cluster_seconds"`
	// Timeline is nil unless it was asked for.
	Timeline *timeline.Snapshot `json:"-"`
	// Service is nil unless the script has one.
	Service *service.Outcome `json:"-"`
}

func isCrash(err error) bool {
	_, ok := errors.AsType[*steps.Crash](err)
	return ok
}

func (r *Result) observe(c *core.Cluster, failed, withTimeline bool) {
	r.ClusterSeconds = c.Now().Seconds()
	if withTimeline {
		r.Timeline = timeline.Take(c, r.Script)
	}
	if !failed {
		return
	}
	r.Replicas = inspect.TellingReplicas(c, c.Audit())
	r.keepEvents(c)
}

func (r *Result) keepEvents(c *core.Cluster) {
	for _, e := range c.Trace().Last(inspect.ShownEvents) {
		r.Events = append(r.Events, e.String())
	}
}

func (r *Result) judge(err error) {
	if err == nil {
		r.Events, r.Replicas = nil, ""
		return
	}
	r.Verdict, r.Reason = Invalid, err.Error()
	if line, ok := errors.AsType[*steps.LineError](err); ok {
		r.Line, r.Step, r.Reason = line.Line, line.Text, line.Err.Error()
	}
	if steps.IsUnmet(err) || isCrash(err) {
		r.Verdict = Failed
	}
}

// Headline says where the script stopped and why.
func (r Result) Headline() string {
	if r.Line == 0 {
		return r.Reason
	}
	return fmt.Sprintf("%s:%d: %s: %s", r.Script, r.Line, r.Step, r.Reason)
}

// Explanation is the headline with the events that led there, and the replicas as they were left.
func (r Result) Explanation() string {
	if len(r.Events) == 0 {
		return r.Headline()
	}
	return r.Headline() + "\nThe latest events:\n" + strings.Join(r.Events, "\n") + ReplicasSection(r.Replicas)
}

// ReplicasSection is a table of replicas as the end of an explanation.
func ReplicasSection(table string) string {
	if table == "" {
		return ""
	}
	return "\nThe replicas:\n" + strings.TrimSuffix(table, "\n")
}

func (r Result) String() string {
	switch r.Verdict {
	case Failed:
		return fmt.Sprintf("FAIL     %s\n%s", r.Script, r.Explanation())
	case Invalid:
		return fmt.Sprintf("INVALID  %s\n%s", r.Script, r.Explanation())
	default:
		return fmt.Sprintf("ok       %s (%.1f s of cluster time in %.3f s)", r.Script, r.ClusterSeconds, r.Seconds)
	}
}
