//go:build clients

package clients

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"math"
	"os"
	"testing"
	"time"

	"github.com/ksim/ksim/conformance/internal/serve"
)

// tlsConfig is nil if the brokers do not speak TLS.
func (j job) tlsConfig() (*tls.Config, error) {
	if j.ca == "" {
		return nil, nil
	}
	authority, err := os.ReadFile(j.ca)
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(authority)
	return config, err
}

func unsignedToken(validFor time.Duration) string {
	encode := base64.RawURLEncoding.EncodeToString
	claims := fmt.Appendf(nil, `{"sub": %q, "exp": %d}`, user, time.Now().Add(validFor).Unix())
	return encode([]byte(`{"alg": "none"}`)) + "." + encode(claims) + "."
}

// secured starts a cluster that offers one mechanism and serves one user, so that a client which gets through
// has used the first and is known as the second.
func secured(t *testing.T, mechanism string, flags ...string) (*serve.Cluster, job) {
	t.Parallel()
	cluster := ksim.Start(t, append(flags, "--topic", "orders partitions=2", "--topic", "__consumer_offsets",
		"--set", "sasl.enabled.mechanisms="+mechanism, "--user", user+":secret",
		"--acl", "allow alice read,write topic=orders", "--acl", "allow alice read group=readers")...)
	j := ordersJob(cluster)
	j.mechanism, j.secret, j.ca = mechanism, "secret", cluster.TLS.CA
	if mechanism == "OAUTHBEARER" {
		j.secret = unsignedToken(time.Hour)
	}
	return cluster, j
}

func writeAndRead(t *testing.T, c client, j job) {
	t.Helper()
	producer := start(t, c.produce, j)
	acknowledged := append(producer.write("secured"), producer.stop()...)
	sameRecords(t, "read", read(t, c, j, len(acknowledged)), acknowledged)
}

func TestSASLAdmitsOnlyTheRightSecret(t *testing.T) {
	t.Parallel()
	for _, c := range matrix {
		for _, mechanism := range c.mechanisms {
			t.Run(c.name+"/"+mechanism, func(t *testing.T) {
				cluster, j := secured(t, mechanism)
				wrong := j
				wrong.acks = 1 // aiokafka would wait for a producer id for ever
				if wrong.secret = "guess"; mechanism == "OAUTHBEARER" {
					wrong.secret = unsignedToken(-time.Hour)
				}
				refused := start(t, c.produce, wrong)
				refused.send(0, "refused")
				refused.finish()
				if stored := refused.take(math.MaxInt); len(stored) > 0 || refused.err == nil {
					t.Errorf("with a wrong secret, the client stored %v and ended with: %v", stored, refused.err)
				}
				cluster.AwaitNotice("authenticate")
				cluster.Steps("expect partition orders/0 records=0")
				writeAndRead(t, c, j)
			})
		}
	}
}

func TestSASLOverTLS(t *testing.T) {
	t.Parallel()
	for _, c := range matrix {
		t.Run(c.name, func(t *testing.T) {
			_, j := secured(t, "SCRAM-SHA-512", "--tls")
			writeAndRead(t, c, j)
		})
	}
}
