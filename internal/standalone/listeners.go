package standalone

import (
	"cmp"
	"fmt"
	"math"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/ksim/ksim/internal/server"
)

// noPort is the port of an address that gives none.
const noPort = -1

// Listeners combines --listen, --advertise and --port. An advertised address belongs to the
// listener of its name or, without one, of its position.
func Listeners(listen, advertise []string, port, brokers int) ([]server.Listener, error) {
	if len(listen) == 0 {
		listen = []string{loopback}
	}
	var listeners []server.Listener
	for i, spec := range listen {
		l, err := parseListener(spec)
		if err != nil {
			return nil, fmt.Errorf("--listen: %w", err)
		}
		if l.Port == noPort && (i == 0 || port == 0) {
			l.Port = port
		} else if l.Port == noPort {
			return nil, fmt.Errorf("--listen %s needs a port of its own, as --port is the first listener's", spec)
		}
		l.Name, l.Host = cmp.Or(l.Name, strconv.Itoa(i+1)), cmp.Or(l.Host, "0.0.0.0")
		if slices.ContainsFunc(listeners, func(other server.Listener) bool { return strings.EqualFold(other.Name, l.Name) }) {
			return nil, fmt.Errorf("--listen names %s twice", l.Name)
		}
		if isWildcard(l.Host) {
			l.AdvertisedHost = loopback
		}
		listeners = append(listeners, l)
	}
	for i, spec := range advertise {
		if err := applyAdvertised(listeners, i, spec); err != nil {
			return nil, fmt.Errorf("--advertise: %w", err)
		}
	}
	for _, l := range listeners {
		if l.Port < 0 || max(l.Port, l.AdvertisedPort)+brokers-1 > math.MaxUint16 {
			return nil, fmt.Errorf("ports run from 1 to %d, so %d brokers do not fit from %d on",
				math.MaxUint16, brokers, cmp.Or(l.AdvertisedPort, l.Port))
		}
	}
	return listeners, nil
}

// PlaceBalancers gives the ports of --load-balancer to the listeners, in order.
func PlaceBalancers(listeners []server.Listener, ports []int) error {
	for i, port := range ports {
		switch {
		case i >= len(listeners):
			return fmt.Errorf("--load-balancer has %d ports, and takes at most one for each listener", len(ports))
		case port < 0 || port > math.MaxUint16:
			return fmt.Errorf("--load-balancer: ports run from 1 to %d, so there is no port %d", math.MaxUint16, port)
		}
		listeners[i].BalancerPort = port
	}
	return nil
}

func applyAdvertised(listeners []server.Listener, position int, spec string) error {
	address, err := parseListener(spec)
	if err != nil {
		return err
	}
	if address.Name != "" {
		position = slices.IndexFunc(listeners, func(l server.Listener) bool {
			return strings.EqualFold(l.Name, address.Name)
		})
		if position < 0 && len(listeners) == 1 && listeners[0].Name == "1" {
			position = 0
		}
	}
	if position < 0 || position >= len(listeners) {
		return fmt.Errorf("%s matches no --listen; give both the same NAME://", spec)
	}
	if isWildcard(address.Host) {
		return fmt.Errorf("clients cannot connect to %s; name a host that they reach", address.Host)
	}
	l := &listeners[position]
	l.AdvertisedHost, l.AdvertisedPort = cmp.Or(address.Host, l.AdvertisedHost), max(address.Port, 0)
	return nil
}

// parseListener reads [NAME://]HOST[:PORT]. NAME= is understood too.
func parseListener(spec string) (l server.Listener, err error) {
	address := strings.TrimSpace(spec)
	if name, rest, ok := strings.Cut(strings.Replace(address, "=", "://", 1), "://"); ok {
		l.Name, address = name, rest
	}
	l.Host, l.Port, err = splitAddress(address)
	return l, err
}

// splitAddress reads HOST:PORT, a host alone or a port alone.
func splitAddress(address string) (host string, port int, err error) {
	if n, err := strconv.ParseUint(address, 10, 16); err == nil {
		return loopback, int(n), nil
	}
	if _, err := netip.ParseAddr(strings.Trim(address, "[]")); err == nil || !strings.Contains(address, ":") {
		return strings.Trim(address, "[]"), noPort, nil
	}
	host, digits, err := net.SplitHostPort(address)
	n, portErr := strconv.ParseUint(digits, 10, 16)
	if err != nil || portErr != nil {
		return "", 0, fmt.Errorf("%q is not of the form HOST:PORT", address)
	}
	return host, int(n), nil
}

func isWildcard(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsUnspecified()
}
