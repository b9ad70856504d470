// Package service does the steps for a user's service: it supervises its instances, stands between them
// and the brokers, feeds them, and judges what comes of it.
package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/outputs"
	"github.com/ksim/ksim/internal/serde"
	"github.com/ksim/ksim/internal/server"
	"github.com/ksim/ksim/internal/standalone"
	"github.com/ksim/ksim/internal/steps"
)

// Run is what a service or a callback is told about the run that it is part of.
type Run struct {
	Addrs    []string
	Instance int
	Dir      string
	// Registry is the URL of the schema registry, if there is one.
	Registry string
}

// Options hold what a script cannot say.
type Options struct {
	// Func, Effects and Reset, if set, stand in for the commands of the service step.
	Func    func(context.Context, Run) error
	Effects func(context.Context, Run) ([]string, error)
	Reset   func(context.Context, Run) error
	// Connected, if set, is told of the first request of each process. It must not block.
	Connected func()
	// Epoch is the timestamp of inputs that have none, by default the start of the script. That they
	// share one keeps a window from closing at a different input in each run.
	Epoch time.Time
	// Timeline puts the service's log lines into the cluster's trace.
	Timeline bool
}

// Listeners are those of a cluster for the service. Each of its processes gets one to itself, which is
// how connections are told apart. The first is for everybody else.
func (o Options) Listeners() []server.Listener {
	count := 1 + steps.MaxInstances
	if o.Func != nil {
		count += 2 * steps.MaxInstances // a function that is killed may not return
	}
	return slices.Repeat([]server.Listener{{Host: "127.0.0.1"}}, count)
}

// Harness implements steps.Service for one script. Steps call it one at a time.
type Harness struct {
	Options
	cluster *standalone.Cluster
	folder  string // the script's
	spec    steps.ServiceSpec
	dir     string // KSIM_DIR
	log     *log
	// codec is the cluster's, as of the last look.
	codec serde.Codec

	wants   []outputs.Want
	matcher *outputs.Matcher
	sources *outputs.Inputs
	watch   watch
	outcome Outcome

	// mu guards the rest. It may be taken under the cluster's lock, and not the other way round.
	mu        sync.Mutex
	inputs    []input
	fed       int
	instances [1 + steps.MaxInstances]instance
	// listeners holds the latest process on each.
	listeners []*process
	catch     *catch
	history   history
}

// New prepares for a script in a folder, on a cluster with the options' Listeners. Secrets are kept out of the log.
func New(cluster *standalone.Cluster, folder string, secrets []string, options Options) *Harness {
	if options.Epoch.IsZero() {
		options.Epoch = time.Now()
	}
	h := &Harness{Options: options, cluster: cluster, folder: folder, log: &log{secrets: secrets},
		history: newHistory(), watch: newWatch(), codec: serde.None{}}
	h.listeners = make([]*process, len(options.Listeners()))
	if options.Timeline {
		h.log.cluster = cluster
	}
	cluster.SetTapper(h.newTap)
	return h
}

var (
	errUndeclared = errors.New("a service step must come first")
	errNoEffects  = errors.New("the service step names no effects")
)

// Declare implements steps.Service.
func (h *Harness) Declare(ctx context.Context, spec steps.ServiceSpec) (err error) {
	if h.dir != "" {
		return errors.New("a script has only one service")
	}
	if h.spec = spec; !filepath.IsAbs(spec.Dir) {
		h.spec.Dir = filepath.Join(h.folder, spec.Dir)
	}
	if h.dir, err = os.MkdirTemp("", "ksim-service-"); err != nil {
		return err
	}
	if h.Reset != nil {
		err = h.Reset(ctx, h.run(0, 1))
	} else if spec.Reset != "" {
		_, err = h.shell(ctx, spec.Reset)
	}
	if err != nil {
		return fmt.Errorf("the reset failed: %w", err)
	}
	return nil
}

func (h *Harness) run(listener, instance int) Run {
	return Run{Addrs: h.cluster.Server.Bootstrap(listener), Instance: instance, Dir: h.dir,
		Registry: h.cluster.RegistryURL()}
}

// Want implements steps.Service.
func (h *Harness) Want(wants ...outputs.Want) { h.wants, h.matcher = append(h.wants, wants...), nil }

func (h *Harness) wantMatcher() *outputs.Matcher {
	if h.matcher == nil {
		h.matcher = outputs.NewMatcher(h.wants)
	}
	return h.matcher
}

func (h *Harness) hasEffects() bool { return h.spec.Effects != "" || h.Effects != nil }

// Close kills what still runs, and tells how it all went.
func (h *Harness) Close() *Outcome {
	h.stopAll(context.Background(), h.Kill)
	if h.dir != "" {
		_ = os.RemoveAll(h.dir) // the system cleans up what the service has made read-only
	}
	h.locked(func(c *core.Cluster) {
		h.outcome.Inputs, h.outcome.Log, h.outcome.Conduct = h.inputRecords(), h.log.tail(), h.conduct(c)
	})
	return &h.outcome
}
