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

	"github.com/ksim/ksim/internal/certs"
	"github.com/ksim/ksim/internal/core"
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

	server        tls.Certificate
	clientIssuers *x509.CertPool
	mapping       certs.Mapping
}

// PKI returns nil if no listener has TLS.
func (s *Server) PKI() *PKI { return s.pki }

func newPKI(o *Options) (p *PKI, err error) {
	p = &PKI{clientIssuers: x509.NewCertPool()}
	if p.mapping, err = certs.ParseMapping(string(o.setting("ssl.principal.mapping.rules"))); err != nil {
		return nil, err
	}
	if p.Authority, err = certs.NewAuthority(); err != nil {
		return nil, err
	}
	if trusted := o.Security.ClientAuthorities; trusted != nil {
		p.clientIssuers = trusted.Clone()
	}
	p.clientIssuers.AddCert(p.Authority.Certificate())
	if own := o.Security.Certificate; own != nil {
		if len(own.Certificate) == 0 || own.PrivateKey == nil {
			return nil, errors.New("the brokers' certificate lacks its chain or its key")
		}
		p.server = *own
		p.Root, err = x509.ParseCertificate(own.Certificate[len(own.Certificate)-1])
		return p, err
	}
	p.Root, p.ServerName = p.Authority.Certificate(), "localhost"
	hosts := []string{p.ServerName, "127.0.0.1", "::1"}
	for _, l := range o.Listeners {
		hosts = append(hosts, l.Host, l.AdvertisedHost)
	}
	p.server, err = p.Authority.Server(hosts...)
	return p, err
}

// clientAuth says whether a connection must show a certificate. As in Kafka, the setting leaves SASL_SSL alone.
func (c *conn) clientAuth(cluster *core.Cluster) tls.ClientAuthType {
	switch {
	case c.server.options.Security.Mutual:
		return tls.RequireAndVerifyClientCert
	case c.protocol.SASL:
		return tls.NoClientCert
	}
	return clientAuthModes[string(cluster.BrokerSetting(c.broker, "ssl.client.auth"))]
}

// startTLS reports whether the handshake succeeded. Without SASL, the client is who its certificate says.
func (c *conn) startTLS() bool {
	pki := c.server.pki
	config := &tls.Config{Certificates: []tls.Certificate{pki.server}, ClientCAs: pki.clientIssuers, SessionTicketsDisabled: true}
	if c.do(func(cluster *core.Cluster) error { config.ClientAuth = c.clientAuth(cluster); return nil }) != nil {
		return false
	}
	secured := tls.Server(c.socket, config)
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
	user, err := pki.mapping.User(certs.Subject(shown[0]))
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
