// Package search runs many scripts of random faults on offline clusters, and shrinks the first that fails.
package search

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/chaos"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// Defaults and limits.
const (
	DefaultRuns = 10_000
	maxWorkers  = 1024
)

// GCPercent suits a process that only searches. Runs keep next to nothing, so with the default
// the collector would never rest.
const GCPercent = 1000

// Options say what to search. A zero field has its default, except for MaxCrashed.
type Options struct {
	// Workload is Produce, Transactions or Share.
	Workload string
	// Settings are Kafka's broker or topic settings, each as KEY=VALUE.
	Settings []string
	Brokers  int
	// KafkaVersion is the release to stand in for.
	KafkaVersion string
	// Acks is 0, 1 or all.
	Acks   string
	Faults []string
	// MaxCrashed limits how many distinct brokers a run kills, powers off or wipes, or is chaos.NoLimit.
	MaxCrashed int
	// Runs counts the runs of all shards together.
	Runs int
	Seed uint64
	// Shard, from 1 to Shards, makes every Shards-th run.
	Shard, Shards int
	Workers       int
	// Progress, if set, is told how many of the shard's runs are done. Calls do not overlap.
	Progress func(done, total int)
}

// space is all the scripts that some options can give. It never changes, so workers share it.
type space struct {
	Options
	workload workload
	// clusterStep is the first line of each script, and cluster what it means.
	clusterStep   string
	cluster       core.Options
	topicSettings []grammar.Token
	groupSettings []grammar.Token
	replicas      []int32
	// patience is long enough for a broker to be fenced, and for a follower to leave the ISR.
	patience time.Duration
}

func newSpace(o Options) (s *space, err error) {
	o.Brokers, o.Runs, o.Workers = cmp.Or(o.Brokers, 3), cmp.Or(o.Runs, DefaultRuns),
		cmp.Or(o.Workers, runtime.GOMAXPROCS(0))
	if o.Shard == 0 && o.Shards == 0 {
		o.Shard, o.Shards = 1, 1
	}
	if o.Acks = strings.ToLower(o.Acks); o.Acks == "" || o.Acks == "-1" {
		o.Acks = "all"
	}
	o.Workload = cmp.Or(strings.ToLower(o.Workload), Produce)
	if o.Faults == nil {
		o.Faults = chaos.DefaultKinds()
	}
	if o.Faults, err = chaos.CheckKinds(o.Faults); err != nil {
		return nil, err
	}
	if err := o.check(); err != nil {
		return nil, err
	}
	s = &space{Options: o}
	if err := s.configure(s.newWorkload().defaults()); err != nil {
		return nil, err
	}
	s.workload = s.newWorkload() // now with the patience that the settings call for
	return s, nil
}

func (s *space) newWorkload() workload {
	if s.Workload == Transactions {
		return transacting{s.patience}
	}
	if s.Workload == Share {
		return sharing{producing{acks: s.Acks, patience: s.patience}, s.groupSettings}
	}
	compacted := slices.ContainsFunc(s.Settings, func(setting string) bool {
		name, value, _ := strings.Cut(setting, "=")
		return strings.HasSuffix(name, "cleanup.policy") && strings.Contains(value, "compact")
	})
	return producing{s.Acks, s.patience, compacted}
}

func (o *Options) check() error {
	switch {
	case !slices.Contains([]string{"0", "1", "all"}, o.Acks):
		return fmt.Errorf("acks must be 0, 1 or all, not %.100q", o.Acks)
	case o.Workload != Produce && o.Workload != Transactions && o.Workload != Share:
		return fmt.Errorf("the workload must be %s, %s or %s, not %.100q", Produce, Transactions, Share, o.Workload)
	case o.Workload == Transactions && o.Acks != "all":
		return fmt.Errorf("transactions need acks=all, not %s", o.Acks)
	case o.Runs < 1:
		return fmt.Errorf("the number of runs must be at least 1, not %d", o.Runs)
	case o.Shard < 1 || o.Shard > o.Shards:
		return fmt.Errorf("there is no shard %d/%d; in I/N, I counts from 1 to N", o.Shard, o.Shards)
	case o.Shard > o.Runs:
		return fmt.Errorf("shard %d/%d would get none of the %d runs", o.Shard, o.Shards, o.Runs)
	case o.Workers < 1 || o.Workers > maxWorkers:
		return fmt.Errorf("the number of workers must be from 1 to %d, not %d", maxWorkers, o.Workers)
	case o.MaxCrashed < chaos.NoLimit:
		return fmt.Errorf("the limit on crashed brokers cannot be %d", o.MaxCrashed)
	}
	return nil
}

// configure gives the topic the settings that only topics have, and the cluster all others.
func (s *space) configure(defaults config.Values) error {
	settings := config.Values{}
	if err := steps.AddSettings(settings, s.Settings); err != nil {
		return err
	}
	for _, name := range defaults.Names() {
		settings[name] = cmp.Or(settings[name], defaults[name])
	}
	arguments := []grammar.Token{grammar.Option("brokers", s.Brokers)}
	if s.KafkaVersion != "" {
		arguments = append(arguments, grammar.Option("kafka-version", s.KafkaVersion))
	}
	for _, name := range settings.Names() {
		if line := name + "=x"; grammar.Redact(line) != line {
			continue // a secret changes no run, and would end up in the script
		}
		switch {
		case config.Brokers.Find(name) == nil && config.Topics.Find(name) != nil:
			s.topicSettings = append(s.topicSettings, grammar.Option(name, settings[name]))
		case s.Workload == Share && config.Groups.Find(name) != nil:
			s.groupSettings = append(s.groupSettings, grammar.Option(name, settings[name]))
		default:
			arguments = append(arguments, grammar.Option(name, settings[name]))
		}
	}
	step, err := steps.New("cluster", arguments...)
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err) // without the step's usage, as the user wrote no step
	}
	s.clusterStep, s.cluster = step.String(), (&steps.Script{Steps: []*steps.Step{step}}).ClusterOptions()
	s.cluster.Start = steps.OfflineStart

	levels := config.Levels{Static: config.Static(s.cluster.Settings, s.Brokers)}
	tuning, factor := levels.Replication(), levels.BrokerValue("default.replication.factor").Count()
	if factor < 1 || factor > s.Brokers {
		return fmt.Errorf("default.replication.factor is %d, and there are %d brokers", factor, s.Brokers)
	}
	for id := range int32(factor) {
		s.replicas = append(s.replicas, id+1)
	}
	const longestPatience = 10 * time.Minute
	s.patience = min(max(tuning.MaxLag+tuning.MaxLag/2, tuning.SessionTimeout)+time.Second, longestPatience)
	return nil
}

// topicStep creates the nth topic, with a leader of its own. One with several partitions leaves their
// placement to the controller.
func (s *space) topicStep(name string, partitions, nth int) string {
	first := nth % len(s.replicas)
	shape := grammar.Option("replicas", steps.IDList(slices.Concat(s.replicas[first:], s.replicas[:first])))
	if partitions > 1 {
		shape = grammar.Option("partitions", partitions)
	}
	return grammar.Print("topic", append([]grammar.Token{grammar.Word(name), shape}, s.topicSettings...)...)
}
