package standalone

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/control"
)

// secretPattern is what needs no escape in a URL or a shell.
var secretPattern = regexp.MustCompile(`^[\w-]*$`)

func (c *Cluster) listenForControl(address, secret string) (net.Listener, error) {
	address = strings.TrimSuffix(strings.TrimPrefix(address, "http://"), "/")
	if strings.Contains(address, "/") {
		return nil, errors.New("--control takes HOST:PORT, without a path; --control-secret sets that")
	}
	host, port, err := splitAddress(address)
	if err != nil {
		return nil, fmt.Errorf("--control: %w", err)
	}
	if len(secret) > 256 || !secretPattern.MatchString(secret) {
		return nil, errors.New("the control secret is a part of a URL, so it takes only letters, digits, - and _, and at most 256")
	}
	host = cmp.Or(host, loopback)
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(max(port, 0))))
	if err != nil {
		return nil, fmt.Errorf("the control endpoint cannot listen: %w", err)
	}
	bound := listener.Addr().(*net.TCPAddr)
	if secret == "" && !bound.IP.IsLoopback() {
		secret = rand.Text()
	}
	if isWildcard(host) {
		host = loopback
	}
	c.controlAddress, c.controlSecret = net.JoinHostPort(host, strconv.Itoa(bound.Port)), secret
	handler := control.Handler(c.Runner, c.ownHosts(host)...)
	if secret != "" {
		handler = control.Behind(secret, handler)
	}
	c.http = &http.Server{Handler: handler, ReadHeaderTimeout: time.Minute}
	return listener, nil
}

// ownHosts are the names by which an HTTP endpoint on a host may be reached.
func (c *Cluster) ownHosts(host string) []string {
	names := []string{host}
	for _, l := range c.listeners {
		names = append(names, l.AdvertisedHost)
	}
	return names
}

// ControlOrigin returns the URL of the control endpoint without its secret, which is fit for a log.
func (c *Cluster) ControlOrigin() string { return "http://" + c.controlAddress }

// ControlURL returns the URL of the control endpoint, with its secret if it has one.
func (c *Cluster) ControlURL() string {
	return strings.TrimSuffix(c.ControlOrigin()+"/"+c.controlSecret, "/")
}
