package steps

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/outputs"
	"github.com/ksim/ksim/internal/seed"
	"github.com/ksim/ksim/internal/serde"
	"github.com/ksim/ksim/internal/steps/grammar"
	"github.com/ksim/ksim/internal/steps/subject"
)

// MaxInstances limits how many instances of a service run side by side.
const MaxInstances = 4

// The timings of a service step that names none.
const (
	DefaultLatency  = 300 * time.Millisecond
	DefaultPatience = 40 * time.Second
)

// ServiceSpec is what a service step says.
type ServiceSpec struct {
	Command, Environment []string
	// Dir is where its commands run, from the script's folder. Effects and Reset are lines for a shell.
	Dir, Effects, Reset string
	// Latency is how long the service may take to react to a record, and Patience how long it may make no progress.
	Latency, Patience time.Duration
	// NoCommits are inputs on which it owes none: it keeps their offsets itself, or reads them whole at each start.
	NoCommits []string
}

// Service runs the user's service for a script. Instances count from 1.
type Service interface {
	Declare(context.Context, ServiceSpec) error

	Start(ctx context.Context, instance int) error
	Kill(ctx context.Context, instance int) error
	Terminate(ctx context.Context, instance int) error
	Freeze(ctx context.Context, instance int) error
	Thaw(ctx context.Context, instance int) error
	Evict(ctx context.Context, instance int) error

	Input(topic string, records []seed.Record, encoding serde.Encoding) error
	Feed(ctx context.Context, count int, staggered bool) error
	Want(...outputs.Want)

	Catch(Catch) error
	Resolve(Resolution) error
	// CaughtBroker is the broker of the latest request that was caught, or 0.
	CaughtBroker() int32

	RunUntil(ctx context.Context, milestone Milestone, instance int, within time.Duration) error
	Check(context.Context, ServiceCheck) error
	ReadEffects(context.Context) ([]outputs.Record, error)
	Observe(instance int) subject.Observation
}

var errNoService = errors.New("a service step must come first, in a script file of ksim run")

func init() {
	define(Definition{
		Verb: "service", Group: Services, ScriptOnly: true,
		Usage: "[dir=DIR] [effects=SHELL_CMD] [reset=SHELL_CMD] [latency=D] [patience=D] [no-commits=TOPICS] " +
			"[VARIABLE=VALUE]... [--] PROGRAM [ARG]...",
		Summary: "Names the script's service, which runs in the script's folder or in `dir`, with " +
			"KAFKA_BOOTSTRAP_SERVERS, KSIM_INSTANCE and KSIM_DIR set. `reset` runs now, and `effects` prints its " +
			"outputs outside Kafka. " +
			"It may take `latency` (300ms) to react to a record, and make no progress for `patience` (40s). " +
			"No commit is awaited on the topics of `no-commits`.",
		Example: "service ./billing --topic=orders",
		Parse:   parseService,
	})
	onInstance("start-service", Service.Start,
		"Starts an instance, once its last process has ended. From then on it is restarted whenever it exits.")
	onInstance("kill-service", Service.Kill, "Sends an instance SIGKILL, drops its caught requests, and times out "+
		"its sessions and transactions. It stays down until `start-service`.")
	onInstance("terminate-service", Service.Terminate, "Sends an instance SIGTERM, and SIGKILL 10 s later. The "+
		"script goes on meanwhile. It stays down until `start-service`.")
	onInstance("freeze-service", Service.Freeze,
		"Stops an instance's processes, as a long pause does. Its connections and its transaction stay open.")
	onInstance("thaw-service", Service.Thaw, "Lets a frozen instance run on.")
	onInstance("evict-service", Service.Evict, "Ends an instance's sessions in its groups, as if they had timed out.")
	defineSubject(subject.Service, func(a *Args) Probe {
		instance := a.instance(1)
		return func(ctx *Context, _ *core.Cluster) (subject.Observation, error) {
			if ctx.Service == nil {
				return nil, errNoService
			}
			return ctx.Service.Observe(instance), nil
		}
	})
}

func parseService(a *Args) Action {
	start := slices.IndexFunc(a.Tokens(), func(t grammar.Token) bool { return t.Key == "" })
	if start < 0 {
		start = len(a.Tokens())
	}
	var spec ServiceSpec
	var own []grammar.Token
	for _, t := range a.Tokens()[:start] {
		if variableName.MatchString(t.Key) {
			spec.Environment = append(spec.Environment, t.Key+"="+t.Value)
		} else {
			own = append(own, t)
		}
	}
	command := a.Tokens()[start:]
	*a = *newArgs(own)
	if slices.ContainsFunc(own, func(t grammar.Token) bool { return grammar.OpensQuote(t.Value) }) {
		a.Failf("%w", errSingleQuotes)
	}
	spec.Dir, spec.Effects, spec.Reset = a.Filled("dir"), a.Filled("effects"), a.Filled("reset")
	spec.Latency, spec.Patience = a.Span("latency", DefaultLatency), a.Span("patience", DefaultPatience)
	spec.NoCommits = a.names("no-commits")
	if spec.Latency == 0 || spec.Patience == 0 {
		a.Failf("latency and patience must be above zero")
	}
	spec.Command = a.command(command)
	return onService(func(ctx *Context, s Service) error { return s.Declare(ctx, spec) })
}

func onInstance(verb string, act func(Service, context.Context, int) error, summary string) {
	define(Definition{Verb: verb, Group: Services, Usage: "[N]", ScriptOnly: true, Summary: summary, Example: verb +
		" 1", Parse: func(a *Args) Action {
		instance := a.instance(1)
		return onService(func(ctx *Context, s Service) error { return act(s, ctx, instance) })
	}})
}

// onService makes an action of work on the service, which shows in the trace.
func onService(work func(*Context, Service) error) Action {
	return func(ctx *Context) error {
		if ctx.Service == nil {
			return errNoService
		}
		if err := ctx.note(); err != nil {
			return err
		}
		return work(ctx, ctx.Service)
	}
}

// instance takes a word that numbers an instance, if there is one.
func (a *Args) instance(fallback int) int {
	if !a.HasWord() {
		return fallback
	}
	word := a.Word("")
	n, err := strconv.Atoi(word)
	if err != nil || n < 1 || n > MaxInstances {
		a.Failf("an instance is a number from 1 to %d, not %q", MaxInstances, grammar.Shorten(word))
	}
	return n
}
