package frontend

import (
	"cmp"
	"time"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/sasl"
)

// Authenticate says which user the client has proved to be.
func (conn *Conn) Authenticate(user string) { conn.principal = "User:" + user }

// Principal returns who the client has proved to be, such as User:alice.
func (conn *Conn) Principal() string { return cmp.Or(conn.principal, acl.Anonymous) }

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
