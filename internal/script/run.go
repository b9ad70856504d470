// Package script runs a script on a cluster of its own, and reports how it went.
package script

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/ksim/ksim/internal/server"
	"github.com/ksim/ksim/internal/service"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/timeline"
)

// Source is a script that is yet to be read.
type Source struct {
	Name string
	Load func() (*steps.Script, error)
	// Timeline asks for the result's.
	Timeline bool
	// These add what no script can say to one that has real clients.
	Service    service.Options
	Security   server.Security
	TLSClients []string
}

// File is the script in a file.
func File(path string) Source {
	return Source{Name: path, Load: func() (*steps.Script, error) { return steps.Load(path) }}
}

// Run reads a script and runs it on a fresh cluster. What it prints also goes to out.
func Run(ctx context.Context, source Source, out io.Writer) Result {
	began, printed := time.Now(), &transcript{out: out}
	result := Result{Script: source.Name, Verdict: Passed}
	script, err := source.Load()
	var told *timeline.Script
	if err == nil && source.Timeline {
		told = follow(script)
	}
	switch {
	case err != nil:
	case len(script.Steps) == 0: // it would pass whatever the cluster does
		err = fmt.Errorf("%s has no steps", source.Name)
	case hasStep(script, "exec") || hasStep(script, "service"):
		err = result.runLive(ctx, source, script, printed)
	default:
		var host *steps.Offline
		if host, err = script.RunOffline(ctx, printed); isCrash(err) {
			result.keepEvents(host.Cluster)
		} else if host != nil {
			result.observe(host.Cluster, err != nil, source.Timeline)
		}
		if host != nil {
			result.Notices = host.Notices.All()
		}
	}
	if result.judge(err); source.Timeline {
		result.completeTimeline(told)
	}
	result.Output, result.Seconds = printed.String(), time.Since(began).Seconds()
	return result
}
