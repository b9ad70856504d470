// Package broker starts a Kafka cluster inside a test, and fails it the way Kafka fails.
//
//	c := broker.Start(t, broker.Topic("orders", "min.insync.replicas=2"))
//	client, err := kgo.NewClient(kgo.SeedBrokers(c.Addrs()...))
//	...
//	c.Kill(c.Leader("orders", 0))
//	c.Settle()
//
// Every method is safe to call from any goroutine, and from a hook.
//
// Methods that act or wait return an error. On a cluster from [Start], that error also fails the
// test, so a test need not check it. Views return plain values that go-cmp can compare.
package broker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/ksim/ksim/internal/control"
	"github.com/ksim/ksim/internal/server"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// Cluster is a running cluster: by default a controller and the brokers 1, 2 and 3.
type Cluster struct {
	server *server.Server
	runner *steps.Runner

	mu sync.Mutex
	// test is nil without a test, and once it is over.
	test testing.TB
	logf func(format string, args ...any)
	// logging counts the notices on their way to the test, which must not be logged to once it is over.
	logging sync.WaitGroup
	broke   sync.Once
	// chaos is the seeds and faults for a failed test to log. Later events push them out of the trace.
	chaos []string
}

// Start starts a cluster that ends with the test. If the test fails, it logs what happened in the cluster.
func Start(t testing.TB, options ...Option) *Cluster {
	t.Helper()
	c, err := start(t, options)
	if err != nil {
		t.Fatalf("ksim: %v", err)
		return nil
	}
	t.Cleanup(func() {
		c.Close()
		if err := c.server.Broken(); err != nil {
			c.reportBroken(err) // in case the test would end before it is told
		}
		c.mu.Lock()
		c.test, c.logf = nil, func(string, ...any) {}
		c.mu.Unlock()
		c.logging.Wait()
		if t.Failed() {
			t.Log(c.chaosReport() + c.report())
		}
	})
	return c
}

// New starts a cluster without a test. The caller must Close it.
func New(options ...Option) (*Cluster, error) { return start(nil, options) }

func start(t testing.TB, options []Option) (*Cluster, error) {
	s := settings{logf: log.Printf}
	s.server.Core.Brokers = 3
	if t != nil {
		s.logf = t.Logf
	}
	for _, option := range options {
		if option.apply == nil {
			continue
		}
		if err := option.apply(&s); err != nil {
			return nil, err
		}
	}
	s.server.Core.Registry = slices.ContainsFunc(s.startUp, (*steps.Script).RegistersSchemas)
	c := &Cluster{test: t, logf: s.logf}
	s.server.Notice = c.notice
	s.server.Broken = c.reportBroken
	var err error
	if c.server, err = server.New(s.server); err != nil {
		return nil, err
	}
	c.runner = &steps.Runner{Host: c.server, StartUp: s.startUp, Ended: c.server.Ended, Chaos: c.noteChaos}
	if err := c.server.Prepare(context.Background(), c.runner, io.Discard); err != nil {
		c.Close()
		return nil, err
	}
	c.server.Admit()
	return c, nil
}

// Close ends the cluster at once, with any requests that are parked or held. It can be called more
// than once, and views still work after it.
func (c *Cluster) Close() { c.server.Close() }

// Addrs returns each broker's host and port, in order of id.
func (c *Cluster) Addrs() []string { return c.server.Addresses(0) }

// Bootstrap returns the addresses for a client to start from: that of the [LoadBalancer], or else Addrs.
func (c *Cluster) Bootstrap() []string { return c.server.Bootstrap(0) }

// Dial connects to one of Addrs or Bootstrap in memory. It fits kgo.Dialer and the like. See [InMemory].
func (c *Cluster) Dial(ctx context.Context, _, address string) (net.Conn, error) {
	return c.server.Dial(ctx, address)
}

// Handler returns the control endpoint of `ksim serve`, for a test that lets another program drive the cluster.
func (c *Cluster) Handler() http.Handler { return control.Handler(c.runner) }

// step runs one step, and returns its result.
func (c *Cluster) step(ctx context.Context, verb string, arguments ...grammar.Token) (any, error) {
	result, err := c.attempt(ctx, verb, arguments...)
	return result, c.checked(err)
}

// spend runs a step that lasts for a time. Its caller may end that early, which is no failure.
func (c *Cluster) spend(ctx context.Context, verb string, arguments ...grammar.Token) error {
	_, err := c.attempt(ctx, verb, arguments...)
	if errors.Is(err, ctx.Err()) {
		return err
	}
	return c.checked(err)
}

func (c *Cluster) attempt(ctx context.Context, verb string, arguments ...grammar.Token) (any, error) {
	step, err := steps.New(verb, arguments...)
	var result any
	if err == nil {
		result, err = c.runner.Step(ctx, step, io.Discard)
	}
	if err != nil {
		err = fmt.Errorf("%.200s: %w", grammar.Redact(grammar.Print(verb, arguments...)), err)
	}
	return result, err
}

// do runs a step that does not wait.
func (c *Cluster) do(verb string, arguments ...grammar.Token) error {
	_, err := c.step(context.Background(), verb, arguments...)
	return err
}
