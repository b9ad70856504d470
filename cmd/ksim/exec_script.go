package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/script"
	"github.com/ksim/ksim/internal/standalone"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/inspect"
)

// loadBeside moves a script's cluster and opening set-up steps into the options, so that the command
// finds its topics there, and returns the rest. Flags win over the script.
func loadBeside(path string, options *standalone.Options, brokersGiven bool) (*steps.Script, error) {
	if path == "" {
		return &steps.Script{}, nil
	}
	script, err := steps.Load(path)
	if err != nil {
		return nil, err
	}
	wanted, cluster := script.ClusterOptions(), &options.Server.Core
	if !brokersGiven && wanted.Sized {
		cluster.Brokers, cluster.Sized = wanted.Brokers, wanted.Sized
	}
	cluster.From = cmp.Or(cluster.From, wanted.From)
	cluster.KafkaVersion = cmp.Or(cluster.KafkaVersion, wanted.KafkaVersion)
	cluster.ColdStart = cluster.ColdStart || wanted.ColdStart
	cluster.TLS, cluster.LoadBalancer = cluster.TLS || wanted.TLS, cluster.LoadBalancer || wanted.LoadBalancer
	cluster.Registry = cluster.Registry || wanted.Registry
	options.Registry = cmp.Or(options.Registry, script.RegistryAddress())
	if !cluster.Seeded {
		cluster.Seed, cluster.Seeded = wanted.Seed, wanted.Seeded
	}
	if wanted.Settings != nil {
		maps.Copy(wanted.Settings, cluster.Settings)
		cluster.Settings = wanted.Settings
	}
	opening := slices.IndexFunc(script.Steps, func(s *steps.Step) bool {
		return s.Group != steps.SetUp || s.Verb == "reset"
	})
	if opening < 0 {
		opening = len(script.Steps)
	}
	options.StartUp = append(options.StartUp, &steps.Script{Name: path, Steps: script.Steps[:opening]})
	rest := &steps.Script{Name: path, Steps: script.Steps[opening:]}
	return rest, rest.CheckRemote()
}

// runOutliving runs a script to its end, and says so if the command ends before the script's faults do.
func runOutliving(ctx, running context.Context, cluster *standalone.Cluster, script *steps.Script,
	out io.Writer) error {
	host := outliving{cluster.Runner.Host, running}
	told := false
	for _, step := range script.Steps {
		if _, err := cluster.Runner.StepOn(ctx, host, step, out); err != nil {
			return script.ErrorAt(step, err)
		}
		if running.Err() != nil && step.Group != steps.Checks && step.Group != steps.Time && !told {
			told = true
			fmt.Fprintf(out, "ksim: the command had ended by %s:%d (%s), so it met none of the steps from there on in full\n",
				script.Name, step.Line, step.Verb)
		}
	}
	return nil
}

func withEvents(err error, c *core.Cluster) error {
	events := strings.TrimSuffix("\n"+inspect.RecentEvents(c, inspect.ShownEvents), "\n")
	return fmt.Errorf("%w\nThe latest events:%s%s", err, events,
		script.ReplicasSection(inspect.TellingReplicas(c, c.Audit())))
}

// outliving is the host of a script that runs beside a command. Once the command has ended, nobody is
// left to live through a wait, so the rest of the script skips time.
type outliving struct {
	steps.Host
	running context.Context
}

func (h outliving) Await(ctx context.Context, limit time.Duration,
	done func(*core.Cluster) bool) (reached bool, err error) {
	began := time.Now()
	if reached, err = h.Host.Await(h.running, limit, done); h.running.Err() == nil || reached {
		return reached, err
	}
	err = h.Do(func(c *core.Cluster) error {
		c.SkipUntil(limit-time.Since(began), func() bool { reached = done(c); return reached || ctx.Err() != nil })
		return ctx.Err()
	})
	return reached, err
}
