package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ksim/ksim/internal/acl"
	"github.com/ksim/ksim/internal/certs"
	"github.com/ksim/ksim/internal/config"
	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/metadata"
	"github.com/ksim/ksim/internal/sasl"
)

const (
	mechanismsSetting  = "sasl.enabled.mechanisms"
	standardAuthorizer = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"
)

// Protocol is what a listener asks of its clients.
type Protocol struct{ TLS, SASL bool }

var protocols = map[string]Protocol{"PLAINTEXT": {}, "SSL": {TLS: true}, "SASL_PLAINTEXT": {SASL: true},
	"SASL_SSL": {TLS: true, SASL: true}}

// Security says how clients prove who they are, and what they may do. The zero value asks for nothing.
type Security struct {
	// Protocol is for the listeners whose name selects none. If no listener then has TLS or SASL, the
	// fields below that need it turn it on.
	Protocol
	// Certificate is the brokers'. By default one is generated.
	Certificate *tls.Certificate
	// CertificateFiles, if set, are where it came from.
	CertificateFiles *certs.Files
	// ClientAuthorities are trusted beside the generated authority.
	ClientAuthorities *x509.CertPool
	// Mutual requires a client certificate on every listener with TLS, whatever ssl.client.auth says.
	Mutual bool

	// Passwords are by user, and hold for PLAIN and SCRAM.
	Passwords map[string]string
	// ValidateToken replaces the rules for unsecured tokens. It is called outside the lock.
	ValidateToken func(ctx context.Context, token string, extensions map[string]string) (sasl.Identity, error)

	// ACLs turn the authorizer on.
	ACLs []acl.Entry
}

// UseCertificateFiles makes the certificate in some files the brokers'.
func (s *Security) UseCertificateFiles(chainFile, keyFile string) error {
	files, err := certs.OpenFiles(chainFile, keyFile)
	if err == nil {
		s.Certificate, s.CertificateFiles = &files.First, files
	}
	return err
}

// AddUser adds to Passwords.
func (s *Security) AddUser(name, password string) error {
	if name == "" || password == "" || strings.Contains(name+password, "\x00") {
		return errors.New("a user needs a name and a password, and neither may hold a NUL")
	}
	if _, twice := s.Passwords[name]; twice {
		return fmt.Errorf("the user %.200q is given twice", name)
	}
	if s.Passwords == nil {
		s.Passwords = map[string]string{}
	}
	s.Passwords[name] = password
	return nil
}

// AddACLs adds rules in the form of acl.Parse.
func (s *Security) AddACLs(rules []string) error {
	for _, rule := range rules {
		entries, err := acl.Parse(rule)
		if err != nil {
			return err
		}
		s.ACLs = append(s.ACLs, entries...)
	}
	return nil
}

// secure works out each listener's protocol, and prepares only what those need.
func (s *Server) secure() (err error) {
	s.options.Security.TLS = s.options.Security.TLS || s.options.Core.TLS
	if s.protocols, err = s.options.listenerProtocols(); err != nil {
		return err
	}
	s.options.Core.Listeners = s.listenerNames()
	if len(s.options.Security.ACLs) > 0 {
		s.options.setDefault(core.AuthorizerSetting, standardAuthorizer)
	}
	if slices.ContainsFunc(s.protocols, hasSASL) {
		if err := s.prepareSASL(); err != nil {
			return err
		}
	}
	if err := s.checkListeners(); err != nil {
		return err
	}
	if slices.ContainsFunc(s.protocols, hasTLS) {
		s.pki, err = newPKI(&s.options, s.keeper.folder)
	}
	return err
}

// warnOfSettings tells of those that will not do what their user expects.
func (s *Server) warnOfSettings() {
	o := &s.options
	s.tell(config.IdleNotices(o.Core.Settings, o.Core.Listeners), nil)
	if s.lacksLogins() {
		s.tell([]string{"SASL is on without users, so it may refuse every client; give --user or broker.User, " +
			"or accept unsigned tokens with the setting " + mechanismsSetting + "=" + sasl.OAuthBearer}, nil)
	}
	if _, had := o.Core.Settings[mechanismsSetting]; had && s.isRestored() &&
		len(s.cluster.Metadata().Credentials) > 0 && !slices.ContainsFunc(s.protocols, hasSASL) {
		s.tell([]string{"the saved cluster has users, but no listener asks for SASL; give --sasl or broker.SASL"}, nil)
	}
	// A production file turns the authorizer on, and holds none of its rules.
	if o.setting(core.AuthorizerSetting) != "" && len(o.Security.ACLs)+len(s.cluster.Metadata().ACLs) == 0 {
		s.tell([]string{"the authorizer is on without ACLs, so it may refuse every client; " +
			"give --acl or broker.ACL, or turn it off with the setting " + core.AuthorizerSetting + "="}, nil)
	}
}

func hasTLS(p Protocol) bool  { return p.TLS }
func hasSASL(p Protocol) bool { return p.SASL }

func (o *Options) setting(name string) config.Value {
	return config.Levels{Static: o.Core.Settings}.BrokerValue(name)
}

func (o *Options) setDefault(name, value string) {
	settings := config.Values{name: value}
	maps.Copy(settings, o.Core.Settings)
	o.Core.Settings = settings
}

func (o *Options) listenerProtocols() ([]Protocol, error) {
	all := make([]Protocol, len(o.Listeners))
	var unnamed []int
	for i, l := range o.Listeners {
		name, err := protocolName(l.Name, o.Core.Settings["listener.security.protocol.map"])
		if err != nil {
			return nil, err
		}
		var named bool
		if all[i], named = protocols[name]; !named {
			unnamed = append(unnamed, i)
		}
	}
	sec := &o.Security
	needsTLS := sec.TLS || sec.Mutual || sec.Certificate != nil || sec.ClientAuthorities != nil
	needsSASL := sec.SASL || len(sec.Passwords) > 0 || sec.ValidateToken != nil
	lacking := Protocol{TLS: needsTLS && !slices.ContainsFunc(all, hasTLS),
		SASL: needsSASL && !slices.ContainsFunc(all, hasSASL)}
	switch {
	case len(unnamed) == 0 && lacking.TLS:
		return nil, errors.New("TLS is asked for, but no listener is SSL or SASL_SSL")
	case len(unnamed) == 0 && lacking.SASL:
		return nil, errors.New("SASL is asked for, but no listener is SASL_PLAINTEXT or SASL_SSL")
	}
	for _, i := range unnamed {
		all[i] = Protocol{TLS: sec.TLS || lacking.TLS, SASL: sec.SASL || lacking.SASL}
	}
	return all, nil
}

// protocolName returns what listener.security.protocol.map gives for a listener, or else its own name.
func protocolName(listener, protocolMap string) (string, error) {
	var mapped string
	for _, pair := range config.SplitList(strings.ToUpper(protocolMap)) {
		name, protocol, _ := strings.Cut(pair, ":")
		protocol = strings.TrimSpace(protocol)
		if _, known := protocols[protocol]; !known {
			return "", fmt.Errorf("listener.security.protocol.map: %.200q is not NAME:PLAINTEXT, NAME:SSL, NAME:SASL_PLAINTEXT or NAME:SASL_SSL", pair)
		}
		if strings.EqualFold(strings.TrimSpace(name), listener) {
			mapped = protocol
		}
	}
	return cmp.Or(mapped, strings.ToUpper(listener)), nil
}

func (s *Server) prepareSASL() error {
	o := &s.options
	// Kafka's default is Kerberos. Without a validator, OAUTHBEARER lets anyone be anyone, so a setting must ask for it.
	mechanisms := []string{sasl.Plain, sasl.Scram256, sasl.Scram512}
	usual := strings.Join(mechanisms, ",")
	// Saved state has the default of the start that made it, which may have had another validator, or none.
	if !s.keeper.ownMechanisms && strings.HasPrefix(o.Core.Settings[mechanismsSetting], usual) {
		o.Core.Settings = maps.Clone(o.Core.Settings)
		delete(o.Core.Settings, mechanismsSetting)
	}
	if o.Security.ValidateToken != nil {
		mechanisms = append(mechanisms, sasl.OAuthBearer)
	}
	o.setDefault(mechanismsSetting, strings.Join(mechanisms, ","))
	for _, hash := range []sasl.Hash{sasl.SHA256, sasl.SHA512} { // any listener may come to enable either
		for user, password := range o.Security.Passwords {
			credential, err := hash.CredentialFor(password)
			if err != nil {
				return fmt.Errorf("the password of %.200q: %w", user, err)
			}
			s.credentials = append(s.credentials, metadata.SetCredential{Login: metadata.Login{User: user, Hash: hash},
				Credential: credential})
		}
	}
	return nil
}

func enabledMechanisms(settings config.Listener) []string {
	return slices.DeleteFunc(settings.Setting(mechanismsSetting).List(), func(name string) bool {
		return !slices.Contains(sasl.Mechanisms, name)
	})
}
