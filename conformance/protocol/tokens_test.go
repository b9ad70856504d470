package protocol

import (
	"encoding/base64"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/ksim/ksim/conformance/internal/observe"
)

const hourMillis = int64(time.Hour / time.Millisecond)

func createToken(lifetime int64, renewers ...string) *kmsg.CreateDelegationTokenRequest {
	request := &kmsg.CreateDelegationTokenRequest{Version: 3, MaxLifetimeMillis: lifetime}
	for _, name := range renewers {
		request.Renewers = append(request.Renewers, kmsg.CreateDelegationTokenRequestRenewer{
			PrincipalType: "User", PrincipalName: name,
		})
	}
	return request
}

func createTokenFor(kind, owner string) *kmsg.CreateDelegationTokenRequest {
	return &kmsg.CreateDelegationTokenRequest{Version: 3, OwnerPrincipalType: &kind, OwnerPrincipalName: &owner}
}

func renewToken(hmac []byte, period int64) *kmsg.RenewDelegationTokenRequest {
	return &kmsg.RenewDelegationTokenRequest{Version: 2, HMAC: hmac, RenewTimeMillis: period}
}

func expireToken(hmac []byte, period int64) *kmsg.ExpireDelegationTokenRequest {
	return &kmsg.ExpireDelegationTokenRequest{Version: 2, HMAC: hmac, ExpiryPeriodMillis: period}
}

// tokensOf asks for the tokens of some users, or without any for all.
func tokensOf(users ...string) *kmsg.DescribeDelegationTokenRequest {
	request := &kmsg.DescribeDelegationTokenRequest{Version: 3}
	for _, name := range users {
		request.Owners = append(request.Owners, kmsg.DescribeDelegationTokenRequestOwner{
			PrincipalType: "User", PrincipalName: name,
		})
	}
	return request
}

// userConn adds a user, and connects as it.
func (s *session) userConn(suffix string) (string, *observe.Conn) {
	user := s.scramUser(suffix)
	s.Sync()
	return user, s.dialUser(user, "observer")
}

// issue creates a token, and waits until the brokers and the controller can find it.
func (s *session) issue(conn *observe.Conn, r *kmsg.CreateDelegationTokenRequest) *kmsg.CreateDelegationTokenResponse {
	token := exactly(s, conn, r)
	s.awaitToken(token.HMAC, true)
	return token
}

// awaitToken asks as the admin, who may renew no token. The controller learns of its own decisions with a delay.
func (s *session) awaitToken(hmac []byte, exists bool) {
	await(s, 1, renewToken(hmac, -1), func(r *kmsg.RenewDelegationTokenResponse) bool {
		return exists == (r.ErrorCode != kerr.DelegationTokenNotFound.Code)
	})
	s.Sync()
}

func tokenAuth(token *kmsg.CreateDelegationTokenResponse) scram.Auth {
	return scram.Auth{User: token.TokenID, Pass: base64.StdEncoding.EncodeToString(token.HMAC), IsToken: true}
}

// tryLogin writes down how a login to broker 1 ends.
func (s *session) tryLogin(mechanism sasl.Mechanism) *observe.Conn {
	conn, last := s.dialWith(1, mechanism)
	s.Observe(&kmsg.SASLAuthenticateRequest{Version: 2}, last)
	return conn
}

func (s *session) allowUser(user string, operation kmsg.ACLOperation, kind kmsg.ACLResourceType, name string) {
	may := allow(operation, kind, name)
	may.Principal = "User:" + user
	quietly(s, 1, createACLs(may))
	s.Sync()
}

func init() {
	add("tokens/on-a-plain-listener", func(s *session) {
		for _, v := range s.versions(kmsg.CreateDelegationToken) {
			do(s, 1, at(v, createToken(-1)))
			do(s, 1, at(v, tokensOf()))
		}
		do(s, 1, createTokenFor("User", s.Name("u")))
		do(s, 1, renewToken([]byte("odd"), -1))
		do(s, 1, expireToken([]byte("odd"), -1))
	})
	secured.add("tokens/every-version", func(s *session) {
		user, conn := s.userConn("u")
		for _, v := range s.versions(kmsg.CreateDelegationToken) {
			token := s.issue(conn, at(v, createToken(-1, s.Name("r"))))
			exactly(s, conn, at(v, tokensOf(user)))
			exactly(s, conn, at(min(v, 2), renewToken(token.HMAC, hourMillis)))
			exactly(s, conn, at(min(v, 2), expireToken(token.HMAC, -1)))
		}
		s.Sync()
		exactly(s, conn, tokensOf())
	})
	secured.add("tokens/lifetimes", func(s *session) {
		_, conn := s.userConn("u")
		for _, lifetime := range []int64{0, 2 * hourMillis, 50 * hourMillis, math.MaxInt64} {
			token := s.issue(conn, createToken(lifetime))
			exactly(s, conn, renewToken(token.HMAC, -1))
			exactly(s, conn, renewToken(token.HMAC, 30*hourMillis))
			exactly(s, conn, expireToken(token.HMAC, 100*hourMillis))
		}
		s.Sync()
		exactly(s, conn, tokensOf())
	})
	secured.add("tokens/expired", func(s *session) {
		_, conn := s.userConn("u")
		token := s.issue(conn, createToken(1))
		s.probeIdle(conn)
		exactly(s, conn, renewToken(token.HMAC, -1))
		exactly(s, conn, expireToken(token.HMAC, hourMillis))
		exactly(s, conn, tokensOf())
		exactly(s, s.tryLogin(tokenAuth(token).AsSha256Mechanism()), s.missingTopic().listOffset(latest))
		exactly(s, conn, expireToken(token.HMAC, -1))
	})
	secured.add("tokens/refused", func(s *session) {
		_, conn := s.userConn("u")
		exactly(s, conn, with(createToken(-1, "g"), func(r *kmsg.CreateDelegationTokenRequest) {
			r.Renewers[0].PrincipalType = "Group"
		}))
		exactly(s, conn, renewToken([]byte("odd"), -1))
		exactly(s, conn, expireToken([]byte("odd"), -1))
		exactly(s, conn, createTokenFor("User", ""))
		do(s, 1, createTokenFor("Group", s.Name("g")))
	})
	secured.add("tokens/who-may-renew", func(s *session) {
		_, owner := s.userConn("o")
		name, renewer := s.userConn("r")
		token := s.issue(owner, createToken(-1, name))
		do(s, 1, renewToken(token.HMAC, -1))
		do(s, 1, expireToken(token.HMAC, -1))
		exactly(s, renewer, tokensOf())
		exactly(s, renewer, renewToken(token.HMAC, hourMillis))
		exactly(s, renewer, expireToken(token.HMAC, -1))
		s.awaitToken(token.HMAC, false)
		exactly(s, owner, renewToken(token.HMAC, -1))
	})
	secured.add("tokens/for-another-user", func(s *session) {
		owner := s.Name("o")
		user, conn := s.userConn("u")
		exactly(s, conn, createTokenFor("User", owner))
		s.allowUser(user, kmsg.ACLOperationCreateTokens, kmsg.ACLResourceTypeUser, "User:"+owner)
		token := s.issue(conn, createTokenFor("User", owner))
		exactly(s, conn, tokensOf(user))
		exactly(s, conn, renewToken(token.HMAC, -1))
	})
	secured.add("tokens/who-may-describe", func(s *session) {
		owner, owns := s.userConn("o")
		user, conn := s.userConn("u")
		first := s.issue(owns, createToken(2*hourMillis))
		s.issue(owns, createToken(3*hourMillis))
		exactly(s, conn, tokensOf(owner))
		s.allowUser(user, kmsg.ACLOperationDescribe, kmsg.ACLResourceTypeDelegationToken, first.TokenID)
		exactly(s, conn, tokensOf())
		s.allowUser(user, kmsg.ACLOperationDescribeTokens, kmsg.ACLResourceTypeUser, "User:"+owner)
		exactly(s, conn, tokensOf(owner))
		exactly(s, conn, tokensOf(user))
		exactly(s, conn, with(tokensOf(), func(r *kmsg.DescribeDelegationTokenRequest) {
			r.Owners = []kmsg.DescribeDelegationTokenRequestOwner{}
		}))
	})
	secured.add("tokens/login", func(s *session) {
		t := s.topic()
		_, owner := s.userConn("u")
		token := s.issue(owner, createToken(2*hourMillis))
		auth := tokenAuth(token)
		s.tryLogin(auth.AsSha512Mechanism())
		conn := s.tryLogin(auth.AsSha256Mechanism())
		exactly(s, conn, t.listOffset(latest))
		exactly(s, conn, s.missingTopic().listOffset(latest))
		exactly(s, conn, createToken(-1))
		exactly(s, conn, renewToken(token.HMAC, -1))
		exactly(s, conn, expireToken(token.HMAC, -1))
		exactly(s, conn, tokensOf())
		s.tryLogin(scram.Auth{User: auth.User, Pass: auth.Pass}.AsSha256Mechanism())
		s.tryLogin(scram.Auth{User: auth.User, Pass: "wrong", IsToken: true}.AsSha256Mechanism())
		s.tryLogin(scram.Auth{User: s.Name("u"), Pass: scramPassword, IsToken: true}.AsSha256Mechanism())
		exactly(s, owner, expireToken(token.HMAC, -1))
		s.Sync()
		s.tryLogin(auth.AsSha256Mechanism())
		exactly(s, conn, t.listOffset(latest))
	})
}

// probeIdle lets a moment pass, in which a connection that was asked nothing must say nothing.
func (s *session) probeIdle(conn *observe.Conn) {
	if conn.Read(tokensOf(), 0, moment).Failure != observe.Silent {
		panic(observe.Stopped("the broker ended an idle connection"))
	}
}
