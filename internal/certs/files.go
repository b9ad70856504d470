package certs

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
)

// Files is a user's certificate in PEM files, which may be replaced while the cluster runs.
type Files struct {
	chain, key string
	// First is what they held when they were opened.
	First tls.Certificate
	// once says that one of them is a pipe or the like, which cannot be read again.
	once bool
}

// OpenFiles reads a chain and its key. Without keyFile, one file has both.
func OpenFiles(chainFile, keyFile string) (f *Files, err error) {
	f = &Files{}
	if f.chain, err = filepath.Abs(chainFile); err == nil {
		f.key, err = filepath.Abs(cmp.Or(keyFile, chainFile))
	}
	if err == nil {
		f.First, err = f.Reload()
	}
	for _, path := range []string{f.chain, f.key} {
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			f.once = true
		}
	}
	return f, err
}

// Reload returns what the files hold now.
func (f *Files) Reload() (tls.Certificate, error) {
	if f.once {
		return f.First, nil
	}
	certificate, err := tls.LoadX509KeyPair(f.chain, f.key)
	if err != nil {
		err = fmt.Errorf("cannot load the certificate in %s with the key in %s: %w", f.chain, f.key, err)
	}
	return certificate, err
}
