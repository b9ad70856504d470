package broker_test

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/internal/code"
)

const password = "hunter2"

func mechanisms(user, password string) []sasl.Mechanism {
	salted := scram.Auth{User: user, Pass: password}
	return []sasl.Mechanism{plain.Auth{User: user, Pass: password}.AsMechanism(), salted.AsSha256Mechanism(), salted.AsSha512Mechanism()}
}

func jwt(algorithm, claims string) string {
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"`+algorithm+`"}`)) + "." + encode([]byte(claims)) + "."
}

func (c *rawConn) shakeHands(version int16, mechanism string) *kmsg.SASLHandshakeResponse {
	c.t.Helper()
	return c.roundTrip(&kmsg.SASLHandshakeRequest{Version: version, Mechanism: mechanism}).(*kmsg.SASLHandshakeResponse)
}

func (c *rawConn) sendToken(token string) *kmsg.SASLAuthenticateResponse {
	c.t.Helper()
	return c.roundTrip(&kmsg.SASLAuthenticateRequest{Version: 2, SASLAuthBytes: []byte(token)}).(*kmsg.SASLAuthenticateResponse)
}

func (c *rawConn) logIn(user string) *kmsg.SASLAuthenticateResponse {
	c.t.Helper()
	equal(c.t, "handshake", c.shakeHands(1, "PLAIN").ErrorCode, code.None)
	return c.sendToken("\x00" + user + "\x00" + password)
}

func (c *rawConn) sendBare(token string) {
	c.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(token))), token...))
}

// notices collects what a cluster logs.
type notices struct {
	sync.Mutex
	text string
}

func (n *notices) logf(format string, args ...any) {
	n.Lock()
	defer n.Unlock()
	n.text += fmt.Sprintf(format, args...) + "\n"
}

func (n *notices) check(t *testing.T, wanted, secret string) {
	t.Helper()
	n.Lock()
	defer n.Unlock()
	if !strings.Contains(n.text, wanted) || strings.Contains(n.text, secret) {
		t.Fatalf("the log must hold %q and not %q:\n%s", wanted, secret, n.text)
	}
}

func TestPasswordsAreCheckedByEachMechanism(t *testing.T) {
	var log notices
	c := broker.Start(t, broker.TLS(), broker.User("a,l=ice", password), broker.Topic("orders"), broker.ACL("allow a,l=ice write topic=orders"), broker.Logf(log.logf))
	secured := kgo.DialTLSConfig(c.TLSConfig())
	for _, mechanism := range mechanisms("a,l=ice", password) {
		mustProduce(t, newClient(t, c, secured, kgo.SASL(mechanism)), mechanism.Name())
	}
	for _, mechanism := range append(mechanisms("a,l=ice", password+"!"), mechanisms("mallory", password)...) {
		wantCause(t, ping(t, c, secured, kgo.SASL(mechanism)), kerr.SaslAuthenticationFailed)
	}
	wantCause(t, ping(t, c, secured, kgo.SASL(plain.Auth{Zid: "root", User: "a,l=ice", Pass: password}.AsMechanism())), kerr.SaslAuthenticationFailed)
	log.check(t, `SCRAM-SHA-512: the password of "a,l=ice" is wrong`, password)
}

func TestNothingIsServedBeforeAuthentication(t *testing.T) {
	var log notices
	c := broker.Start(t, broker.User("alice", password), broker.Topic("orders"), broker.Set("sasl.enabled.mechanisms=GSSAPI,PLAIN"), broker.Logf(log.logf))
	var hooked atomic.Bool
	c.Hook(func(_ context.Context, r broker.Request) kmsg.Response {
		if r.Body.Key() == kmsg.Metadata.Int16() {
			hooked.Store(true)
		}
		return nil
	})
	for _, misstep := range []func(*rawConn){
		func(conn *rawConn) { conn.write(metadataRequest()) },
		func(conn *rawConn) {
			conn.write(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("\x00alice\x00" + password)})
		},
		func(conn *rawConn) { conn.sendBare("\x00alice\x00\x00\x00\x07" + password) },
		func(conn *rawConn) { conn.Write([]byte{0, 8, 0, 1}) },
		func(conn *rawConn) {
			refusal := conn.shakeHands(1, "SCRAM-SHA-256")
			equal(t, "refusal", []any{refusal.ErrorCode, refusal.SupportedMechanisms}, []any{code.UnsupportedSASLMechanism, []string{"PLAIN"}})
		},
		func(conn *rawConn) {
			conn.shakeHands(1, "PLAIN")
			equal(t, "code", conn.produce(1, "a"), code.IllegalSASLState)
		},
		func(conn *rawConn) { equal(t, "code", conn.logIn("mallory").ErrorCode, code.SASLAuthenticationFailed) },
	} {
		conn := dialRaw(t, c.Addrs()[0])
		conn.roundTrip(&kmsg.ApiVersionsRequest{})
		misstep(conn)
		conn.wantClosed()
	}
	equal(t, "hooked", hooked.Load(), false)
	log.check(t, "it sent Metadata before it had authenticated", password)
}

func TestHookCannotLogAClientInAndAFaultCanKeepItOut(t *testing.T) {
	c := broker.Start(t, broker.User("alice", password), broker.Topic("orders"), broker.Init("inject sasl-authenticate error=SASL_AUTHENTICATION_FAILED count=1"))
	conn := dialRaw(t, c.Addrs()[0])
	equal(t, "code", conn.logIn("alice").ErrorCode, code.SASLAuthenticationFailed)
	conn.wantClosed()

	c.Hook(func(_ context.Context, r broker.Request) kmsg.Response {
		if r.Body.Key() == kmsg.SASLAuthenticate.Int16() {
			return r.Body.ResponseKind()
		}
		return nil
	})
	conn = dialRaw(t, c.Addrs()[0])
	conn.logIn("alice")
	equal(t, "code", conn.produce(1, "a"), code.IllegalSASLState)
}

func TestFirstHandshakeVersionTakesBareTokens(t *testing.T) {
	c := broker.Start(t, broker.User("alice", password))
	good, bad := dialRaw(t, c.Addrs()[0]), dialRaw(t, c.Addrs()[0])
	good.shakeHands(0, "PLAIN")
	good.sendBare("\x00alice\x00" + password)
	answer, err := io.ReadAll(io.LimitReader(good, 4))
	wantCause(t, err, nil)
	equal(t, "answer", answer, []byte{0, 0, 0, 0})
	equal(t, "brokers", len(good.roundTrip(metadataRequest()).(*kmsg.MetadataResponse).Brokers), 3)
	equal(t, "a second handshake", good.shakeHands(1, "PLAIN").ErrorCode, code.IllegalSASLState)

	bad.shakeHands(0, "PLAIN")
	bad.sendBare("\x00alice\x00wrong")
	bad.wantClosed()
}

func TestSessionEndsOnTheClientsClockUnlessRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := broker.Start(t, broker.InMemory(), broker.User("alice", password), broker.User("bob", password), broker.Set("connections.max.reauth.ms=60000"))
		session := func() *rawConn {
			pipe, err := c.Dial(t.Context(), "tcp", c.Addrs()[0])
			wantCause(t, err, nil)
			conn := &rawConn{Conn: pipe, t: t}
			equal(t, "lifetime", conn.logIn("alice").SessionLifetimeMillis, 60_000)
			return conn
		}
		renewing, lazy, turncoat := session(), session(), session()
		c.Advance(time.Hour)
		lazy.roundTrip(metadataRequest())
		time.Sleep(61 * time.Second)

		lazy.write(metadataRequest())
		lazy.wantClosed()
		equal(t, "as another user", turncoat.logIn("bob").ErrorCode, code.SASLAuthenticationFailed)
		equal(t, "lifetime", renewing.logIn("alice").SessionLifetimeMillis, 60_000)
		equal(t, "again at once", renewing.shakeHands(1, "PLAIN").ErrorCode, code.IllegalSASLState)
		renewing.roundTrip(metadataRequest())
	})
}

func TestUnsecuredTokensFollowKafkasRules(t *testing.T) {
	c := broker.Start(t, broker.SASL(), broker.Set("sasl.enabled.mechanisms=OAUTHBEARER"), broker.Topic("orders"), broker.ACL("allow alice write topic=orders"))
	soon := time.Now().Unix() + 600
	good := jwt("none", fmt.Sprintf(`{"sub":"alice","iat":1.5,"exp":%d}`, soon))
	mustProduce(t, newClient(t, c, kgo.SASL(oauth.Auth{Token: good}.AsMechanism())), "a")
	offer := func(token string) (*rawConn, *kmsg.SASLAuthenticateResponse) {
		conn := dialRaw(t, c.Addrs()[0])
		conn.shakeHands(1, "OAUTHBEARER")
		return conn, conn.sendToken("n,,\x01auth=Bearer " + token + "\x01\x01")
	}
	if _, accepted := offer(good); accepted.SessionLifetimeMillis < 500_000 || accepted.SessionLifetimeMillis > 600_000 {
		t.Errorf("the session lasts %d ms", accepted.SessionLifetimeMillis)
	}
	for _, token := range []string{
		"opaque", good + "c2lnbmVk", jwt("HS256", fmt.Sprintf(`{"sub":"alice","exp":%d}`, soon)),
		jwt("none", `{"sub":"alice"}`), jwt("none", `{"sub":"alice","exp":1}`), jwt("none", fmt.Sprintf(`{"exp":%d}`, soon)),
		jwt("none", fmt.Sprintf(`{"sub":"alice","iat":%d,"exp":%d}`, soon-1, soon)),
	} {
		conn, status := offer(token)
		equal(t, token, string(status.SASLAuthBytes), `{"status":"invalid_token"}`)
		failure := conn.sendToken("\x01")
		equal(t, token, failure.ErrorCode, code.SASLAuthenticationFailed)
		equal(t, token, *failure.ErrorMessage, `{"status":"invalid_token"}`)
	}
}

func TestTokenValidatorHoldsUpOnlyItsOwnConnection(t *testing.T) {
	var log notices
	entered := make(chan struct{})
	c := broker.Start(t, broker.Topic("orders"), broker.ACL("allow shop write topic=orders"), broker.Logf(log.logf),
		broker.OAuth(func(ctx context.Context, token string, extensions map[string]string) (string, time.Time, error) {
			switch token {
			case "good":
				return extensions["tenant"], time.Time{}, nil
			case "slow":
				close(entered)
				<-ctx.Done()
			}
			return "", time.Time{}, errors.New("nobody issued " + token)
		}))
	slow, bad := dialRaw(t, c.Addrs()[0]), dialRaw(t, c.Addrs()[0])
	slow.shakeHands(1, "OAUTHBEARER")
	slow.write(&kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("n,,\x01auth=Bearer slow\x01\x01")})
	<-entered
	mustProduce(t, newClient(t, c, kgo.SASL(oauth.Auth{Token: "good", Extensions: map[string]string{"tenant": "shop"}}.AsMechanism())), "a")

	bad.shakeHands(1, "OAUTHBEARER")
	bad.sendToken("n,,\x01auth=Bearer " + password + "\x01\x01")
	equal(t, "code", bad.sendToken("\x01").ErrorCode, code.SASLAuthenticationFailed)
	log.check(t, "nobody issued [hidden]", password)
}
