package steps

import (
	"errors"
	"maps"
	"slices"

	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/release"
	"github.com/ksim/ksim/internal/steps/grammar"
)

const defaultBrokers = 3

func init() {
	define(Definition{
		Verb: "cluster", Group: SetUp, Usage: "[brokers=N] [kafka-version=V] [seed=S] [cold-start] [tls] [load-balancer] [registry | registry=ADDRESS] [KEY=VALUE]...", ScriptOnly: true,
		Summary: "Describes the cluster of a script, with Kafka's broker settings. It can only be the first step; without it there are 3 brokers. " +
			"With cold-start, a program's first lookup of a coordinator is refused, as on a new Kafka cluster. `tls` and `load-balancer` do what the flags of those names do. " +
			"It has a schema registry with registry, or if the script has a schema step.",
		Example: "cluster brokers=3 min.insync.replicas=2",
		Parse: func(a *Args) Action {
			a.clusterOptions()
			return func(*Context) error { return nil } // whoever runs the script has built the cluster from it
		},
	})
}

func (a *Args) clusterOptions() core.Options {
	version := a.Text("kafka-version", "")
	if _, err := release.Find(version); err != nil {
		a.Failf("%w", err)
	}
	seeded := slices.ContainsFunc(a.Options(), func(t grammar.Token) bool { return t.Key == "seed" })
	return core.Options{
		KafkaVersion: version,
		Brokers:      int(a.Int("brokers", defaultBrokers, 1, core.MaxBrokers)),
		Seed:         a.randomSeed(),
		Seeded:       seeded,
		TLS:          a.Switch("tls", false),
		LoadBalancer: a.Switch("load-balancer", false),
		ColdStart:    a.Switch("cold-start", false),
		Registry:     a.Filled("registry") != "" || a.Flag("registry"),
		Settings:     a.Settings(config.Brokers),
	}
}

// ClusterArguments spells options as what follows the verb cluster.
func ClusterArguments(o core.Options) []grammar.Token {
	tokens := []grammar.Token{grammar.Option("brokers", o.Brokers)}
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
