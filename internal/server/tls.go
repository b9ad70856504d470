package server

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"

	"github.com/ksim/ksim/internal/certs"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/saved"
)

var clientAuthModes = map[string]tls.ClientAuthType{
	"none": tls.NoClientCert, "requested": tls.VerifyClientCertIfGiven, "required": tls.RequireAndVerifyClientCert,
}

// PKI is the certificates of a cluster that has a listener with TLS.
type PKI struct {
	// Authority issues client certificates that the brokers accept.
	Authority *certs.Authority
	// Root is what clients must trust: the authority, or the last in the chain of the user's certificate.
	Root *x509.Certificate
	// ServerName is a name that the brokers' certificate is valid for, or empty if it is the user's.
	ServerName string

	// first is the brokers' certificate at the start, and hosts are those of a generated one.
	first tls.Certificate
	hosts []string
	// shown is used under the lock.
	shown         core.ByBroker[shownCert]
	clientIssuers *x509.CertPool
}

// PKI returns nil if no listener has TLS.
func (s *Server) PKI() *PKI { return s.pki }

func newPKI(o *Options, folder *saved.Folder) (p *PKI, err error) {
	p = &PKI{clientIssuers: x509.NewCertPool()}
	if p.Authority, err = certs.NewAuthority(); err == nil && folder != nil {
		p.Authority, err = folder.Authority(p.Authority)
	}
	if err != nil {
		return nil, err
	}
	if trusted := o.Security.ClientAuthorities; trusted != nil {
		p.clientIssuers = trusted.Clone()
	}
	p.clientIssuers.AddCert(p.Authority.Certificate())
	p.hosts = []string{"localhost", "127.0.0.1", "::1"}
	for _, l := range o.Listeners {
		p.hosts = append(p.hosts, l.Host, l.AdvertisedHost)
	}
	if own := o.Security.Certificate; own != nil {
		if len(own.Certificate) == 0 || own.PrivateKey == nil {
			return nil, errors.New("the brokers' certificate lacks its chain or its key")
		}
		p.first = *own
		p.Root, err = x509.ParseCertificate(own.Certificate[len(own.Certificate)-1])
		return p, err
	}
	p.Root, p.ServerName = p.Authority.Certificate(), p.hosts[0]
	p.first, err = p.Authority.Server(p.hosts...)
	return p, err
}

// clientAuth says whether a connection must show a certificate. As in Kafka, SASL_SSL heeds only its listener's own setting.
func (c *conn) clientAuth(settings config.Listener) tls.ClientAuthType {
	const name = "ssl.client.auth"
	if c.server.options.Security.Mutual {
		return tls.RequireAndVerifyClientCert
	}
	if _, own := settings.Own(name); c.protocol.SASL && !own {
		return tls.NoClientCert
	}
	return clientAuthModes[string(settings.Setting(name))]
}

// tlsVersions leaves out those before 1.2 even if they are listed, as Java does.
func tlsVersions(settings config.Listener) (lowest, highest uint16, err error) {
	const name = "ssl.enabled.protocols"
	listed := settings.Setting(name).List()
	switch has12, has13 := slices.Contains(listed, "TLSv1.2"), slices.Contains(listed, "TLSv1.3"); {
	case has12 && has13, len(listed) == 0:
		return tls.VersionTLS12, tls.VersionTLS13, nil
	case has12:
		return tls.VersionTLS12, tls.VersionTLS12, nil
	case has13:
		return tls.VersionTLS13, tls.VersionTLS13, nil
	}
	return 0, 0, fmt.Errorf("%s must name TLSv1.2 or TLSv1.3 for the listener %s", name, settings.Name)
}

// startTLS reports whether the handshake succeeded. Without SASL, the client is who its certificate says.
func (c *conn) startTLS() bool {
	var settings config.Listener
	var own shownCert
	if c.do(func(cluster *core.Cluster) error {
		settings, own = c.settings(cluster), c.server.pki.shown.Of(c.broker)
		return nil
	}) != nil {
		return false
	}
	lowest, highest, err := tlsVersions(settings)
	if err != nil {
		c.complain(err)
		return false
	}
	secured := tls.Server(c.socket, &tls.Config{
		Certificates: []tls.Certificate{own.Certificate}, ClientCAs: c.server.pki.clientIssuers,
		ClientAuth: c.clientAuth(settings),
		MinVersion: lowest, MaxVersion: highest, SessionTicketsDisabled: true,
	})
	c.stream = secured
	if err := secured.Handshake(); err != nil {
		if !errors.Is(err, io.EOF) && !errors.Is(err, os.ErrDeadlineExceeded) { // not a mere port check, nor our own doing
			c.complain(fmt.Errorf("this listener speaks TLS, and the handshake failed: %w", err))
		}
		return false
	}
	shown := secured.ConnectionState().PeerCertificates
	if len(shown) == 0 || c.protocol.SASL {
		return true
	}
	var user string
	mapping, err := principalMapping(settings)
	if err == nil {
		user, err = mapping.User(certs.Subject(shown[0]))
	}
	if err != nil {
		c.complain(err)
		return false
	}
	return c.do(func(*core.Cluster) error { c.core.Authenticate(user); return nil }) == nil
}

// buffered gives the broker's end of a pipe the slack of a socket. Without it, the two sides of a
// failing TLS handshake would both wait for ever to write.
func (s *Server) buffered(pipe net.Conn) net.Conn {
	relay, end := net.Pipe()
	stop := context.AfterFunc(s.done, func() { _ = pipe.Close() })
	// Each copy ends when one side has closed, which is no news to anyone.
	s.routines.Go(func() {
		_, _ = io.Copy(pipe, relay)
		_ = pipe.Close()
		stop()
	})
	s.routines.Go(func() {
		_, _ = io.Copy(relay, pipe)
		_ = relay.Close()
		_, _ = io.Copy(io.Discard, pipe)
	})
	return end
}
