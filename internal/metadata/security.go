package metadata

import (
	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/sasl"
)

// Login names a SCRAM credential.
type Login struct {
	User string
	Hash sasl.Hash
}

// SetCredential stores a SCRAM credential, or with nil removes it.
type SetCredential struct {
	Login
	Credential *sasl.Credential
}

// Apply implements Change.
func (c SetCredential) Apply(m *Image) {
	put(&m.Credentials, c.Login, c.Credential, c.Credential != nil)
}

// SetACLs replaces all ACLs.
type SetACLs struct{ Entries []acl.Entry }

// Apply implements Change.
func (c SetACLs) Apply(m *Image) { m.ACLs = c.Entries }
