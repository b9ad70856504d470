package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ksim/ksim/internal/standalone"
)

// securityFlags are the part of clusterFlags that is about TLS, SASL and ACLs.
type securityFlags struct {
	tls, mutualTLS, sasl     bool
	cert, key, clientCA, dir string
	clients, users, acls     []string
}

func (f *securityFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&f.tls, "tls", false,
		"speak TLS on listeners that are not named PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL")
	flags.BoolVar(&f.mutualTLS, "mtls", false, "speak TLS, and require a client certificate")
	flags.StringVar(&f.cert, "tls-cert", "",
		"the brokers' certificate chain, as a PEM `FILE`, in place of a generated one; a broker reads it again when it restarts")
	flags.StringVar(&f.key, "tls-key", "", "the PEM `FILE` with the key of --tls-cert")
	flags.StringVar(&f.clientCA, "tls-client-ca", "",
		"also accept client certificates from the authorities in this PEM `FILE`")
	flags.StringVar(&f.dir, "tls-dir", "",
		"write the certificates for clients to `DIR` and leave them there, instead of a temporary directory")
	flags.StringArrayVar(&f.clients, "tls-client", nil, "also write a client certificate for CN=`NAME`")
	flags.BoolVar(&f.sasl, "sasl", false,
		"require SASL on listeners that are not named PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL")
	flags.StringArrayVar(&f.users, "user", nil, "require SASL, and accept `NAME:PASSWORD` with PLAIN and SCRAM")
	flags.StringArrayVar(&f.acls, "acl", nil,
		"turn the authorizer on, with a `RULE` such as \"allow alice read,write topic=orders\"")
}

func (f *securityFlags) apply(options *standalone.Options) (err error) {
	options.TLSDir, options.TLSClients = f.dir, f.clients
	security := &options.Server.Security
	security.TLS, security.Mutual, security.SASL = f.tls, f.mutualTLS, f.sasl
	if f.cert != "" {
		if err := security.UseCertificateFiles(f.cert, f.key); err != nil {
			return err
		}
	} else if f.key != "" {
		return errors.New("--tls-key needs --tls-cert")
	}
	if f.clientCA != "" {
		if security.ClientAuthorities, err = standalone.LoadAuthorities(f.clientCA); err != nil {
			return fmt.Errorf("--tls-client-ca: %w", err)
		}
	}
	for _, user := range f.users {
		name, password, ok := strings.Cut(user, ":")
		if !ok {
			return errors.New("--user takes NAME:PASSWORD")
		}
		if err := security.AddUser(name, password); err != nil {
			return fmt.Errorf("--user: %w", err)
		}
	}
	return security.AddACLs(f.acls)
}
