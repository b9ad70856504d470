// Package explore looks for the faults that break a promise. [Search] does so with ksim's simulated
// clients, as `ksim explore` does. [Faults], [Schedules] and [Machine] let rapid do so with yours.
//
// It is a package of its own because rapid registers command-line flags.
package explore

import (
	"cmp"
	"context"

	"github.com/ksim/ksim/internal/chaos"
	"github.com/ksim/ksim/internal/search"
)

// Options say what to search. None is required.
type Options struct {
	// Workload is "produce", the default, or "transactions": an application that copies one topic to
	// another, exactly once. With "share", a share group works off a topic.
	Workload string
	// Settings are Kafka's broker or topic settings, each as "key=value".
	Settings []string
	// KafkaVersion is the release to stand in for, such as "3.9". The default is the newest.
	KafkaVersion string
	// Acks is "0", "1" or, by default, "all".
	Acks string
	// Faults are names of steps, by default stall, isolate, kill, stop and pause.
	Faults []string
	// MaxCrashed limits how many distinct brokers a run kills, powers off or wipes. Zero is no limit,
	// unlike --max-crashed 0; for no crashes, leave them out of Faults.
	MaxCrashed int
	// Runs is 10,000 by default.
	Runs int
	// Seed is 1 by default, as in the command.
	Seed uint64
}

// Result is the outcome of a search. The same options give the same result.
type Result struct {
	// Runs is how many were made. If one failed, it is the last.
	Runs int
	// Failure is "" if no run failed, and "loss" if one lost an acknowledged record. With transactions it
	// can also be "duplicate", "aborted-read" or "stuck", and with a share group "skipped". The fault
	// corrupt adds "corrupt". Anything else names a bug in ksim.
	Failure string
	// Script is the run that failed, shrunk. `ksim run` fails on it.
	Script string
	// Report is what `ksim explore` prints.
	Report string
}

// Search runs random faults and writes on all cores until a run fails. A search that finds nothing
// is an error unless most of its runs acknowledged writes, or committed transactions, during a fault.
func Search(ctx context.Context, o Options) (Result, error) {
	found, err := search.Run(ctx, search.Options{
		Workload: o.Workload, Settings: o.Settings, KafkaVersion: o.KafkaVersion, Acks: o.Acks,
		Faults: o.Faults, MaxCrashed: cmp.Or(o.MaxCrashed, chaos.NoLimit), Runs: o.Runs, Seed: cmp.Or(o.Seed, 1),
	})
	if err != nil {
		return Result{}, err
	}
	result := Result{Runs: found.Runs, Report: found.String()}
	if f := found.Failure; f != nil {
		result.Failure, result.Script = string(f.Kind), f.Script
	}
	return result, nil
}
