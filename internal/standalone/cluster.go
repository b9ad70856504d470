// Package standalone runs a cluster for other programs: with a control endpoint, a ready file, and
// listeners and settings as users write them.
package standalone

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/registry"
	"github.com/ksim/ksim/internal/server"
	"github.com/ksim/ksim/internal/steps"
)

const (
	loopback     = "127.0.0.1"
	closeTimeout = 300 * time.Millisecond
)

// Options configure a Cluster.
type Options struct {
	Server server.Options
	// Control is the address of the control endpoint. Without a host, it is on loopback.
	Control string
	// ControlSecret is the first part of its routes' paths. Beyond loopback, it is random by default.
	ControlSecret string
	// Registry is the address of the schema registry, if Server.Core asks for one. By default it has a free port.
	Registry string
	StartUp  []*steps.Script
	// Host, if set, returns what steps act on in the server's place.
	Host func(server steps.Host) steps.Host
	// Log, if set, takes the notices.
	Log *slog.Logger
	// Out takes what the start-up scripts print.
	Out io.Writer
	// TLSDir takes the certificates for clients, among them one for each name in TLSClients.
	TLSDir     string
	TLSClients []string
}

// Cluster is a server with its control endpoint.
type Cluster struct {
	*server.Server
	Runner *steps.Runner

	listeners []server.Listener
	http      *http.Server
	tls       *tlsFiles
	broken    chan error

	controlAddress, controlSecret string

	registry    *registry.Server
	registryURL string
}

// Start returns once every broker listens and the start-up scripts have run.
func Start(ctx context.Context, options Options) (_ *Cluster, err error) {
	c := &Cluster{listeners: options.Server.Listeners, broken: make(chan error, 1)}
	if options.Log != nil {
		options.Server.Notice = func(text string) { options.Log.Warn(text) }
	}
	options.Server.Broken = func(err error) { c.broken <- err }
	if c.Server, err = server.New(options.Server); err != nil {
		return nil, err
	}
	c.Runner = &steps.Runner{Host: c.Server, StartUp: options.StartUp, Ended: c.Ended}
	if options.Host != nil {
		c.Runner.Host = options.Host(c.Server)
	}
	err = c.writeTLSFiles(options.TLSDir, options.TLSClients)
	if err == nil && options.Server.Core.Registry {
		err = c.serveRegistry(options.Registry)
	}
	var listener net.Listener
	if err == nil {
		listener, err = c.listenForControl(options.Control, options.ControlSecret)
	}
	if err == nil { // last, since a data folder stores a cluster that is prepared
		if err = c.Prepare(ctx, c.Runner, options.Out); err != nil {
			_ = listener.Close() // it has served nobody
		}
	}
	if err != nil {
		c.closeRegistry()
		c.Server.Close()
		c.tls.remove()
		return nil, err
	}
	// Steps are served only from here on, as a reset must not come before Admit.
	c.Admit()
	go func() { _ = c.http.Serve(listener) }() // it returns when it is closed
	return c, nil
}

// Bootstrap returns what clients of the first listener start from.
func (c *Cluster) Bootstrap() string { return strings.Join(c.Server.Bootstrap(0), ",") }

// Environment returns the variables through which a program finds the cluster.
func (c *Cluster) Environment() []string {
	return slices.Concat([]string{"KAFKA_BOOTSTRAP_SERVERS=" + c.Bootstrap(), "KSIM_CONTROL=" + c.ControlURL()},
		c.registryEnvironment(), c.tls.environment())
}

// Wait returns when ctx ends or the cluster breaks, with the error of the cluster, if it has ended.
func (c *Cluster) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return c.Ended()
	case err := <-c.broken:
		return err
	}
}

// Close ends the cluster and its control endpoint. The process is about to exit, so it does not wait
// long for a step or a request that is still at work.
func (c *Cluster) Close() {
	_ = c.http.Close() // nothing is left to do about a listener that fails to close
	c.closeRegistry()
	c.tls.remove()
	closed := make(chan struct{})
	go func() {
		defer close(closed)
		c.Server.Close()
	}()
	select {
	case <-closed:
	case <-time.After(closeTimeout):
	}
}
