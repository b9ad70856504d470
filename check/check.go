// Package check finds the fault under which your service loses or repeats its work, as `ksim check` does.
//
// It is a package of its own because it links rapid, which registers command-line flags.
package check

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	engine "github.com/ksim/ksim/internal/check"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/saved"
	"github.com/ksim/ksim/internal/script"
	"github.com/ksim/ksim/internal/service"
	"github.com/ksim/ksim/internal/steps"
)

// Service says what to check. It needs Func or Command, and Inputs or Effects. Its other fields are the
// flags of `ksim check`, and reports call them by those names.
type Service struct {
	// Func runs the service until its context ends. It is called again whenever it returns, and many
	// times at once. To kill it, ksim cuts its connections before it ends the context.
	Func func(ctx context.Context, addrs []string) error
	// Command is a program and its arguments. It gets KAFKA_BOOTSTRAP_SERVERS, KSIM_INSTANCE and KSIM_DIR.
	Command []string

	// Inputs has a seed file for each topic that the service reads.
	Inputs map[string]string
	// Effects returns the service's outputs outside Kafka, such as rows, after a trial. [Dir] tells which trial.
	Effects func(ctx context.Context) ([]string, error)
	// Reset clears state that trials share, before each. They then run in turn.
	Reset func(ctx context.Context) error

	// Once allows no extra output, and Ordered needs each key's outputs in order. They name topics, or "effects".
	Once, Ordered []string
	// DeadLetter is a topic in which a record excuses the missing outputs of its input.
	DeadLetter string
	// Ignore names fields that are not compared, beside those in which runs without faults differ.
	Ignore []string

	// Topics are each NAME, NAME:PARTITIONS or "NAME KEY=VALUE...". Settings are broker settings, each "key=value".
	Topics, Settings []string
	// Init is steps that each trial's cluster runs once it has the topics, such as "set-group GROUP KEY=VALUE".
	Init string
	// KafkaVersion is the release to stand in for, such as "3.9". The default is the newest.
	KafkaVersion string
	// From, if set, is a snapshot file from which each trial's cluster starts.
	From string
	// Registry gives each trial a schema registry, which [RegistryURL] or SCHEMA_REGISTRY_URL names. Schemas does too,
	// and has a file to register for each subject.
	Registry bool
	Schemas  map[string]string

	// Budget, if set, is spent in full, on combinations of faults once the planned trials have run.
	Budget time.Duration
	// Parallel is how many trials run at once. By default that follows from the cores and the service's start-up time.
	Parallel int
	// Out, if set, is the file that takes the script of a failure, for [Replay].
	Out string
}

// Result is the outcome of a check.
type Result struct {
	// Failure is "" if nothing was found, and otherwise "missing", "duplicated", "unexpected",
	// "reordered", "stuck", "uncommitted" or "rewound".
	Failure string
	// Report is what `ksim check` prints, and Script what replays a failure.
	Report, Script string
	// Ran is how many of the planned trials ran.
	Planned, Ran int
}

// Run checks a service, and fails the test if it finds something or cannot judge.
func Run(t testing.TB, s Service) {
	t.Helper()
	switch result, err := Find(t.Context(), s); {
	case err != nil:
		t.Fatalf("%s%v", result.Report, err)
	case result.Failure != "" && s.Out != "":
		t.Fatalf("%sTo replay it: check.Replay(t, %q, service)", result.Report, s.Out)
	case result.Failure != "":
		t.Fatal(result.Report)
	default:
		t.Log(result.Report)
	}
}

// Find checks a service. It returns an error if it cannot judge.
func Find(ctx context.Context, s Service) (Result, error) {
	options, err := s.options()
	if err != nil {
		return Result{}, err
	}
	found, err := engine.Run(ctx, options)
	if err != nil {
		return Result{}, err
	}
	if found.Verdict == engine.Undecided {
		return Result{}, errors.New(found.String())
	}
	result := Result{Report: found.String(), Script: found.Script, Planned: found.Planned, Ran: found.Ran}
	if found.Finding != nil {
		if result.Failure = string(found.Finding.Kind); s.Out != "" {
			err = os.WriteFile(s.Out, []byte(found.Script), 0o666)
		}
	}
	return result, err
}

// Replay runs the script of a failure, and fails the test until the service is mended. It takes Func,
// Effects and Reset from the service, and all else from the script.
func Replay(t testing.TB, path string, s Service) {
	t.Helper()
	source := script.File(path)
	source.Service = s.callbacks()
	if result := script.Run(t.Context(), source, t.Output()); result.Verdict != script.Passed {
		t.Fatal(result.Explanation())
	}
}

type runKey struct{}

func runOf(ctx context.Context) service.Run {
	run, _ := ctx.Value(runKey{}).(service.Run)
	return run
}

// Dir returns, for the context of Func, Effects or Reset, the trial's folder. It survives the service's crashes.
func Dir(ctx context.Context) string { return runOf(ctx).Dir }

// RegistryURL returns, for the context of Func, Effects or Reset, that of the trial's schema registry.
func RegistryURL(ctx context.Context) string { return runOf(ctx).Registry }

// Instance returns, for the context of Func, which instance it is: 1, 2 and so on. A restart keeps the number.
func Instance(ctx context.Context) int { return runOf(ctx).Instance }

func (s Service) callbacks() (o service.Options) {
	with := func(ctx context.Context, run service.Run) context.Context {
		return context.WithValue(ctx, runKey{}, run)
	}
	if s.Func != nil {
		o.Func = func(ctx context.Context, run service.Run) error {
			return reserving(with(ctx, run), run.Addrs, s.Func)
		}
	}
	if s.Effects != nil {
		o.Effects = func(ctx context.Context, run service.Run) ([]string, error) { return s.Effects(with(ctx, run)) }
	}
	if s.Reset != nil {
		o.Reset = func(ctx context.Context, run service.Run) error { return s.Reset(with(ctx, run)) }
	}
	return o
}

func (s Service) options() (engine.Options, error) {
	o := engine.Options{
		Command:    s.Command,
		Callbacks:  s.callbacks(),
		Once:       s.Once,
		Ordered:    s.Ordered,
		Ignore:     s.Ignore,
		DeadLetter: s.DeadLetter,
		Budget:     s.Budget,
		Parallel:   s.Parallel,
	}
	if (s.Func == nil) == (len(s.Command) == 0) {
		return o, errors.New("a service has either a Func or a Command")
	} else if s.Func != nil {
		o.Command = []string{"func"}
	}
	if _, err := os.Stat(filepath.Dir(s.Out)); err != nil {
		return o, fmt.Errorf("the script cannot be written to %s: %w", s.Out, err)
	}
	cluster := core.Options{Brokers: 3, KafkaVersion: s.KafkaVersion, Settings: config.Values{}}
	if err := steps.AddSettings(cluster.Settings, s.Settings); err != nil {
		return o, err
	}
	if err := o.PlaceScript(s.Out); err != nil {
		return o, err
	}
	if s.From != "" {
		var err error
		if cluster.From, err = saved.Load(s.From); err != nil {
			return o, err
		}
	}
	if o.Cluster = steps.ClusterArguments(cluster); cluster.From != nil {
		o.StartFrom(cluster.From, s.From)
	}
	if s.Registry {
		o.Registry = "0"
	}
	for _, subject := range slices.Sorted(maps.Keys(s.Schemas)) {
		step, err := steps.SchemaFile(subject, s.Schemas[subject])
		if err != nil {
			return o, fmt.Errorf("schema %s: %w", subject, err)
		}
		o.SetUp = append(o.SetUp, step)
	}
	for _, topic := range s.Topics {
		step, err := steps.TopicFlag(topic)
		if err != nil {
			return o, fmt.Errorf("topic %s: %w", topic, err)
		}
		o.SetUp = append(o.SetUp, step)
	}
	start, err := steps.ParseText("Init", s.Init)
	if err != nil {
		return o, err
	}
	o.SetUp = append(o.SetUp, start.Steps...)
	for _, topic := range slices.Sorted(maps.Keys(s.Inputs)) {
		if err := o.AddInput(topic, s.Inputs[topic]); err != nil {
			return o, err
		}
	}
	return o, nil
}
