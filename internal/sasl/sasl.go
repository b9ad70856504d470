// Package sasl is the broker's side of the mechanisms PLAIN, SCRAM and OAUTHBEARER. Its errors say
// why a client failed, and never quote what it sent.
package sasl

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// The names of the mechanisms.
const (
	Plain       = "PLAIN"
	Scram256    = "SCRAM-SHA-256"
	Scram512    = "SCRAM-SHA-512"
	OAuthBearer = "OAUTHBEARER"
)

// Mechanisms lists those that ksim has.
var Mechanisms = []string{Plain, Scram256, Scram512, OAuthBearer}

// Identity is who a client has proved to be.
type Identity struct {
	User string
	// Expires is zero if the proof holds for ever.
	Expires time.Time
	// Delegated says that the proof was a delegation token of the user.
	Delegated bool
}

// Exchange takes each of a client's messages, and returns the answer. It ends with an identity or an error.
type Exchange func(message []byte) (answer []byte, proved *Identity, err error)

var errUnknownUser = errors.New("there is no such user")

func errMalformed(mechanism string) error {
	return fmt.Errorf("its message does not follow the rules of %s", mechanism)
}

func errWrongPassword(user string) error { return fmt.Errorf("the password of %.200q is wrong", user) }

// ErrorMessage is what a client is told of a failed exchange: never whether the user exists. For a
// refused token it repeats the status, as Kafka does, since clients show only this last answer.
func ErrorMessage(mechanism string, failure error) string {
	if errors.Is(failure, errTokenRefused) {
		return invalidToken
	}
	return "the broker does not accept these credentials for " + mechanism
}

// prove ends an exchange. Kafka lets nobody act for another user.
func prove(answer []byte, who Identity, actingFor string) ([]byte, *Identity, error) {
	if actingFor != "" && actingFor != who.User {
		return nil, nil, fmt.Errorf("%.200q asks to act for another user", who.User)
	}
	return answer, &who, nil
}

// NewPlain starts an exchange by RFC 4616.
func NewPlain(check func(user, password string) (known, right bool)) Exchange {
	return func(message []byte) ([]byte, *Identity, error) {
		parts := strings.SplitN(string(message), "\x00", 4)
		if len(parts) != 3 {
			return nil, nil, errMalformed(Plain)
		}
		actingFor, user, given := parts[0], parts[1], parts[2]
		known, right := check(user, given)
		if !known {
			return nil, nil, errUnknownUser
		}
		if !right {
			return nil, nil, errWrongPassword(user)
		}
		return prove(nil, Identity{User: user}, actingFor)
	}
}
