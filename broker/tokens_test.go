package broker_test

import (
	"encoding/base64"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/ksim/ksim/broker"
)

func loggedIn(t *testing.T, c *broker.Cluster, auth scram.Auth) *kgo.Client {
	return newClient(t, c, kgo.SASL(auth.AsSha256Mechanism()), kgo.RequestRetries(0))
}

func TestADelegationTokenWorksUntilItExpires(t *testing.T) {
	c := broker.Start(t, broker.Topic("orders"), broker.User("scheduler", password),
		broker.Set("delegation.token.secret.key=secret"),
		broker.ACL("allow scheduler create-tokens user=worker", "allow worker write topic=orders"))
	scheduler := loggedIn(t, c, scram.Auth{User: "scheduler", Pass: password})
	create := &kmsg.CreateDelegationTokenRequest{OwnerPrincipalType: new("User"), OwnerPrincipalName: new("worker")}
	token, err := create.RequestWith(limited(t), scheduler)
	equal(t, "error", err, nil)
	equal(t, "code", token.ErrorCode, 0)
	auth := scram.Auth{User: token.TokenID, Pass: base64.StdEncoding.EncodeToString(token.HMAC), IsToken: true}
	mustProduce(t, loggedIn(t, c, auth), "a")

	tokens := func() int {
		described, err := kmsg.NewPtrDescribeDelegationTokenRequest().RequestWith(limited(t), scheduler)
		equal(t, "error", err, nil)
		return len(described.TokenDetails)
	}
	equal(t, "error", c.Run(limited(t), "advance 23h"), nil)
	equal(t, "tokens before the expiry", tokens(), 1)
	equal(t, "error", c.Run(limited(t), "advance 2h"), nil)
	equal(t, "tokens after the next check", tokens(), 0)
	if loggedIn(t, c, auth).Ping(limited(t)) == nil {
		t.Error("an expired token logs in")
	}
}

func TestDelegationTokensNeedASecret(t *testing.T) {
	client := loggedIn(t, broker.Start(t, broker.User("alice", password)), scram.Auth{User: "alice", Pass: password})
	created, err := kmsg.NewPtrCreateDelegationTokenRequest().RequestWith(limited(t), client)
	equal(t, "error", err, nil)
	equal(t, "code", created.ErrorCode, kerr.DelegationTokenAuthDisabled.Code)
}
