// Package standalone runs a cluster for other programs: with a control endpoint, a ready file, and
// listeners and settings as users write them.
package standalone

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/control"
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
	StartUp []*steps.Script
	Log     *slog.Logger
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

	listeners  []server.Listener
	http       *http.Server
	controlURL string
	tls        *tlsFiles
	broken     chan error
}

// Start returns once every broker listens and the start-up scripts have run.
func Start(ctx context.Context, options Options) (_ *Cluster, err error) {
	c := &Cluster{listeners: options.Server.Listeners, broken: make(chan error, 1)}
	options.Server.Notice = func(text string) { options.Log.Warn(text) }
	options.Server.Broken = func(err error) { c.broken <- err }
	if c.Server, err = server.New(options.Server); err != nil {
		return nil, err
	}
	c.Runner = &steps.Runner{Host: c.Server, StartUp: options.StartUp, Ended: c.Ended}
	if err = c.writeTLSFiles(options.TLSDir, options.TLSClients); err == nil {
		err = c.Runner.RunStartUp(ctx, options.Out)
	}
	if err == nil {
		err = c.serveControl(options.Control)
	}
	if err != nil {
		c.Server.Close()
		c.tls.remove()
		return nil, err
	}
	c.Admit()
	return c, nil
}

func (c *Cluster) serveControl(address string) error {
	host, port, err := splitAddress(strings.TrimSuffix(strings.TrimPrefix(address, "http://"), "/"))
	if err != nil {
		return fmt.Errorf("--control: %w", err)
	}
	host = cmp.Or(host, loopback)
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(max(port, 0))))
	if err != nil {
		return fmt.Errorf("the control endpoint cannot listen: %w", err)
	}
	if isWildcard(host) {
		host = loopback
	}
	c.controlURL = "http://" + net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	ownHosts := []string{host}
	for _, l := range c.listeners {
		ownHosts = append(ownHosts, l.AdvertisedHost)
	}
	c.http = &http.Server{Handler: control.Handler(c.Runner, ownHosts...), ReadHeaderTimeout: time.Minute}
	go func() { _ = c.http.Serve(listener) }() // it returns when it is closed
	return nil
}

// Bootstrap returns the brokers' addresses on the first listener.
func (c *Cluster) Bootstrap() string { return strings.Join(c.Addresses(0), ",") }

// ControlURL returns the URL of the control endpoint.
func (c *Cluster) ControlURL() string { return c.controlURL }

// Environment returns the variables through which a program finds the cluster.
func (c *Cluster) Environment() []string {
	return append([]string{"KAFKA_BOOTSTRAP_SERVERS=" + c.Bootstrap(), "KSIM_CONTROL=" + c.ControlURL()}, c.tls.environment()...)
}

// Ready is the content of the ready file.
type Ready struct {
	Bootstrap string `json:"bootstrap"`
	Control   string `json:"control"`
	// Listeners holds the addresses on each listener, if there are several.
	Listeners map[string]string `json:"listeners,omitempty"`
	TLS       *tlsFiles         `json:"tls,omitempty"`
}

// WriteReadyFile makes the file appear whole or not at all.
func (c *Cluster) WriteReadyFile(path string) error {
	ready := Ready{Bootstrap: c.Bootstrap(), Control: c.ControlURL(), TLS: c.tls}
	if len(c.listeners) > 1 {
		ready.Listeners = map[string]string{}
		for i, l := range c.listeners {
			ready.Listeners[l.Name] = strings.Join(c.Addresses(i), ",")
		}
	}
	content, err := json.Marshal(ready)
	if err != nil {
		return err
	}
	draft := fmt.Sprintf("%s.%d.tmp", path, os.Getpid())
	defer os.Remove(draft)
	if err = os.WriteFile(draft, append(content, '\n'), 0o644); err == nil {
		err = os.Rename(draft, path)
	}
	if err != nil {
		return fmt.Errorf("cannot write the ready file %s: %w", path, err)
	}
	return nil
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

// TopicScript reads the value of --topic: NAME, NAME:PARTITIONS[:REPLICATION], or a topic step without its verb.
func TopicScript(flag string) (*steps.Script, error) {
	words := strings.Fields(flag)
	var tokens []steps.Token
	for i, word := range words {
		if i > 0 {
			tokens = append(tokens, steps.Argument(word))
			continue
		}
		for j, part := range strings.SplitN(word, ":", 3) {
			tokens = append(tokens, steps.Token{Key: []string{"", "partitions", "replication"}[j], Value: part})
		}
	}
	step, err := steps.New("topic", tokens...)
	return &steps.Script{Steps: []*steps.Step{step}}, err
}
