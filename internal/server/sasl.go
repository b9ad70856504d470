package server

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/sasl"
)

// minRenewalGap is how soon Kafka lets one re-authentication follow another.
const minRenewalGap = time.Second

// login is how far a connection on a SASL listener has come. The mechanisms run here, outside the
// lock. Their answers then pass through the core, so that faults act on them as on any other.
type login struct {
	stage      stage
	greeted    bool
	bareTokens bool // SaslHandshake v0: tokens travel without a Kafka header
	exchange   sasl.Exchange

	// mechanism and user are those of the session, which a re-authentication must keep.
	mechanism, user string
	expires         bool
	lastRenewal     time.Time
}

type stage int8

const (
	awaitingHandshake stage = iota
	exchanging
	loggedIn
)

// loggingIn reports whether the client has yet to prove who it is.
func (c *conn) loggingIn() bool { return c.protocol.SASL && c.login.stage != loggedIn }

// serveSASL is submit for a SASL listener.
func (c *conn) serveSASL(h header, body kmsg.Request) bool {
	l := &c.login
	switch req := body.(type) {
	case *kmsg.ApiVersionsRequest:
		if l.stage == awaitingHandshake && !l.greeted {
			reply, ok := c.respond(h, req, nil)
			l.greeted = ok && reply.(*kmsg.ApiVersionsResponse).ErrorCode == code.None
			return ok
		}
	case *kmsg.SASLHandshakeRequest:
		if l.stage == awaitingHandshake {
			return c.shakeHands(h, req)
		}
		if l.stage == loggedIn && l.expires && time.Since(l.lastRenewal) >= minRenewalGap {
			l.lastRenewal = time.Now()
			return c.shakeHands(h, req)
		}
	case *kmsg.SASLAuthenticateRequest:
		if l.stage == exchanging {
			return c.exchangeToken(h, req)
		}
	}
	if err := c.checkLoggedIn(body); err != nil {
		c.complain(err)
		if l.stage == exchanging {
			refusal := core.Reply{Body: core.Refusal(body, code.IllegalSASLState)}
			c.outbox.add(&pendingReply{header: h, reply: refusal, ready: true})
		}
		return false
	}
	return c.submit(h, body, nil) != nil
}

func (c *conn) checkLoggedIn(body kmsg.Request) error {
	switch {
	case c.loggingIn():
		return fmt.Errorf("this listener requires SASL, and it sent %s before it had authenticated",
			kmsg.NameForKey(body.Key()))
	case !c.login.expires:
		return nil
	}
	return c.do(func(*core.Cluster) error {
		if c.core.SessionExpired() {
			return errors.New("its SASL session has expired, and it did not authenticate again")
		}
		return nil
	})
}

func (c *conn) shakeHands(h header, req *kmsg.SASLHandshakeRequest) bool {
	var settings config.Listener
	if c.do(func(cluster *core.Cluster) error { settings = c.settings(cluster); return nil }) != nil {
		return false
	}
	resp := &kmsg.SASLHandshakeResponse{SupportedMechanisms: enabledMechanisms(settings)}
	enabled := slices.Contains(resp.SupportedMechanisms, req.Mechanism)
	if !enabled {
		resp.ErrorCode = code.UnsupportedSASLMechanism
		c.complain(fmt.Errorf("it asks for the SASL mechanism %.40q, and the broker has %s",
			req.Mechanism, strings.Join(resp.SupportedMechanisms, ", ")))
	}
	reply, ok := c.respond(h, req, func() kmsg.Response { return resp })
	if !ok || !enabled || reply.(*kmsg.SASLHandshakeResponse).ErrorCode != code.None {
		return false
	}
	l := &c.login
	if l.stage == loggedIn && req.Mechanism != l.mechanism {
		c.complain(fmt.Errorf("it logged in with %s, and cannot authenticate again with %s", l.mechanism, req.Mechanism))
		return false
	}
	l.stage, l.bareTokens, l.mechanism, l.exchange = exchanging, req.Version == 0, req.Mechanism,
		c.newExchange(req.Mechanism, settings)
	return true
}

// checkPassword goes by the users that were given at start. If none were, those of saved state stand in for them.
func (s *Server) checkPassword(user, given string, find func(sasl.Hash) *sasl.Credential) (known, right bool) {
	if passwords := s.options.Security.Passwords; len(passwords) > 0 || !s.isRestored() {
		password, known := passwords[user]
		return known, subtle.ConstantTimeCompare([]byte(given), []byte(password)) == 1
	}
	for _, hash := range []sasl.Hash{sasl.SHA256, sasl.SHA512} {
		if credential := find(hash); credential != nil {
			return true, hash.Matches(credential, given)
		}
	}
	return false, false
}

func (c *conn) checkPassword(user, given string) (known, right bool) {
	return c.server.checkPassword(user, given, func(hash sasl.Hash) *sasl.Credential {
		credential, _ := c.findCredential(hash, user, false)
		return credential
	})
}

func (c *conn) newExchange(mechanism string, settings config.Listener) sasl.Exchange {
	switch mechanism {
	case sasl.Plain:
		return sasl.NewPlain(c.checkPassword)
	case sasl.OAuthBearer:
		return sasl.NewOAuth(c.validateToken, sasl.Expected{
			Audiences: settings.MechanismSetting(mechanism, "sasl.oauthbearer.expected.audience").List(),
			Issuer:    string(settings.MechanismSetting(mechanism, "sasl.oauthbearer.expected.issuer")),
		})
	}
	hash := sasl.Hashes[mechanism]
	return sasl.NewScram(hash, c.nonceRule(), func(name string, isToken bool) (*sasl.Credential, sasl.Identity) {
		return c.findCredential(hash, name, isToken)
	})
}

func (c *conn) nonceRule() sasl.NonceRule {
	switch {
	case c.kafka.AnyScramNonce:
		return sasl.AnyNonce
	case c.kafka.PrefixedScramNonce:
		return sasl.PrefixedNonce
	}
	return sasl.ExactNonce
}

func (c *conn) validateToken(token string, extensions map[string]string) (sasl.Identity, error) {
	validate := c.server.options.Security.ValidateToken
	if validate == nil {
		return sasl.ValidateUnsecured(token, time.Now())
	}
	who, err := sasl.Identity{}, errors.New("the validator did not return")
	if !c.callUser(func(ctx context.Context) { who, err = validate(ctx, token, extensions) }) {
		return sasl.Identity{}, net.ErrClosed
	}
	return who, err
}

func (c *conn) exchangeToken(h header, req *kmsg.SASLAuthenticateRequest) bool {
	l := &c.login
	var proved *sasl.Identity
	var failure error
	reply, ok := c.respond(h, req, func() kmsg.Response {
		resp := &kmsg.SASLAuthenticateResponse{ErrorMessage: new("")}
		resp.SASLAuthBytes, proved, failure = l.exchange(req.SASLAuthBytes)
		if proved != nil && l.user != "" && proved.User != l.user {
			failure = fmt.Errorf("it logged in as %.200q, and cannot authenticate again as %.200q", l.user, proved.User)
		}
		if failure != nil {
			c.complain(fmt.Errorf("it failed to authenticate with %s: %w", l.mechanism, failure))
			return &kmsg.SASLAuthenticateResponse{ErrorCode: code.SASLAuthenticationFailed,
				ErrorMessage: new(sasl.ErrorMessage(l.mechanism, failure))}
		}
		if proved != nil {
			resp.SessionLifetimeMillis = c.startSession(*proved).Milliseconds()
		}
		return resp
	})
	if !ok || failure != nil || reply.(*kmsg.SASLAuthenticateResponse).ErrorCode != code.None {
		return false
	}
	if proved != nil {
		l.stage, l.user, l.exchange = loggedIn, proved.User, nil
	}
	return true
}

// startSession returns how long the session lasts, or 0 if it has no end.
func (c *conn) startSession(who sasl.Identity) (lifetime time.Duration) {
	_ = c.do(func(cluster *core.Cluster) error { // a closed connection has no session
		if who.Delegated {
			c.core.Delegate(who.User)
		} else {
			c.core.Authenticate(who.User)
		}
		lifetime = max(0, c.settings(cluster).MechanismSetting(c.login.mechanism, "connections.max.reauth.ms").Millis())
		c.login.expires = lifetime > 0 || !who.Expires.IsZero()
		if left := time.Until(who.Expires); !who.Expires.IsZero() && (lifetime == 0 || left < lifetime) {
			lifetime = min(left, core.MaxAge) // below 0 it is over, even on a clock that stands still
		}
		if c.login.expires {
			c.core.LimitSession(lifetime)
		}
		return nil
	})
	return max(0, lifetime)
}
