package broker

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"time"

	"github.com/ksim/ksim/internal/sasl"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/steps/grammar"
)

// TLS makes the brokers speak TLS, with a generated certificate. Clients take [Cluster.TLSConfig].
func TLS() Option { return option(func(s *settings) { s.server.Security.TLS = true }) }

// OwnCertificate is [TLS] with a certificate of the caller's.
func OwnCertificate(certificate tls.Certificate) Option {
	return option(func(s *settings) {
		s.server.Security.Certificate, s.server.Security.CertificateFiles = &certificate, nil
	})
}

// OwnCertificateFiles is [TLS] with a chain and its key from PEM files. Without keyFile, one file has both. A broker
// reads them again when it restarts, and at [Cluster.RotateCert].
func OwnCertificateFiles(chainFile, keyFile string) Option {
	return Option{func(s *settings) error { return s.server.Security.UseCertificateFiles(chainFile, keyFile) }}
}

// MutualTLS is [TLS] that requires a client certificate: one from [Cluster.ClientTLSConfig], or
// from any of the authorities. Without SASL, its subject is the client's name in ACLs.
func MutualTLS(authorities ...*x509.Certificate) Option {
	return option(func(s *settings) {
		security := &s.server.Security
		security.Mutual, security.ClientAuthorities = true, x509.NewCertPool()
		for _, authority := range authorities {
			security.ClientAuthorities.AddCert(authority)
		}
	})
}

// SASL makes clients authenticate, with PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512, and with OAUTHBEARER if
// [OAuth] is given. The setting sasl.enabled.mechanisms replaces that choice. If it names OAUTHBEARER
// without [OAuth], any unsigned JWT that has not expired logs in, as in Kafka.
func SASL() Option { return option(func(s *settings) { s.server.Security.SASL = true }) }

// User is [SASL] with a user whom PLAIN and SCRAM accept.
func User(name, password string) Option {
	return Option{func(s *settings) error { return s.server.Security.AddUser(name, password) }}
}

// OAuth is [SASL] with a check of bearer tokens. validate returns the token's user and when the
// session ends, which may be the zero time, or an error to refuse it. It is called for several
// connections at once and holds up only its own; ctx ends when the broker or the cluster closes that.
func OAuth(validate func(ctx context.Context, token string,
	extensions map[string]string) (user string, expires time.Time, err error)) Option {
	return option(func(s *settings) {
		s.server.Security.ValidateToken = func(ctx context.Context, token string,
			extensions map[string]string) (who sasl.Identity, err error) {
			who.User, who.Expires, err = validate(ctx, token, extensions)
			return who, err
		}
	})
}

// ACL turns the authorizer on, and gives it rules. A name that ends in * is a prefix:
//
//	broker.ACL(
//		"allow alice read,write topic=orders",
//		"allow alice read group=billing-*",
//		"deny * write topic=audit host=10.0.0.7",
//		"allow CN=ops all cluster",
//	)
//
// The settings super.users and allow.everyone.if.no.acl.found work as in Kafka.
func ACL(rules ...string) Option {
	return Option{func(s *settings) error {
		if len(rules) == 0 {
			return errors.New("ACL needs a rule; the setting authorizer.class.name turns the authorizer on without any")
		}
		return s.server.Security.AddACLs(rules)
	}}
}

// TLSConfig returns a new configuration for a client that trusts the brokers, or nil if they do not speak TLS.
func (c *Cluster) TLSConfig() *tls.Config {
	pki := c.server.PKI()
	if pki == nil {
		return nil
	}
	config := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: pki.ServerName}
	config.RootCAs.AddCert(pki.Root)
	return config
}

// ClientTLSConfig is [Cluster.TLSConfig] with a client certificate, whose principal is User:CN=name.
func (c *Cluster) ClientTLSConfig(name string) *tls.Config {
	config := c.TLSConfig()
	if config == nil {
		return nil
	}
	if certificate, err := c.server.PKI().Authority.Client(name); c.loudly(err) == nil {
		config.Certificates = []tls.Certificate{certificate}
	}
	return config
}

// RotateCert has some brokers, or else all, show a new certificate to new connections. Open ones go on. It comes from
// the same authority, or from the files of [OwnCertificateFiles]. With [OwnCertificate], it is that one again.
func (c *Cluster) RotateCert(brokers ...int32) error { return c.rotateCert(brokers) }

// RotateCertExpired is [Cluster.RotateCert] with a certificate from ksim's authority that ran out a day ago.
func (c *Cluster) RotateCertExpired(brokers ...int32) error {
	return c.rotateCert(brokers, grammar.Word("expired"))
}

// RotateCertUntrusted is [Cluster.RotateCert] with a certificate from an authority that no client knows.
func (c *Cluster) RotateCertUntrusted(brokers ...int32) error {
	return c.rotateCert(brokers, grammar.Word("untrusted"))
}

func (c *Cluster) rotateCert(brokers []int32, arguments ...grammar.Token) error {
	if len(brokers) > 0 {
		arguments = append(arguments, grammar.Option("broker", steps.IDList(brokers)))
	}
	return c.do("rotate-cert", arguments...)
}
