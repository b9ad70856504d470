package broker_test

import (
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/ksim/ksim/broker"
	"github.com/ksim/ksim/internal/code"
)

func offered(t *testing.T, address string) string {
	t.Helper()
	return strings.Join(dialRaw(t, address).shakeHands(1, "OAUTHBEARER").SupportedMechanisms, ",")
}

func anyToken(context.Context, string, map[string]string) (string, time.Time, error) {
	return "alice", time.Time{}, nil
}

func TestTokensAreAcceptedOnlyWhenAskedFor(t *testing.T) {
	const withPasswords = "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512"
	c := broker.Start(t, broker.User("alice", password))
	equal(t, "code", dialRaw(t, c.Addrs()[0]).shakeHands(1, "OAUTHBEARER").ErrorCode, code.UnsupportedSASLMechanism)
	equal(t, "with a validator", offered(t, broker.Start(t, broker.OAuth(anyToken)).Addrs()[0]), withPasswords+",OAUTHBEARER")
	var log notices
	equal(t, "without users", offered(t, broker.Start(t, broker.SASL(), broker.Logf(log.logf)).Addrs()[0]), withPasswords)
	log.check(t, "SASL is on without users", password)
}

func TestAListenersOwnSASLSettingsWin(t *testing.T) {
	const own = "listener.name.sasl_plaintext."
	c := broker.Start(t, broker.User("alice", password), broker.Set(
		"sasl.enabled.mechanisms=OAUTHBEARER", own+"sasl.enabled.mechanisms=PLAIN", "listener.name.other.sasl.enabled.mechanisms=SCRAM-SHA-512",
		"connections.max.reauth.ms=10000", "2:"+own+"connections.max.reauth.ms=20000",
		"3:"+own+"connections.max.reauth.ms=20000", "3:"+own+"plain.connections.max.reauth.ms=30000", own+"oauthbearer.connections.max.reauth.ms=1"))
	for i, address := range c.Addrs() {
		equal(t, "mechanisms", offered(t, address), "PLAIN")
		equal(t, "lifetime", dialRaw(t, address).logIn("alice").SessionLifetimeMillis, int64(i+1)*10_000)
	}
	c.Set("1:" + own + "sasl.enabled.mechanisms=SCRAM-SHA-256")
	equal(t, "after a change", offered(t, c.Addrs()[0]), "SCRAM-SHA-256")
}

func TestClientAuthOfSASLListenersIsTheirOwn(t *testing.T) {
	for setting, required := range map[string]bool{"": false, "listener.name.ssl.": false, "listener.name.sasl_ssl.": true} {
		c := broker.Start(t, broker.TLS(), broker.User("alice", password), broker.Set(setting+"ssl.client.auth=required"))
		login := kgo.SASL(mechanisms("alice", password)[0])
		equal(t, setting+" refuses", ping(t, c, login, kgo.DialTLSConfig(c.TLSConfig())) != nil, required)
		wantCause(t, ping(t, c, login, kgo.DialTLSConfig(c.ClientTLSConfig("alice"))), nil)
	}
	c := broker.Start(t, broker.TLS(), broker.Set("ssl.client.auth=required", "listener.name.ssl.ssl.client.auth=none"))
	wantCause(t, ping(t, c, kgo.DialTLSConfig(c.TLSConfig())), nil)
}

func TestOnlyEnabledTLSVersionsAreSpoken(t *testing.T) {
	for setting, want := range map[string][]uint16{
		"ssl.enabled.protocols=TLSv1.3":                         {tls.VersionTLS13},
		"listener.name.ssl.ssl.enabled.protocols=TLSv1,TLSv1.2": {tls.VersionTLS12},
		"ssl.enabled.protocols=":                                {tls.VersionTLS12, tls.VersionTLS13},
	} {
		c := broker.Start(t, broker.TLS(), broker.Set(setting))
		var spoken []uint16
		for version := uint16(tls.VersionTLS10); version <= tls.VersionTLS13; version++ {
			config := c.TLSConfig()
			config.MinVersion, config.MaxVersion = version, version
			if conn, err := tls.Dial("tcp", c.Addrs()[0], config); err == nil {
				spoken = append(spoken, version)
				conn.Close()
			}
		}
		equal(t, setting, spoken, want)
	}
	_, err := broker.New(broker.TLS(), broker.Set("2:ssl.enabled.protocols=TLS1.3"))
	wantError(t, err, "must name TLSv1.2 or TLSv1.3")
}

func TestTokensMustHaveTheExpectedAudienceAndIssuer(t *testing.T) {
	for _, validator := range []broker.Option{broker.Set("sasl.enabled.mechanisms=OAUTHBEARER"), broker.OAuth(anyToken)} {
		c := broker.Start(t, broker.SASL(), validator, broker.Set("sasl.oauthbearer.expected.issuer=idp", "sasl.oauthbearer.expected.audience=all",
			"listener.name.sasl_plaintext.oauthbearer.sasl.oauthbearer.expected.audience=shop, bank"))
		for claims, want := range map[string]bool{
			`"iss":"idp","aud":"shop"`: true, `"iss":"idp","aud":[{},"bank"]`: true,
			`"iss":"idp","aud":"all"`: false, `"iss":"idp"`: false, `"iss":["idp"],"aud":"shop"`: false, `"aud":"shop"`: false,
		} {
			conn := dialRaw(t, c.Addrs()[0])
			conn.shakeHands(1, "OAUTHBEARER")
			token := jwt("none", fmt.Sprintf(`{"sub":"alice","exp":%d,%s}`, time.Now().Unix()+600, claims))
			equal(t, claims, len(conn.sendToken("n,,\x01auth=Bearer "+token+"\x01\x01").SASLAuthBytes) == 0, want)
		}
	}
}

func TestSettingsWithoutEffectGetANotice(t *testing.T) {
	var log notices
	c := broker.Start(t, broker.Logf(log.logf), broker.Topic("orders", "segment.jitter.ms=1", "retention.ms=1000"),
		broker.Set("2:num.io.threads=4", "log.retention.ms=1000", "listener.name.plaintext.max.connections=1", "listener.name.typo.ssl.client.auth=required"))
	c.Set("background.threads=11")
	for _, text := range []string{
		"no effect in ksim: 2:num.io.threads listener.name.plaintext.max.connections\n", "listeners (plaintext): listener.name.typo.ssl.client.auth\n",
		"no effect in ksim: segment.jitter.ms\n", "no effect in ksim: background.threads\n",
	} {
		log.check(t, text, "retention.ms")
	}
}

// logInWithNonce does SCRAM-SHA-256, with a final nonce that is made from the server's.
func (c *rawConn) logInWithNonce(password string, final func(nonce string) string) bool {
	const greeting = "n=alice,r=mine"
	c.shakeHands(1, "SCRAM-SHA-256")
	challenge := string(c.sendToken("n,," + greeting).SASLAuthBytes)
	fields := strings.Split(challenge, ",")
	salt, _ := base64.StdEncoding.DecodeString(fields[1][2:])
	salted, _ := pbkdf2.Key(sha256.New, password, salt, 4096, sha256.Size)
	sign := func(key []byte, text string) []byte {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(text))
		return mac.Sum(nil)
	}
	proof, answer := sign(salted, "Client Key"), "c=biws,r="+final(fields[0][2:])
	stored := sha256.Sum256(proof)
	subtle.XORBytes(proof, proof, sign(stored[:], greeting+","+challenge+","+answer))
	return c.sendToken(answer+",p="+base64.StdEncoding.EncodeToString(proof)).ErrorCode == code.None
}

func TestFinalScramNonceIsCheckedAsByEachRelease(t *testing.T) {
	for version, want := range map[string][]bool{"4.4": {true, false, false}, "4.0": {true, false, false}, "3.9": {true, true, false}, "3.6": {true, true, true}} {
		c := broker.Start(t, broker.KafkaVersion(version), broker.User("alice", password))
		var got []bool
		for _, final := range []func(string) string{
			func(nonce string) string { return nonce }, func(nonce string) string { return "mine" + nonce }, func(string) string { return "mine" },
		} {
			got = append(got, dialRaw(t, c.Addrs()[0]).logInWithNonce(password, final))
			equal(t, "with a wrong password", dialRaw(t, c.Addrs()[0]).logInWithNonce("guess", final), false)
		}
		equal(t, version, got, want)
	}
}
