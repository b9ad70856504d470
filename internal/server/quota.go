package server

import (
	"errors"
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

var errTooSoon = errors.New("the broker gets connections too fast")

// checkRates counts the connection once, and returns errTooSoon until its turn has come.
func (c *conn) checkRates(cluster *core.Cluster) error {
	if c.admission == nil {
		c.admission = new(cluster.Admit(c.broker, core.Client{Host: c.host, Listener: c.listener}))
	}
	switch {
	case cluster.Now() < c.admission.At:
		return errTooSoon
	case c.admission.Refused:
		return net.ErrClosed
	}
	return nil
}

// awaitAdmission is tryConnect once the connection's turn has come.
func (c *conn) awaitAdmission() (err error) {
	isDue := func(cluster *core.Cluster) bool { return cluster.Now() >= c.admission.At || !cluster.Accepts(c.broker) }
	for err = errTooSoon; errors.Is(err, errTooSoon); {
		if _, err = c.server.Await(c.alive, longestSleep, isDue); err == nil {
			err = c.do(c.tryConnect)
		}
	}
	return err
}

// mustQueue reports whether the broker is at max.connections, where Kafka leaves new ones waiting.
func (c *conn) mustQueue(cluster *core.Cluster) bool {
	return cluster.Accepts(c.broker) && c.server.occupied[origin{broker: c.broker}] >=
		cluster.BrokerSetting(c.broker, "max.connections").Count()
}

// checkHostQuota refuses a connection that is one too many for its address.
func (c *conn) checkHostQuota(cluster *core.Cluster) error {
	const perHost, overrides = "max.connections.per.ip", "max.connections.per.ip.overrides"
	limit, setting := cluster.BrokerSetting(c.broker, perHost).Count(), perHost
	for _, entry := range cluster.BrokerSetting(c.broker, overrides).List() {
		colon := strings.LastIndexByte(entry, ':')
		if n, err := strconv.Atoi(strings.TrimSpace(entry[colon+1:])); err == nil && colon > 0 &&
			namesHost(strings.Trim(entry[:colon], " []"), c.host) {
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
