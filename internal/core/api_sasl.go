package core

import (
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/internal/code"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/sasl"
)

func init() {
	serve(kmsg.SASLHandshake, 0, 1, (*process).answerSASL)
	serve(kmsg.SASLAuthenticate, 0, 2, (*process).answerSASL)
}

func (p *process) answerSASL(r *Request, _ kmsg.Request) {
	if r.SASLAnswer != nil {
		r.answer(r.SASLAnswer)
		return
	}
	r.refuseWhole(code.Errorf(code.IllegalSASLState, "the listener has no SASL, or the client has authenticated already"))
}

// Authenticate says which user the client has proved to be.
func (conn *Conn) Authenticate(user string) { conn.principal = "User:" + user }

// LimitSession makes the SASL session end once the client has lived through lifetime.
func (conn *Conn) LimitSession(lifetime time.Duration) {
	conn.sessionEnd = conn.timers().Now() + lifetime
}

// SessionExpired reports whether the latest limit has passed.
func (conn *Conn) SessionExpired() bool { return conn.timers().Now() > conn.sessionEnd }

// Credential returns a SCRAM credential as this connection's broker knows it, or nil.
func (conn *Conn) Credential(login metadata.Login) *sasl.Credential {
	return conn.proc.image.Credentials[login]
}
