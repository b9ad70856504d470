package protocol

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"crypto/sha512"
	"hash"

	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/xdg-go/scram"

	"github.com/ksim/ksim/conformance/internal/observe"
)

type scramMechanism struct {
	name   string
	number int8
	hash   func() hash.Hash
}

var (
	sha256Scram = scramMechanism{"SCRAM-SHA-256", 1, sha256.New}
	sha512Scram = scramMechanism{"SCRAM-SHA-512", 2, sha512.New}
)

const scramPassword = "scram-secret"

func setPassword(user string, mechanism scramMechanism, iterations int32) *kmsg.AlterUserSCRAMCredentialsRequest {
	salt := []byte("salt")
	salted, _ := pbkdf2.Key(mechanism.hash, scramPassword, salt, int(iterations), mechanism.hash().Size())
	return &kmsg.AlterUserSCRAMCredentialsRequest{Upsertions: []kmsg.AlterUserSCRAMCredentialsRequestUpsertion{
		{Name: user, Mechanism: mechanism.number, Iterations: iterations, Salt: salt, SaltedPassword: salted},
	}}
}

func deletePassword(user string, mechanism scramMechanism) *kmsg.AlterUserSCRAMCredentialsRequest {
	return &kmsg.AlterUserSCRAMCredentialsRequest{Deletions: []kmsg.AlterUserSCRAMCredentialsRequestDeletion{{Name: user, Mechanism: mechanism.number}}}
}

func credentialsOf(users ...string) *kmsg.DescribeUserSCRAMCredentialsRequest {
	request := &kmsg.DescribeUserSCRAMCredentialsRequest{}
	for _, user := range users {
		request.Users = append(request.Users, kmsg.DescribeUserSCRAMCredentialsRequestUser{Name: user})
	}
	return request
}

func handshake(mechanism string) *kmsg.SASLHandshakeRequest {
	return &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: mechanism}
}

// scramLogin authenticates a new connection, and checks the server's nonce and signature.
func (s *session) scramLogin(mechanism scramMechanism, user, password string) {
	s.Reconnect(nil)
	do(s, 1, handshake(mechanism.name))
	client, _ := scram.HashGeneratorFcn(mechanism.hash).NewClient(user, password, "")
	conversation, challenge := client.NewConversation(), ""
	for {
		message, err := conversation.Step(challenge)
		if err != nil {
			panic(observe.Stopped(err.Error()))
		}
		if conversation.Done() {
			return
		}
		answer := do(s, 1, &kmsg.SASLAuthenticateRequest{Version: 2, SASLAuthBytes: []byte(message)})
		if challenge = string(answer.SASLAuthBytes); answer.ErrorCode != 0 {
			return
		}
	}
}

// addLogin adds a case whose connections have not authenticated.
func addLogin(name string, talk func(*session)) {
	secured.add("sasl/"+name, func(s *session) {
		s.Reconnect(nil)
		talk(s)
	})
}

func init() {
	addLogin("plain-at-every-version", func(s *session) {
		for _, v := range s.versions(kmsg.SASLAuthenticate) {
			s.Reconnect(nil)
			do(s, 1, handshake("PLAIN"))
			do(s, 1, plainLogin(v, alice, passwords[alice]))
			do(s, 1, metadataOf())
		}
	})
	addLogin("handshake-v0", func(s *session) { do(s, 1, at(0, handshake("PLAIN"))) })
	addLogin("wrong-password", func(s *session) {
		do(s, 1, handshake("PLAIN"))
		do(s, 1, plainLogin(2, alice, "wrong"))
		do(s, 1, metadataOf())
	})
	addLogin("malformed-token", func(s *session) {
		do(s, 1, handshake("PLAIN"))
		do(s, 1, &kmsg.SASLAuthenticateRequest{Version: 2, SASLAuthBytes: []byte(alice)})
	})
	addLogin("unknown-mechanism", func(s *session) {
		do(s, 1, handshake("ODD"))
		do(s, 1, handshake("PLAIN"))
	})
	addLogin("request-before-login", func(s *session) {
		do(s, 1, metadataOf())
		do(s, 2, plainLogin(2, alice, passwords[alice]))
	})
	addLogin("request-during-login", func(s *session) {
		do(s, 1, handshake("PLAIN"))
		do(s, 1, s.missingTopic().listOffset(latest))
	})
	addLogin("login-again", func(s *session) {
		for _, user := range []string{alice, alice} {
			do(s, 1, handshake("PLAIN"))
			do(s, 1, plainLogin(2, user, passwords[user]))
		}
	})
	add("sasl/on-a-plain-listener", func(s *session) {
		do(s, 1, handshake("PLAIN"))
		do(s, 1, plainLogin(2, alice, passwords[alice]))
	})
	for _, mechanism := range []scramMechanism{sha256Scram, sha512Scram} {
		secured.add("sasl/"+mechanism.name, func(s *session) {
			do(s, 1, setPassword(s.Name("u"), mechanism, 4096))
			s.Sync()
			s.scramLogin(mechanism, s.Name("u"), scramPassword)
			do(s, 1, metadataOf())
			s.scramLogin(mechanism, s.Name("u"), "wrong")
			s.scramLogin(mechanism, s.Name("unknown"), scramPassword)
		})
	}
}

func init() {
	add("credentials/set-describe-delete", func(s *session) {
		user := s.Name("u")
		do(s, 1, setPassword(user, sha256Scram, 4096))
		do(s, 1, setPassword(user, sha512Scram, 8192))
		s.Sync()
		do(s, 2, credentialsOf(user))
		do(s, 1, deletePassword(user, sha256Scram))
		do(s, 1, deletePassword(user, sha256Scram))
		s.Sync()
		do(s, 2, credentialsOf())
	})
	add("credentials/alter-refused", func(s *session) {
		user := s.Name("u")
		do(s, 1, setPassword(user, sha256Scram, 4095))
		do(s, 1, setPassword(user, sha256Scram, 16385))
		do(s, 1, setPassword("", sha256Scram, 4096))
		do(s, 1, setPassword(user, scramMechanism{number: 9, hash: sha256.New}, 4096))
		do(s, 1, with(setPassword(user, sha256Scram, 4096), func(r *kmsg.AlterUserSCRAMCredentialsRequest) {
			r.Deletions = deletePassword(user, sha512Scram).Deletions
		}))
	})
	add("credentials/describe-refused", func(s *session) {
		do(s, 1, credentialsOf(s.Name("unknown")))
		do(s, 1, credentialsOf(s.Name("u"), s.Name("u")))
	})
}
