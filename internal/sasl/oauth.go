package sasl

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Validator says whom a bearer token stands for.
type Validator func(token string, extensions map[string]string) (Identity, error)

var (
	oauthGreeting = regexp.MustCompile(`^n,(?:a=([^,]+))?,\x01((?:[A-Za-z]+=[ -~\t\r\n]+\x01)*)\x01$`)
	bearer        = regexp.MustCompile(`^(?i:bearer) +([-\w.~+/]+=*)$`)
)

// invalidToken is RFC 7628's status for a token that is refused.
const invalidToken = `{"status":"invalid_token"}`

var errTokenRefused = errors.New("its token is refused")

// NewOAuth starts an exchange by RFC 7628. A bad token is first answered with a status, and the
// exchange fails once the client has acknowledged that.
func NewOAuth(validate Validator, expected Expected) Exchange {
	var refusal error
	return func(message []byte) ([]byte, *Identity, error) {
		if refusal != nil && string(message) == "\x01" {
			return nil, nil, refusal
		}
		actingFor, token, extensions := parseOAuthGreeting(string(message))
		if token == "" {
			return nil, nil, errMalformed(OAuthBearer)
		}
		who, err := validate(token, extensions)
		if err == nil && strings.TrimSpace(who.User) == "" {
			err = errors.New("it names no user")
		}
		if err == nil {
			err = expected.check(token)
		}
		if err != nil {
			refusal = fmt.Errorf("%w: %s", errTokenRefused, strings.ReplaceAll(err.Error(), token, "[hidden]"))
			return []byte(invalidToken), nil, nil
		}
		return prove(nil, who, actingFor)
	}
}

// Expected is what a token must claim, whoever validates it. An empty field asks for nothing.
type Expected struct {
	// Audiences are those of which it must name one.
	Audiences []string
	Issuer    string
}

func (e Expected) check(token string) error {
	if len(e.Audiences) == 0 && e.Issuer == "" {
		return nil
	}
	var claims map[string]any
	if parts := strings.Split(token, "."); len(parts) < 2 || !decodePart(parts[1], &claims) {
		return errors.New("it is not a JWT, so it lacks the expected audience or issuer")
	}
	audiences, several := claims["aud"].([]any)
	if !several {
		audiences = []any{claims["aud"]}
	}
	if len(e.Audiences) > 0 && !slices.ContainsFunc(e.Audiences, func(name string) bool {
		return slices.Contains(audiences, any(name))
	}) {
		return fmt.Errorf("its aud claim names none of %s", strings.Join(e.Audiences, ", "))
	}
	if e.Issuer != "" && claims["iss"] != e.Issuer {
		return fmt.Errorf("its iss claim is not %s", e.Issuer)
	}
	return nil
}

// parseOAuthGreeting returns no token if the message is malformed.
func parseOAuthGreeting(message string) (actingFor, token string, extensions map[string]string) {
	parts := oauthGreeting.FindStringSubmatch(message)
	if parts == nil {
		return "", "", nil
	}
	extensions = map[string]string{}
	for pair := range strings.SplitSeq(strings.TrimSuffix(parts[2], "\x01"), "\x01") {
		key, value, _ := strings.Cut(pair, "=")
		extensions[key] = value
	}
	if auth := bearer.FindStringSubmatch(extensions["auth"]); auth != nil {
		token = auth[1]
	}
	delete(extensions, "auth")
	return parts[1], token, extensions
}

// ValidateUnsecured accepts what Kafka accepts by default: an unsigned JWT with a subject, which
// was not issued in the future and has yet to expire.
func ValidateUnsecured(token string, now time.Time) (Identity, error) {
	var header struct{ Alg string }
	var claims struct {
		Sub      string
		Iat, Exp *float64
	}
	parts := strings.Split(strings.TrimSuffix(token, "."), ".")
	switch {
	case len(parts) != 2 || !decodePart(parts[0], &header) || header.Alg != "none" || !decodePart(parts[1], &claims):
		return Identity{}, errors.New(`it is not an unsigned JWT, with "alg":"none"`)
	case claims.Exp == nil:
		return Identity{}, errors.New("it has no exp claim")
	case !fromSeconds(*claims.Exp).After(now):
		return Identity{}, errors.New("it has expired")
	case claims.Iat != nil && fromSeconds(*claims.Iat).After(now):
		return Identity{}, errors.New("its iat claim lies in the future")
	}
	return Identity{User: claims.Sub, Expires: fromSeconds(*claims.Exp)}, nil
}

func decodePart(part string, into any) bool {
	text, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(part, "="))
	return err == nil && json.Unmarshal(text, into) == nil
}

func fromSeconds(seconds float64) time.Time {
	const farFuture = 1 << 40
	return time.UnixMilli(int64(min(max(seconds, 0), farFuture) * 1000))
}
