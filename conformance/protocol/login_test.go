package protocol

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/ksim/ksim/conformance/internal/observe"
)

// The users of a secured cluster. Only admin is a super user.
const admin, alice = "admin", "alice"

var passwords = map[string]string{admin: "admin-secret", alice: "alice-secret"}

func plainLogin(version int16, user, password string) *kmsg.SASLAuthenticateRequest {
	return &kmsg.SASLAuthenticateRequest{Version: version, SASLAuthBytes: []byte("\x00" + user + "\x00" + password)}
}

// loginAs returns a greeting that authenticates a connection.
func (s *session) loginAs(user string) func(*observe.Conn) {
	return func(conn *observe.Conn) {
		hello, login := handshake("PLAIN"), plainLogin(1, user, passwords[user])
		conn.Read(hello, conn.Write(hello), observe.Patience)
		reply := conn.Read(login, conn.Write(login), observe.Patience)
		if reply.Failure != "" || reply.Response.(*kmsg.SASLAuthenticateResponse).ErrorCode != 0 {
			panic(observe.Stopped(user + " cannot log in"))
		}
	}
}
