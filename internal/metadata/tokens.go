package metadata

import "slices"

// Principal is a user, or whatever else a client says it is.
type Principal struct{ Type, Name string }

// UserType is the type of the principals that log in.
const UserType = "User"

func (p Principal) String() string { return p.Type + ":" + p.Name }

// Token is a delegation token. It is replaced, never modified.
type Token struct {
	ID               string
	HMAC             []byte
	Owner, Requester Principal
	Renewers         []Principal
	// The times are dates in milliseconds. Renewals move Expires, up to Ends.
	Issued, Expires, Ends int64
}

// HasExpired reports whether the token is of no use at a date. It exists until the controller's next check.
func (t *Token) HasExpired(nowMillis int64) bool { return t.Expires < nowMillis }

// MayRenew reports whether a principal may move the token's expiry.
func (t *Token) MayRenew(p Principal) bool { return p == t.Owner || slices.Contains(t.Renewers, p) }

// Concerns reports whether the token names a principal in any role.
func (t *Token) Concerns(p Principal) bool { return p == t.Requester || t.MayRenew(p) }

// SetToken stores a token, or with nil removes it.
type SetToken struct {
	ID    string
	Token *Token
}

// Apply implements Change.
func (c SetToken) Apply(m *Image) { put(&m.Tokens, c.ID, c.Token, c.Token != nil) }
