package sasl

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"regexp"
	"slices"
	"strings"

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
	return &Credential{
		KeyFactors: scram.KeyFactors{Salt: string(salt), Iters: iterations},
		StoredKey:  h.digest(h.sign(saltedPassword, "Client Key")), ServerKey: h.sign(saltedPassword, "Server Key"),
	}
}

func (h Hash) sign(key []byte, text string) []byte {
	mac := hmac.New(h.generator(), key)
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

func (h Hash) digest(data []byte) []byte {
	sum := h.generator()()
	sum.Write(data)
	return sum.Sum(nil)
}

// CredentialFor salts a password. Like Kafka, it takes the bytes as they are, without SASLprep.
func (h Hash) CredentialFor(password string) (*Credential, error) {
	salt := []byte(rand.Text())
	salted, err := pbkdf2.Key(h.generator(), password, salt, MinIterations, h.generator()().Size())
	return h.Credential(salt, salted, MinIterations), err
}

// Matches reports whether a credential was made from a password.
func (h Hash) Matches(c *Credential, password string) bool {
	salted, err := pbkdf2.Key(h.generator(), password, []byte(c.Salt), c.Iters, h.generator()().Size())
	return err == nil && hmac.Equal(h.Credential(nil, salted, c.Iters).StoredKey, c.StoredKey)
}

// NonceRule says how the nonce of a client's final message must match the server's.
type NonceRule int8

// The rules of Kafka's releases. Under each, the proof covers the server's nonce.
const (
	ExactNonce NonceRule = iota
	PrefixedNonce
	AnyNonce
)

func (r NonceRule) check(given, sent string) error {
	prefixed := strings.HasSuffix(given, sent)
	switch {
	case given == sent, r == AnyNonce, r == PrefixedNonce && prefixed:
		return nil
	case prefixed:
		return errors.New("its final nonce has a prefix, which Kafka refuses since 4.0; librdkafka sends one up to 2.6.0, so upgrade that, or stand in for Kafka 3.9")
	}
	return errors.New("its final nonce is not the broker's")
}

// Finder returns the credential of a user or a delegation token, or nil, and who its holder is.
type Finder func(name string, isToken bool) (*Credential, Identity)

// NewScram starts an exchange.
func NewScram(h Hash, rule NonceRule, find Finder) Exchange {
	s := &scramExchange{hash: h, rule: rule}
	server, _ := h.generator().NewServer(func(user string) (Credential, error) { // it has no way to fail
		if s.credential, s.holder = find(user, asksForToken(s.greeting)); s.credential != nil {
			return *s.credential, nil
		}
		return Credential{}, errUnknownUser
	})
	s.opening = server.NewConversation()
	return func(message []byte) ([]byte, *Identity, error) {
		if s.challenge == "" {
			return s.first(string(message))
		}
		return s.final(string(message))
	}
}

// scramExchange leaves only the first round to the library, which knows no rule but ExactNonce.
type scramExchange struct {
	hash                Hash
	rule                NonceRule
	opening             *scram.ServerConversation
	credential          *Credential
	holder              Identity
	greeting, challenge string
}

// asksForToken looks among the extensions, which follow the header, the name and the nonce.
func asksForToken(greeting string) bool {
	fields := strings.Split(greeting, ",")
	return slices.ContainsFunc(fields[min(4, len(fields)):], func(extension string) bool {
		value, found := strings.CutPrefix(extension, "tokenauth=")
		return found && strings.EqualFold(value, "true")
	})
}

func (s *scramExchange) first(message string) ([]byte, *Identity, error) {
	s.greeting = message
	answer, err := s.opening.Step(message)
	switch {
	case answer == scram.ErrUnknownUser:
		return nil, nil, errUnknownUser
	case err != nil:
		return nil, nil, errMalformed("SCRAM")
	}
	s.challenge = answer
	return []byte(answer), nil, nil
}

// scramFinal has the signed part, and in it the channel binding and the nonce; and then the proof.
var scramFinal = regexp.MustCompile(`^(c=([^,]*),r=([^,]*)(?:,[^,]*)*),p=([^,]*)$`)

func (s *scramExchange) final(message string) ([]byte, *Identity, error) {
	parts := scramFinal.FindStringSubmatch(message)
	if parts == nil {
		return nil, nil, errMalformed("SCRAM")
	}
	bareGreeting := strings.SplitN(s.greeting, ",", 3)[2]
	binding := base64.StdEncoding.EncodeToString([]byte(strings.TrimSuffix(s.greeting, bareGreeting)))
	proof, err := base64.StdEncoding.DecodeString(parts[4])
	if err != nil || parts[2] != binding || len(proof) != len(s.credential.StoredKey) {
		return nil, nil, errMalformed("SCRAM")
	}
	nonce, _, _ := strings.Cut(strings.TrimPrefix(s.challenge, "r="), ",")
	if err := s.rule.check(parts[3], nonce); err != nil {
		return nil, nil, err
	}
	signed, user := bareGreeting+","+s.challenge+","+parts[1], s.opening.Username()
	subtle.XORBytes(proof, proof, s.hash.sign(s.credential.StoredKey, signed)) // which leaves the client's key
	if !hmac.Equal(s.hash.digest(proof), s.credential.StoredKey) {
		return nil, nil, errWrongPassword(user)
	}
	answer := "v=" + base64.StdEncoding.EncodeToString(s.hash.sign(s.credential.ServerKey, signed))
	if _, _, err := prove(nil, Identity{User: user}, s.opening.AuthzID()); err != nil {
		return nil, nil, err
	}
	return []byte(answer), &s.holder, nil
}
