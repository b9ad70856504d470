package steps

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/saved"
	"github.com/ksim/ksim/internal/steps/grammar"
)

const defaultBrokers = 3

func init() {
	define(Definition{
		Verb: "cluster", Group: SetUp,
		Usage: "[from=FILE] [brokers=N] [kafka-version=V] [seed=S] [cold-start] [tls] [load-balancer] [registry | registry=ADDRESS] [ID:kafka-version=V]... [KEY=VALUE]...", ScriptOnly: true,
		Summary: "Describes the cluster of a script, with Kafka's broker settings. It can only be the first step; without it there are 3 brokers. " +
			"With cold-start, a program's first lookup of a coordinator is refused, as on a new Kafka cluster. `tls` and `load-balancer` do what the flags of those names do. " +
			"It has a schema registry with registry, or if the script has a schema step. " +
			"With from, it starts from a snapshot that ksim save wrote.",
		Example: "cluster brokers=3 min.insync.replicas=2",
		Parse: func(a *Args) Action {
			a.clusterOptions()
			from, given := a.Lookup("from")
			if given && from == "" {
				a.Failf("from needs a file")
			}
			return func(ctx *Context) error { // whoever runs the script has built the cluster from it
				if given && ctx.step.snapshot == nil {
					return errors.New("no file is read here, so from= works only in a script file")
				}
				return nil
			}
		},
	})
}

func (a *Args) clusterOptions() core.Options {
	version := a.Text("kafka-version", "")
	if _, err := release.Find(version); err != nil {
		a.Failf("%w", err)
	}
	has := func(key string) bool {
		return slices.ContainsFunc(a.Options(), func(t grammar.Token) bool { return t.Key == key })
	}
	seeded, sized := has("seed"), has("brokers")
	a.Lookup("from")
	return core.Options{
		KafkaVersion: version,
		Brokers:      int(a.Int("brokers", defaultBrokers, 1, core.MaxBrokers)),
		Seed:         a.randomSeed(),
		Seeded:       seeded,
		TLS:          a.Switch("tls", false),
		LoadBalancer: a.Switch("load-balancer", false),
		Sized:        sized,
		ColdStart:    a.Switch("cold-start", false),
		Registry:     a.Filled("registry") != "" || a.Flag("registry"),
		Settings:     a.Settings(config.Brokers),
	}
}

// ClusterArguments spells options as what follows the verb cluster.
func ClusterArguments(o core.Options) []grammar.Token {
	var tokens []grammar.Token
	if o.From == nil || o.Sized {
		tokens = append(tokens, grammar.Option("brokers", o.Brokers))
	}
	if o.KafkaVersion != "" {
		tokens = append(tokens, grammar.Option("kafka-version", o.KafkaVersion))
	}
	if o.LoadBalancer {
		tokens = append(tokens, grammar.Word("load-balancer"))
	}
	if o.ColdStart {
		tokens = append(tokens, grammar.Word("cold-start"))
	}
	for _, name := range slices.Sorted(maps.Keys(o.Settings)) {
		tokens = append(tokens, grammar.Option(name, o.Settings[name]))
	}
	return tokens
}

var errLateCluster = errors.New("cluster must be the first step of its script")

// ClusterOptions returns the cluster that the script asks for.
func (s *Script) ClusterOptions() core.Options {
	options := s.clusterArguments().clusterOptions()
	options.Registry = options.Registry || s.RegistersSchemas()
	if len(s.Steps) > 0 {
		options.From = s.Steps[0].snapshot
	}
	return options
}

// RegistryAddress returns where the script wants its schema registry served, or "".
func (s *Script) RegistryAddress() string { return s.clusterArguments().Text("registry", "") }

func (s *Script) clusterArguments() *Args {
	if len(s.Steps) > 0 && s.Steps[0].Verb == "cluster" {
		return newArgs(s.Steps[0].tokens)
	}
	return newArgs(nil)
}

// loadSnapshot reads the file that a cluster step names, if any.
func (s *Step) loadSnapshot(dir string) (err error) {
	path := newArgs(s.tokens).Text("from", "")
	if path == "" {
		return nil
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	s.snapshot, err = saved.Load(path)
	return err
}

// ParseFrom is Parse for a script whose cluster step names a snapshot that is read already. That may be nil.
func ParseFrom(snapshot *core.Snapshot, name, text string) (*Script, error) {
	script, err := Parse(name, text)
	if err == nil && len(script.Steps) > 0 {
		script.Steps[0].snapshot = snapshot
	}
	return script, err
}
