package standalone

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/ksim/ksim/internal/registry"
)

// RegistryAddress reads the value of --registry. The host is loopback and the port 0, unless it says otherwise.
func RegistryAddress(address string) (host string, port int, err error) {
	bare := strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(address), "http://"), "/")
	if host, port, err = splitAddress(bare); err != nil || strings.Contains(bare, "/") ||
		strings.HasPrefix(bare, "-") || host != "" && strings.Trim(host, "0123456789") == "" {
		return "", 0, fmt.Errorf("--registry takes HOST:PORT or a port, and 0 picks a free one; it got %.200q", address)
	}
	return cmp.Or(host, loopback), max(port, 0), nil
}

// serveRegistry may come before Admit, as requests wait for that.
func (c *Cluster) serveRegistry(address string) error {
	host, port, err := RegistryAddress(address)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if err != nil {
		return fmt.Errorf("the schema registry cannot listen: %w", err)
	}
	if isWildcard(host) {
		host = loopback
	}
	c.registryURL = "http://" + net.JoinHostPort(host, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	c.registry = registry.Serve(listener, c.Server, c.ownHosts(host)...)
	return nil
}

// RegistryURL is empty without a schema registry.
func (c *Cluster) RegistryURL() string { return c.registryURL }

func (c *Cluster) registryEnvironment() []string {
	if c.registry == nil {
		return nil
	}
	return []string{"KSIM_REGISTRY=" + c.registryURL, "SCHEMA_REGISTRY_URL=" + c.registryURL}
}

func (c *Cluster) closeRegistry() {
	if c.registry != nil {
		c.registry.Close()
	}
}
