// Package script runs a script on a cluster of its own, and reports how it went.
package script

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/server"
	"github.com/ksim/ksim/internal/standalone"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/timeline"
)

// ShownEvents is how many events before a failure are reported.
const ShownEvents = 40

// Verdict is how a script ended.
type Verdict string

// The verdicts.
const (
	Passed Verdict = "passed"
	// Failed means that the cluster or a program did not do what the script expects.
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
	// Output is the start of what its steps and programs printed.
	Output         string  `json:"output"`
	Seconds        float64 `json:"seconds"`
	ClusterSeconds float64 `json:"cluster_seconds"`
	// Timeline is nil unless it was asked for and a cluster ran.
	Timeline *timeline.Snapshot `json:"-"`
}

// Source is a script that is yet to be read.
type Source struct {
	Name string
	Load func() (*steps.Script, error)
	// Timeline asks for the result's.
	Timeline bool
}

// File is the script in a file.
func File(path string) Source {
	return Source{Name: path, Load: func() (*steps.Script, error) { return steps.Load(path) }}
}

// Run reads a script and runs it on a fresh cluster. What it prints also goes to out.
func Run(ctx context.Context, source Source, out io.Writer) Result {
	began, printed := time.Now(), &transcript{out: out}
	result := Result{Script: source.Name, Verdict: Passed}
	observe := func(c *core.Cluster, failed bool) { result.observe(c, failed, source.Timeline) }
	script, err := source.Load()
	switch {
	case err != nil:
	case len(script.Steps) == 0: // it would pass whatever the cluster does
		err = fmt.Errorf("%s has no steps", source.Name)
	case slices.ContainsFunc(script.Steps, func(s *steps.Step) bool { return s.Verb == "exec" }):
		err = runLive(ctx, script, printed, observe)
	default:
		var host *steps.Offline
		if host, err = script.RunOffline(ctx, printed); host != nil {
			observe(host.Cluster, err != nil)
		}
	}
	result.judge(err)
	result.Output, result.Seconds = printed.String(), time.Since(began).Seconds()
	return result
}

func runLive(ctx context.Context, script *steps.Script, out io.Writer, observe func(c *core.Cluster, failed bool)) error {
	cluster, err := standalone.Start(ctx, standalone.Options{
		Server: server.Options{Core: script.ClusterOptions()}, Control: "127.0.0.1:0", Log: slog.New(slog.NewTextHandler(out, nil)), Out: out,
	})
	if err != nil {
		return script.ErrorAt(script.Steps[0], err)
	}
	defer cluster.Close()
	programs := newPrograms(ctx, script, cluster, out)
	defer programs.stop(nil)
	cluster.Runner.Programs = programs
	err = cluster.Runner.Run(programs.ctx, script, out)
	cluster.Inspect(func(c *core.Cluster) { observe(c, true) }) // a program may fail yet
	programs.End("", false)
	if broken := cluster.Broken(); broken != nil {
		return broken
	}
	if failure := programs.failure(); failure != nil {
		return failure
	}
	return err
}

func (r *Result) observe(c *core.Cluster, failed, withTimeline bool) {
	r.ClusterSeconds = c.Now().Seconds()
	if withTimeline {
		r.Timeline = timeline.Take(c, r.Script)
	}
	if !failed {
		return
	}
	r.Replicas = steps.TellingReplicas(c, c.Audit())
	for _, e := range c.Trace().Last(ShownEvents) {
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
	// A cluster that does not settle is an expectation that failed.
	if steps.IsUnmet(err) || r.Step == "settle" {
		r.Verdict = Failed
	}
	if r.Timeline != nil {
		r.Timeline.Failure = r.Headline()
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
