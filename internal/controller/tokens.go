package controller

import (
	"crypto/hmac"
	"crypto/sha512"
	"encoding/base64"
	"maps"
	"math"
	"slices"

	"github.com/ksim/ksim/internal/clock"
	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
)

// TokenSecret is the setting that turns delegation tokens on.
const TokenSecret = "delegation.token.secret.key"

// CreateToken issues a token with the principals of spec. A lifetime below 1 ms stands for the longest.
func (c *Controller) CreateToken(spec metadata.Token, lifetimeMillis int64) (token *metadata.Token, refusal int16) {
	secret := c.Static[TokenSecret]
	if secret == "" {
		return nil, code.DelegationTokenAuthDisabled
	}
	for spec.ID == "" || c.Image().Tokens[spec.ID] != nil {
		id := c.newTopicID()
		spec.ID = base64.RawURLEncoding.EncodeToString(id[:])
	}
	mac := hmac.New(sha512.New, []byte(secret))
	mac.Write([]byte(spec.ID))
	spec.HMAC, spec.Issued = mac.Sum(nil), c.nowMillis()
	spec.Ends = c.after(c.atMost("delegation.token.max.lifetime.ms", lifetimeMillis))
	return c.storeToken(spec, c.atMost("delegation.token.expiry.time.ms", 0)), code.None
}

// RenewToken moves a token's expiry, and returns it. A period below 1 ms stands for the longest.
func (c *Controller) RenewToken(mac []byte, by metadata.Principal, periodMillis int64) (expires int64, refusal int16) {
	token, refusal := c.findToken(mac)
	switch {
	case token == nil:
		return 0, refusal
	case token.HasExpired(c.nowMillis()):
		return 0, code.DelegationTokenExpired
	case !token.MayRenew(by):
		return 0, code.DelegationTokenOwnerMismatch
	}
	return c.storeToken(*token, c.atMost("delegation.token.expiry.time.ms", periodMillis)).Expires, code.None
}

// ExpireToken is RenewToken without a longest period. A negative one removes the token.
func (c *Controller) ExpireToken(mac []byte, by metadata.Principal, periodMillis int64) (expires int64, refusal int16) {
	kafka := c.Release()
	token, refusal := c.findToken(mac)
	switch {
	case token == nil:
		return 0, refusal
	case kafka.EarlyTokenRemoval && token.HasExpired(c.nowMillis()):
		return 0, code.DelegationTokenExpired
	case !token.MayRenew(by):
		return 0, code.DelegationTokenOwnerMismatch
	case periodMillis < 0:
		if c.Store(metadata.SetToken{ID: token.ID}); kafka.EarlyTokenRemoval {
			return periodMillis, code.None
		}
		return c.nowMillis(), code.None
	case token.HasExpired(c.nowMillis()):
		return 0, code.DelegationTokenExpired
	}
	return c.storeToken(*token, periodMillis).Expires, code.None
}

func (c *Controller) findToken(mac []byte) (_ *metadata.Token, refusal int16) {
	if c.Static[TokenSecret] == "" {
		return nil, code.DelegationTokenAuthDisabled
	}
	for _, token := range c.Image().Tokens {
		if hmac.Equal(token.HMAC, mac) {
			return token, code.None
		}
	}
	return nil, code.DelegationTokenNotFound
}

func (c *Controller) storeToken(token metadata.Token, periodMillis int64) *metadata.Token {
	token.Expires = min(token.Ends, c.after(periodMillis))
	c.Store(metadata.SetToken{ID: token.ID, Token: &token})
	c.awaitExpiry(&token)
	return &token
}

func (c *Controller) nowMillis() int64 { return c.Start.Add(c.Queue.Now()).UnixMilli() }

func (c *Controller) after(millis int64) int64 {
	now := c.nowMillis()
	return now + min(millis, math.MaxInt64-max(now, 0))
}

func (c *Controller) atMost(setting string, askedMillis int64) int64 {
	most := c.Levels(nil).BrokerValue(setting).Int()
	if askedMillis > 0 {
		return min(most, askedMillis)
	}
	return most
}

// startTokenCheck sets up the periodic removal of expired tokens, which rests until one is due.
func (c *Controller) startTokenCheck() {
	if c.Static[TokenSecret] != "" {
		every := c.Levels(nil).BrokerValue("delegation.token.expiry.check.interval.ms").Millis()
		c.tokenCheck = c.Queue.NewTicker(c.Scope, every, c.removeExpiredTokens)
		for _, token := range c.Image().Tokens {
			c.awaitExpiry(token)
		}
	}
}

func (c *Controller) awaitExpiry(token *metadata.Token) {
	left := min(token.Expires-c.nowMillis(), math.MaxInt64-1) + 1
	c.tokenCheck.WakeAt(c.Queue.Now() + clock.Millis(max(left, 1)))
}

func (c *Controller) removeExpiredTokens() (again bool) {
	for _, id := range slices.Sorted(maps.Keys(c.Image().Tokens)) {
		if token := c.Image().Tokens[id]; token.HasExpired(c.nowMillis()) {
			c.record(metadata.SetToken{ID: id})
		} else {
			c.awaitExpiry(token)
		}
	}
	c.commit()
	return false
}
