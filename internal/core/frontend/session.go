package frontend

import (
	"cmp"
	"strings"
	"time"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/sasl"
)

var anonymous = strings.TrimPrefix(acl.Anonymous, metadata.UserType+":")

// Authenticate says which user the client has proved to be.
func (conn *Conn) Authenticate(user string) { conn.user, conn.delegated = user, false }

// Delegate says whose delegation token the client has proved to hold.
func (conn *Conn) Delegate(owner string) { conn.user, conn.delegated = owner, true }

// Succeed takes over the login of the client's connection to an earlier cluster.
func (conn *Conn) Succeed(old *Conn) {
	conn.SoftwareName, conn.SoftwareVersion = old.SoftwareName, old.SoftwareVersion
	conn.user, conn.delegated = old.user, old.delegated
	conn.LimitSession(old.sessionEnd - old.Timers().Now())
}

// User returns who the client acts as.
func (conn *Conn) User() metadata.Principal {
	return metadata.Principal{Type: metadata.UserType, Name: cmp.Or(conn.user, anonymous)}
}

// HasOwnLogin reports whether the client has authenticated, and not with a delegation token.
func (conn *Conn) HasOwnLogin() bool { return conn.user != "" && !conn.delegated }

// LimitSession makes the SASL session end once the client has lived through lifetime.
func (conn *Conn) LimitSession(lifetime time.Duration) {
	conn.sessionEnd = conn.Timers().Now() + lifetime
}

// SessionExpired reports whether the latest limit has passed.
func (conn *Conn) SessionExpired() bool { return conn.Timers().Now() > conn.sessionEnd }

// Credential returns a SCRAM credential as this connection's broker knows it, or nil.
func (conn *Conn) Credential(login metadata.Login) *sasl.Credential {
	return conn.Proc.Image.Credentials[login]
}

// Token returns a delegation token as this connection's broker knows it, or nil.
func (conn *Conn) Token(id string) *metadata.Token { return conn.Proc.Image.Tokens[id] }
