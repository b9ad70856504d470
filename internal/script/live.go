package script

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/server"
	"github.com/ksim/ksim/internal/service"
	"github.com/ksim/ksim/internal/standalone"
	"github.com/ksim/ksim/internal/steps"
)

func hasStep(script *steps.Script, verb string) bool {
	return slices.ContainsFunc(script.Steps, func(s *steps.Step) bool { return s.Verb == verb })
}

// isExplained reports whether a failure is one to which the cluster's latest events would add only noise.
func isExplained(err error) bool {
	line, ok := errors.AsType[*steps.LineError](err)
	return ok && strings.HasPrefix(line.Text, "check-service")
}

// runLive runs a script that has real clients.
func (r *Result) runLive(ctx context.Context, source Source, script *steps.Script, out io.Writer) error {
	notices := &steps.Notices{Out: out}
	defer func() { r.Notices = notices.All() }()
	options := standalone.Options{
		Server:  server.Options{Core: script.ClusterOptions(), Security: source.Security, Notice: notices.Tell},
		Control: "127.0.0.1:0", Out: out, TLSClients: source.TLSClients, Registry: script.RegistryAddress(),
	}
	if hasStep(script, "service") {
		options.Server.Listeners = source.Service.Listeners()
	}
	cluster, err := standalone.Start(ctx, options)
	if err != nil {
		return script.ErrorAt(script.Steps[0], err)
	}
	defer cluster.Close()
	if hasStep(script, "service") {
		source.Service.Timeline = source.Timeline
		harness := service.New(cluster, filepath.Dir(script.Name), script.Secrets(), source.Service)
		cluster.Runner.Service = harness
		defer func() { r.Service = harness.Close() }()
	}
	masked := newMask(out, script.Secrets())
	defer masked.flush()
	programs := newPrograms(ctx, script, cluster, masked)
	defer programs.stop(nil)
	cluster.Runner.Programs = programs
	go func() { programs.stop(cluster.Wait(programs.ctx)) }() // a program might wait for a broken cluster for ever
	err = cluster.Runner.Run(programs.ctx, script, out)
	// A program may fail yet. A broken cluster is not looked at, and its error has the events.
	_ = cluster.Do(func(c *core.Cluster) error { r.observe(c, !isExplained(err), source.Timeline); return nil })
	programs.End("", false)
	if broken := cluster.Broken(); broken != nil {
		return &steps.Unmet{Reason: broken.Error()}
	}
	if failure := programs.failure(); failure != nil {
		return failure
	}
	return err
}
