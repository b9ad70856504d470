package server

import (
	"crypto/tls"
	"fmt"
	"time"

	"github.com/ksim/ksim/internal/certs"
	"github.com/ksim/ksim/internal/core"
)

// shownCert is the certificate that a broker shows to new connections.
type shownCert struct {
	tls.Certificate
	kind core.CertKind
}

func (n *network) RotateCert(kind core.CertKind, brokers []int32) (err error) {
	if n.pki == nil {
		return core.ErrNoTLS
	}
	next, authority, security := shownCert{kind: kind}, n.pki.Authority, &n.options.Security
	switch {
	case kind == core.UntrustedCert:
		if authority, err = certs.NewStranger(); err == nil {
			next.Certificate, err = authority.Server(n.pki.hosts...)
		}
	case kind == core.ExpiredCert:
		next.Certificate, err = authority.ExpiredServer(time.Now(), n.pki.hosts...)
	case security.CertificateFiles != nil:
		next.Certificate, err = security.CertificateFiles.Reload()
	case security.Certificate != nil:
		next.Certificate = *security.Certificate // clients may trust nothing that ksim can issue
	default:
		next.Certificate, err = authority.Server(n.pki.hosts...)
	}
	if err == nil {
		n.pki.shown.Set(next, brokers...)
	}
	return err
}

func (n *network) IsTrusted(broker int32) bool {
	return !n.protocols[0].TLS || n.pki.shown.Of(broker).kind == core.ValidCert
}

// rereadCert gives a broker that has restarted what the user's files hold now.
func (n *network) rereadCert(broker int32) {
	if n.options.Security.CertificateFiles == nil {
		return
	}
	if err := n.RotateCert(core.ValidCert, []int32{broker}); err != nil {
		n.Notice(fmt.Sprintf("broker %d keeps its old certificate, where Kafka would not start: %v", broker, err))
	}
}
