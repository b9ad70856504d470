// Package script runs a script on a cluster of its own, and reports how it went.
package script

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/server"
	"github.com/ksim/ksim/internal/standalone"
	"github.com/ksim/ksim/internal/steps"
)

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
		notices := &steps.Notices{Out: printed}
		err = runLive(ctx, script, printed, notices, observe)
		result.Notices = notices.All()
	default:
		var host *steps.Offline
		if host, err = script.RunOffline(ctx, printed); isCrash(err) {
			result.keepEvents(host.Cluster)
		} else if host != nil {
			observe(host.Cluster, err != nil)
		}
		if host != nil {
			result.Notices = host.Notices.All()
		}
	}
	result.judge(err)
	result.Output, result.Seconds = printed.String(), time.Since(began).Seconds()
	return result
}

func runLive(ctx context.Context, script *steps.Script, out io.Writer, notices *steps.Notices, observe func(c *core.Cluster, failed bool)) error {
	cluster, err := standalone.Start(ctx, standalone.Options{
		Server: server.Options{Core: script.ClusterOptions(), Notice: notices.Tell}, Control: "127.0.0.1:0", Out: out,
	})
	if err != nil {
		return script.ErrorAt(script.Steps[0], err)
	}
	defer cluster.Close()
	masked := newMask(out, script.Secrets())
	defer masked.flush()
	programs := newPrograms(ctx, script, cluster, masked)
	defer programs.stop(nil)
	cluster.Runner.Programs = programs
	go func() { programs.stop(cluster.Wait(programs.ctx)) }() // a program might wait for a broken cluster for ever
	err = cluster.Runner.Run(programs.ctx, script, out)
	// A program may fail yet. A broken cluster is not looked at, and its error has the events.
	_ = cluster.Do(func(c *core.Cluster) error { observe(c, true); return nil })
	programs.End("", false)
	if broken := cluster.Broken(); broken != nil {
		return &steps.Unmet{Reason: broken.Error()}
	}
	if failure := programs.failure(); failure != nil {
		return failure
	}
	return err
}
