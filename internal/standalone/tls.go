package standalone

import (
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/certs"
)

// defaultClient is the subject of the client certificate that is always written.
const defaultClient = "client"

// LoadAuthorities reads certificates from a PEM file.
func LoadAuthorities(path string) (*x509.CertPool, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no certificate in PEM form", path)
	}
	return pool, nil
}

// clientFiles names the files of one client certificate.
type clientFiles struct {
	Cert string `json:"cert"`
	Key  string `json:"key"`
	// Keystore holds both, as Java wants it.
	Keystore string `json:"keystore"`
}

// tlsFiles names what clients need for TLS.
type tlsFiles struct {
	CA string `json:"ca"`
	clientFiles
	Clients map[string]clientFiles `json:"clients,omitempty"`

	temporaryDir string
}

// writeTLSFiles does nothing if no listener has TLS. Without a directory, it makes a temporary one.
func (c *Cluster) writeTLSFiles(dir string, clients []string) (err error) {
	switch {
	case c.PKI() == nil && (dir != "" || len(clients) > 0):
		return errors.New("--tls-dir and --tls-client need a listener with TLS; add --tls")
	case c.PKI() == nil:
		return nil
	}
	c.tls = &tlsFiles{Clients: map[string]clientFiles{}}
	if dir == "" {
		dir, err = os.MkdirTemp("", "ksim-tls-")
		c.tls.temporaryDir = dir
	} else if dir, err = filepath.Abs(dir); err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err == nil {
		c.tls.CA = filepath.Join(dir, "ca.pem")
		err = os.WriteFile(c.tls.CA, certs.PEM(c.PKI().Root), 0o644)
	}
	if err == nil {
		c.tls.clientFiles, err = c.writeClient(dir, defaultClient)
	}
	for _, name := range clients {
		if err == nil {
			c.tls.Clients[name], err = c.writeClient(dir, name)
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write the certificates: %w", err)
	}
	return nil
}

func (c *Cluster) writeClient(dir, name string) (clientFiles, error) {
	if name == "" || strings.ContainsAny(name, `/\`) {
		return clientFiles{}, fmt.Errorf("the client name %.200q cannot be the name of a file", name)
	}
	certificate, err := c.PKI().Authority.Client(name)
	if err != nil {
		return clientFiles{}, err
	}
	key, err := certs.KeyPEM(certificate)
	if err != nil {
		return clientFiles{}, err
	}
	base, chain := filepath.Join(dir, name), certs.PEM(certificate.Leaf)
	files := clientFiles{Cert: base + ".crt", Key: base + ".key", Keystore: base + ".keystore.pem"}
	return files, errors.Join(os.WriteFile(files.Cert, chain, 0o644), os.WriteFile(files.Key, key, 0o600),
		os.WriteFile(files.Keystore, slices.Concat(key, chain), 0o600))
}

// environment and remove do nothing on nil.
func (f *tlsFiles) environment() []string {
	if f == nil {
		return nil
	}
	return []string{"KSIM_TLS_CA=" + f.CA, "KSIM_TLS_CERT=" + f.Cert, "KSIM_TLS_KEY=" + f.Key,
		"KSIM_TLS_KEYSTORE=" + f.Keystore}
}

func (f *tlsFiles) remove() {
	if f != nil && f.temporaryDir != "" {
		_ = os.RemoveAll(f.temporaryDir) // the keys are worthless once the cluster has ended
	}
}
