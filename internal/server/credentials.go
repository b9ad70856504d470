package server

import (
	"encoding/base64"
	"time"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/sasl"
)

// findCredential looks a SCRAM user or a delegation token up in the broker's metadata. A closed connection finds none.
func (c *conn) findCredential(hash sasl.Hash, name string, isToken bool) (_ *sasl.Credential, who sasl.Identity) {
	var credential *sasl.Credential
	var token *metadata.Token
	_ = c.do(func(cluster *core.Cluster) error {
		if !isToken {
			credential, who = c.core.Credential(metadata.Login{User: name, Hash: hash}), sasl.Identity{User: name}
		} else if token = c.core.Token(name); token != nil {
			left := time.UnixMilli(token.Expires).Sub(cluster.Date()) // tokens age in cluster time
			who = sasl.Identity{User: token.Owner.Name, Expires: time.Now().Add(min(left, core.MaxAge)), Delegated: true}
		}
		return nil
	})
	if token != nil {
		if salted, err := hash.CredentialFor(base64.StdEncoding.EncodeToString(token.HMAC)); err == nil {
			credential = salted
		}
	}
	return credential, who
}
