package broker_test

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/internal/certs"
)

// shownBy returns the serial number of a broker's certificate, or the error of the handshake.
func shownBy(c *broker.Cluster, id int32, config *tls.Config) string {
	conn, err := tls.Dial("tcp", c.Addrs()[id-1], config)
	if err != nil {
		return err.Error()
	}
	defer conn.Close()
	return fmt.Sprint("serial ", conn.ConnectionState().PeerCertificates[0].SerialNumber)
}

func TestARotatedCertificateIsShownToNewConnectionsOnly(t *testing.T) {
	c := broker.Start(t, broker.TLS(), broker.Topic("orders", "replicas=1"))
	want := func(id int32, text string) string {
		t.Helper()
		got := shownBy(c, id, c.TLSConfig())
		if !strings.Contains(got, text) {
			t.Fatalf("broker %d: got %q, want %q", id, got, text)
		}
		return got
	}
	first, client := want(1, "serial"), newClient(t, c, kgo.DialTLSConfig(c.TLSConfig()))
	mustProduce(t, client, "a")

	c.RotateCertExpired()
	mustProduce(t, client, "b")
	c.Run(t.Context(), "stop 3\nstart 3\nheal\nadd-broker")
	for id := range int32(4) {
		want(id+1, "has expired")
	}
	c.RotateCert()
	equal(t, "it is the first", want(1, "serial") == first, false)
	c.RotateCertUntrusted(2)
	want(2, "unknown authority")
	want(3, "serial")
	equal(t, "traced", strings.Contains(c.Trace(100), "broker 2 has a new certificate, which is untrusted"), true)
	c.Reset()
	want(2, first)
}

func TestABrokerReadsItsCertificateFilesAgainWhenItRestarts(t *testing.T) {
	authority, err := certs.NewAuthority()
	wantCause(t, err, nil)
	file := filepath.Join(t.TempDir(), "broker.pem")
	issue := func() string {
		own, err := authority.Server("127.0.0.1")
		wantCause(t, err, nil)
		key, err := certs.KeyPEM(own)
		wantCause(t, err, nil)
		wantCause(t, os.WriteFile(file, slices.Concat(key, certs.PEM(own.Leaf), certs.PEM(authority.Certificate())),
			0o600), nil)
		return fmt.Sprint("serial ", own.Leaf.SerialNumber)
	}
	first, notices := issue(), make(chan string, 100)
	c, err := broker.New(broker.OwnCertificateFiles(file, ""), broker.ManualClock(),
		broker.Logf(func(format string, args ...any) { notices <- fmt.Sprintf(format, args...) }))
	wantCause(t, err, nil)
	defer c.Close()
	after := func(steps string, want ...string) {
		t.Helper()
		wantCause(t, c.Run(t.Context(), steps), nil)
		equal(t, steps, []string{shownBy(c, 1, c.TLSConfig()), shownBy(c, 2, c.TLSConfig())}, want)
	}
	second := issue()
	after("kill 1\nstart 1\nreaddress 2\nsettle", second, first)
	after("rotate-cert", second, second)

	wantCause(t, os.WriteFile(file, []byte("half a file"), 0o600), nil)
	wantError(t, c.RotateCert(), "cannot load the certificate")
	after("stop 2\nstart 2", second, second)
	equal(t, "told", strings.Contains(<-notices, "broker 2 keeps its old certificate"), true)
}
