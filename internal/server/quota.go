package server

import (
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/ksim/ksim/internal/core"
)

// maxConnections limits the connections to one cluster.
const maxConnections = 10_000

// origin is a broker and the address of a client, or of any client if host is empty.
type origin struct {
	broker int32
	host   string
}

// occupy counts a connection in or out. The lock is held.
func (c *conn) occupy(change int) {
	for _, o := range [...]origin{{c.broker, ""}, {c.broker, c.host}} {
		if c.server.occupied[o] += change; c.server.occupied[o] == 0 {
			delete(c.server.occupied, o)
		}
	}
}

// mustQueue reports whether the broker is at max.connections, where Kafka leaves new ones waiting.
func (c *conn) mustQueue(cluster *core.Cluster) bool {
	return cluster.Accepts(c.broker) && c.server.occupied[origin{broker: c.broker}] >= cluster.BrokerSetting(c.broker, "max.connections").Count()
}

// checkHostQuota refuses a connection that is one too many for its address.
func (c *conn) checkHostQuota(cluster *core.Cluster) error {
	const perHost, overrides = "max.connections.per.ip", "max.connections.per.ip.overrides"
	limit, setting := cluster.BrokerSetting(c.broker, perHost).Count(), perHost
	for _, entry := range cluster.BrokerSetting(c.broker, overrides).List() {
		colon := strings.LastIndexByte(entry, ':')
		if n, err := strconv.Atoi(strings.TrimSpace(entry[colon+1:])); err == nil && colon > 0 && namesHost(strings.Trim(entry[:colon], " []"), c.host) {
			limit, setting = n, overrides
		}
	}
	if c.server.occupied[origin{c.broker, c.host}] < limit {
		return nil
	}
	return fmt.Errorf("%s allows it %d", setting, limit)
}

// namesHost resolves no name but localhost, so that a test never waits for DNS.
func namesHost(name, address string) bool {
	ip := net.ParseIP(address)
	return ip.Equal(net.ParseIP(name)) || name == "localhost" && ip.IsLoopback()
}
