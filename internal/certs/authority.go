// Package certs makes throwaway certificates, and reads a client's principal from one as Kafka does.
package certs

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"time"
)

// Authority signs certificates. Its key is written only to a data folder.
type Authority struct{ own tls.Certificate }

// NewAuthority makes an authority with a new key.
func NewAuthority() (*Authority, error) { return newAuthority("ksim test authority") }

// NewStranger makes an authority whose name, too, is one that clients do not know.
func NewStranger() (*Authority, error) { return newAuthority("ksim untrusted authority") }

func newAuthority(name string) (*Authority, error) {
	own, err := sign(&x509.Certificate{Subject: pkix.Name{CommonName: name}, IsCA: true,
		KeyUsage: x509.KeyUsageCertSign}, nil)
	return &Authority{own}, err
}

// ParseAuthority reads what Authority.PEM returned.
func ParseAuthority(text []byte) (*Authority, error) {
	own, err := tls.X509KeyPair(text, text)
	return &Authority{own}, err
}

// PEM encodes the authority with its key.
func (a *Authority) PEM() ([]byte, error) {
	key, err := KeyPEM(a.own)
	return append(key, PEM(a.own.Leaf)...), err
}

// Certificate returns what others must trust.
func (a *Authority) Certificate() *x509.Certificate { return a.own.Leaf }

// Server issues a certificate for some names and addresses.
func (a *Authority) Server(hosts ...string) (tls.Certificate, error) {
	return sign(server(hosts), &a.own)
}

// ExpiredServer is Server for a certificate that ran out a day before now.
func (a *Authority) ExpiredServer(now time.Time, hosts ...string) (tls.Certificate, error) {
	template := server(hosts)
	template.NotAfter = now.AddDate(0, 0, -1)
	return sign(template, &a.own)
}

func server(hosts []string) *x509.Certificate {
	template := leaf("ksim", x509.ExtKeyUsageServerAuth)
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if host != "" {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return template
}

// Client issues a certificate whose subject is CN=name.
func (a *Authority) Client(name string) (tls.Certificate, error) {
	return sign(leaf(name, x509.ExtKeyUsageClientAuth), &a.own)
}

func leaf(name string, usage x509.ExtKeyUsage) *x509.Certificate {
	return &x509.Certificate{Subject: pkix.Name{CommonName: name}, KeyUsage: x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{usage}}
}

// sign makes a key and its certificate, which without an issuer signs itself.
func sign(template *x509.Certificate, issuer *tls.Certificate) (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	// It must hold on any clock that a test fakes.
	template.NotBefore, template.NotAfter = time.Unix(0, 0),
		cmp.Or(template.NotAfter, time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC))
	template.BasicConstraintsValid = true
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return tls.Certificate{}, fmt.Errorf("cannot make a certificate for %.200q: %w", template.Subject.CommonName, err)
	}
	parsed, err := x509.ParseCertificate(der)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: parsed}, err
}

// PEM encodes a certificate.
func PEM(c *x509.Certificate) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw})
}

// KeyPEM encodes a certificate's key in PKCS #8, the one form that Java reads too.
func KeyPEM(c tls.Certificate) ([]byte, error) {
	der, err := x509.MarshalPKCS8PrivateKey(c.PrivateKey)
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
}
