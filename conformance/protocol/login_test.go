package protocol

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/scram"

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

// scramUser adds a user of the case's own, who may use its topics. It leaves the Sync to the caller.
func (s *session) scramUser(suffix string) string {
	user, may := s.Name(suffix), allow(kmsg.ACLOperationAll, kmsg.ACLResourceTypeTopic, s.Name("t"))
	may.Principal = "User:" + user
	quietly(s, 1, setPassword(user, sha256Scram, 4096))
	quietly(s, 1, createACLs(may))
	return user
}

// dialUser opens a connection to broker 1 for the admin or a scramUser.
func (s *session) dialUser(user, client string) *observe.Conn {
	if user == admin {
		return s.dialAs(client)
	}
	conn, last := s.dialWith(1, scram.Auth{User: user, Pass: scramPassword}.AsSha256Mechanism())
	if last.Failure != "" || last.Response.(*kmsg.SASLAuthenticateResponse).ErrorCode != 0 {
		panic(observe.Stopped(user + " cannot log in"))
	}
	conn.ClientID = client
	return conn
}

// dialWith opens a connection and tries to log in. It returns the last reply of the exchange.
func (s *session) dialWith(broker int32, mechanism sasl.Mechanism) (conn *observe.Conn, last observe.Reply) {
	conn = s.DialUngreeted(broker)
	hello := handshake(mechanism.Name())
	conn.Read(hello, conn.Write(hello), observe.Patience)
	exchange, message, err := mechanism.Authenticate(context.Background(), "")
	for done := false; !done && err == nil; {
		request := &kmsg.SASLAuthenticateRequest{Version: 2, SASLAuthBytes: message}
		last = conn.Read(request, conn.Write(request), observe.Patience)
		answer := last.Response.(*kmsg.SASLAuthenticateResponse)
		if last.Failure != "" || answer.ErrorCode != 0 {
			return conn, last
		}
		done, message, err = exchange.Challenge(answer.SASLAuthBytes)
	}
	if err != nil {
		panic(observe.Stopped(err.Error()))
	}
	return conn, last
}
