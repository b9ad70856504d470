// Package kafka runs real Apache Kafka on loopback, one controller and brokers 1 to 3, and fails it with the
// steps that ksim has. It needs java, and mvn for the first use of each release.
package kafka

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// Latest is the release that ksim follows by default.
const Latest = "4.4.0"

// Releases are the ones that ksim offers, newest first.
var Releases = []string{Latest, "4.0.2", "3.9.1", "3.6.2"}

const controllerID = 3000

// Config describes a cluster. The zero value is the latest release with ksim's default settings.
type Config struct {
	Version string
	// Settings are KEY=VALUE lines for the brokers and the controller, or ID:KEY=VALUE for one broker.
	// They override all others. The listeners are named CLIENT, SASL, INTERNAL and CONTROLLER.
	Settings []string
	// JIT gives the JVMs the optimising compiler and a larger heap. They start slower and run faster.
	JIT bool
	// Quiet has the nodes log only errors. A run that creates thousands of topics spends much of its time on the rest.
	Quiet bool
	// SmallDisks mounts a tmpfs as each broker's log directory, which the step fill-disk needs. Run the program
	// under `unshare -rm`, which allows that, and leaves no mount behind.
	SmallDisks bool
	// Users maps names to passwords. If there are any, each broker has a second client listener, see
	// [Cluster.SASLAddrs], which takes PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512.
	Users map[string]string
	// Authorizer turns on ACLs. Clients of [Cluster.Addrs] are User:ANONYMOUS, which like the brokers
	// themselves is a super user.
	Authorizer bool
	// SuperUsers names further super users.
	SuperUsers []string
}

// Cluster is a running Kafka. Steps must not run at the same time as each other or as Close.
type Cluster struct {
	dir        string
	java       *java
	network    *network
	controller *node
	brokers    []*node
	// newest is the controller's release.
	newest string
}

// New starts a cluster and returns when all its brokers serve. ctx bounds only the start.
func New(ctx context.Context, version string, settings ...string) (*Cluster, error) {
	return Config{Version: version, Settings: settings}.New(ctx)
}

// Start is [New] for a test, which it fails on an error and cleans up after.
func Start(t testing.TB, version string, settings ...string) *Cluster {
	t.Helper()
	return Config{Version: version, Settings: settings}.Start(t)
}

// Start is [Config.New] for a test, which it fails on an error and cleans up after.
func (cfg Config) Start(t testing.TB) *Cluster {
	t.Helper()
	c, err := cfg.New(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// New starts a cluster and returns when all its brokers serve. ctx bounds only the start.
func (cfg Config) New(ctx context.Context) (*Cluster, error) {
	cfg.Version = cmp.Or(cfg.Version, Latest)
	lib, err := Jars(ctx, cfg.Version)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "ksim-kafka")
	if err != nil {
		return nil, err
	}
	c := &Cluster{dir: dir, network: newNetwork(), newest: cfg.Version}
	if err := c.boot(ctx, cfg, lib); err != nil {
		c.Close()
		return nil, fmt.Errorf("starting Kafka %s: %w", cfg.Version, err)
	}
	return c, nil
}

func (c *Cluster) boot(ctx context.Context, cfg Config, lib string) (err error) {
	if c.java, err = newJava(lib, c.dir, cfg); err != nil {
		return err
	}
	c.controller = c.newNode(controllerID)
	for id := 1; id <= 3; id++ {
		c.brokers = append(c.brokers, c.newNode(id))
	}
	for _, n := range c.nodes() {
		if n.advertised, err = c.network.proxy(n.id, n.internal); err != nil {
			return err
		}
		if err := os.WriteFile(n.propertiesFile(), []byte(cfg.properties(n, c.controller)), 0o600); err != nil {
			return err
		}
	}
	if err := c.controller.formatController(cfg.scramArguments()); err != nil {
		return err
	}
	for _, n := range c.brokers {
		if err := n.formatBroker(cfg.SmallDisks); err != nil {
			return err
		}
	}
	return c.start(ctx, c.nodes())
}

func (c *Cluster) newNode(id int) *node {
	dir := filepath.Join(c.dir, fmt.Sprint(id))
	return &node{id: id, dir: dir, java: c.java, internal: freeAddr(), client: freeAddr(), sasl: freeAddr()}
}

func (c *Cluster) nodes() []*node {
	if c.controller == nil {
		return nil
	}
	return append([]*node{c.controller}, c.brokers...)
}

// Addrs are the plaintext client addresses of brokers 1, 2 and 3. They survive restarts.
func (c *Cluster) Addrs() []string {
	return []string{c.brokers[0].client, c.brokers[1].client, c.brokers[2].client}
}

// SASLAddrs are the addresses at which [Config.Users] log in to brokers 1, 2 and 3.
func (c *Cluster) SASLAddrs() []string {
	return []string{c.brokers[0].sasl, c.brokers[1].sasl, c.brokers[2].sasl}
}

// LogDir is the log.dirs of a broker. What the broker prints is in the file of that name plus ".log".
func (c *Cluster) LogDir(broker int) string { return c.brokers[broker-1].dir }

// Close ends the JVMs and deletes their data. It may be called again.
func (c *Cluster) Close() {
	for _, n := range c.nodes() {
		n.kill()
		n.unmount()
	}
	c.network.close()
	if c.java != nil {
		c.java.close()
	}
	os.RemoveAll(c.dir)
}
