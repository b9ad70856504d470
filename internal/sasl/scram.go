package sasl

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"

	"github.com/xdg-go/scram"
)

// The bounds that Kafka sets on a credential's iterations.
const (
	MinIterations = 4096
	MaxIterations = 16384
)

// Hash is a variant of SCRAM, numbered as in the credential APIs.
type Hash int8

// The variants.
const (
	SHA256 Hash = 1
	SHA512 Hash = 2
)

// Hashes finds a variant by the name of its mechanism.
var Hashes = map[string]Hash{Scram256: SHA256, Scram512: SHA512}

func (h Hash) generator() scram.HashGeneratorFcn {
	if h == SHA256 {
		return scram.SHA256
	}
	return scram.SHA512
}

// Credential lets a broker check a password that it does not know.
type Credential = scram.StoredCredentials

// Credential derives what a broker stores from a salted password, by RFC 5802.
func (h Hash) Credential(salt, saltedPassword []byte, iterations int) *Credential {
	sign := func(text string) []byte {
		mac := hmac.New(h.generator(), saltedPassword)
		mac.Write([]byte(text))
		return mac.Sum(nil)
	}
	stored := h.generator()()
	stored.Write(sign("Client Key"))
	return &Credential{KeyFactors: scram.KeyFactors{Salt: string(salt), Iters: iterations}, StoredKey: stored.Sum(nil), ServerKey: sign("Server Key")}
}

// CredentialFor salts a password. Like Kafka, it takes the bytes as they are, without SASLprep.
func (h Hash) CredentialFor(password string) (*Credential, error) {
	salt := []byte(rand.Text())
	salted, err := pbkdf2.Key(h.generator(), password, salt, MinIterations, h.generator()().Size())
	return h.Credential(salt, salted, MinIterations), err
}

// NewScram starts an exchange. find returns nil for a user who has no credential.
func NewScram(h Hash, find func(user string) *Credential) Exchange {
	server, _ := h.generator().NewServer(func(user string) (Credential, error) { // it has no way to fail
		if credential := find(user); credential != nil {
			return *credential, nil
		}
		return Credential{}, errUnknownUser
	})
	conversation := server.NewConversation()
	return func(message []byte) ([]byte, *Identity, error) {
		answer, err := conversation.Step(string(message))
		switch {
		case answer == scram.ErrUnknownUser:
			return nil, nil, errUnknownUser
		case answer == scram.ErrInvalidProof:
			return nil, nil, errWrongPassword(conversation.Username())
		case err != nil:
			return nil, nil, errMalformed("SCRAM")
		case conversation.Valid():
			return prove([]byte(answer), Identity{User: conversation.Username()}, conversation.AuthzID())
		}
		return []byte(answer), nil, nil
	}
}
