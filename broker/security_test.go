package broker_test

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/internal/certs"
)

func wantCause(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got the error %v, and wanted %v", got, want)
	}
}

func ping(t *testing.T, c *broker.Cluster, options ...kgo.Opt) error {
	return newClient(t, c, append(options, kgo.RequestRetries(0))...).Ping(limited(t))
}

func TestClientsNeedTLSAndMustTrustTheBrokers(t *testing.T) {
	c := broker.Start(t, broker.TLS(), broker.Topic("orders"))
	client := newClient(t, c, kgo.DialTLSConfig(c.TLSConfig()), kgo.ConsumeTopics("orders"))
	for _, value := range []string{"a", "b"} { // the second wakes a parked fetch
		mustProduce(t, client, value)
		equal(t, "values", poll(t, client, 1), []string{value})
	}
	equal(t, "refused without TLS", ping(t, c) != nil, true)
	_, distrusted := errors.AsType[*tls.CertificateVerificationError](ping(t, c, kgo.DialTLSConfig(broker.Start(t, broker.TLS()).TLSConfig())))
	equal(t, "distrusted by another cluster's client", distrusted, true)
	equal(t, "a plain cluster has no config", broker.Start(t).TLSConfig() == nil, true)
}

// The bubble fails the test if either side is left waiting on the pipe.
func TestMutualTLSInMemoryNamesTheClientByItsCertificate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := broker.Start(t, broker.InMemory(), broker.MutualTLS(), broker.Topic("orders"), broker.ACL("allow CN=alice write topic=orders", "allow * idempotent-write cluster"))
		with := func(config *tls.Config) kgo.Opt {
			return kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
				conn, err := c.Dial(ctx, network, address)
				if err != nil {
					return nil, err
				}
				return tls.Client(conn, config), nil
			})
		}
		uncompressed := kgo.ProducerBatchCompression(kgo.NoCompression())
		mustProduce(t, newClient(t, c, with(c.ClientTLSConfig("alice")), uncompressed), "a")
		wantCause(t, <-send(t, newClient(t, c, with(c.ClientTLSConfig("bob")), uncompressed), "b"), kerr.TopicAuthorizationFailed)
		equal(t, "refused without a certificate", ping(t, c, with(c.TLSConfig())) != nil, true)
		equal(t, "refused by a client that trusts others", ping(t, c, with(&tls.Config{ServerName: "localhost"})) != nil, true)
	})
}

func TestOwnCertificatesAndMappingRules(t *testing.T) {
	authority, err := certs.NewAuthority()
	wantCause(t, err, nil)
	server, err := authority.Server("127.0.0.1")
	wantCause(t, err, nil)
	alice, err := authority.Client("Alice")
	wantCause(t, err, nil)
	c := broker.Start(t, broker.OwnCertificate(server), broker.MutualTLS(authority.Certificate()), broker.Topic("orders"),
		broker.Set("ssl.principal.mapping.rules=RULE:CN=(A.*)/$1/L"), broker.ACL("allow alice write topic=orders"))
	config := c.TLSConfig()
	config.Certificates = []tls.Certificate{alice}
	mustProduce(t, newClient(t, c, kgo.DialTLSConfig(config)), "a")
	equal(t, "refused where no rule matches", ping(t, c, kgo.DialTLSConfig(c.ClientTLSConfig("bob"))) != nil, true)
	config.Certificates = broker.Start(t, broker.TLS()).ClientTLSConfig("Alice").Certificates
	equal(t, "refused from another issuer", ping(t, c, kgo.DialTLSConfig(config)) != nil, true)
}

func TestConsumerNeedsItsGroupAndACLsSurviveAReset(t *testing.T) {
	c := broker.Start(t, broker.Topic("orders"), broker.User("alice", password), broker.ACL("allow alice read,write topic=orders", "allow alice read group=billing-*"))
	c.Reset()
	alice := kgo.SASL(mechanisms("alice", password)[1])
	member := newClient(t, c, alice, kgo.ConsumeTopics("orders"), kgo.ConsumerGroup("billing-1"))
	mustProduce(t, member, "a")
	equal(t, "values", poll(t, member, 1), []string{"a"})
	wantCause(t, member.CommitUncommittedOffsets(limited(t)), nil)
	stranger := newClient(t, c, alice, kgo.ConsumeTopics("orders"), kgo.ConsumerGroup("shipping"))
	wantCause(t, stranger.PollFetches(limited(t)).Err(), kerr.GroupAuthorizationFailed)
}

func TestBadSecurityOptionsAreExplained(t *testing.T) {
	for want, options := range map[string][]broker.Option{
		"needs a name and a password": {broker.User("alice", "")},
		"is given twice":              {broker.User("alice", "a"), broker.User("alice", "b")},
		`no operation "reed"`:         {broker.ACL("allow alice reed topic=orders")},
		"must name one of PLAIN":      {broker.SASL(), broker.Set("sasl.enabled.mechanisms=GSSAPI")},
		"lacks its chain":             {broker.OwnCertificate(tls.Certificate{})},
		"is not NAME:PLAINTEXT":       {broker.Set("listener.security.protocol.map=A:TLS")},
	} {
		if _, err := broker.New(options...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, and wanted %s", err, want)
		}
	}
}
