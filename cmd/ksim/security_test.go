package main

import (
	"crypto/tls"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/ksim/ksim/internal/certs"
	"github.com/ksim/ksim/internal/standalone"
)

func TestSecuredAndOpenListenersStandSideBySide(t *testing.T) {
	s := startServe(t, "--topic", "orders", "--listen", "open://127.0.0.1,ssl://127.0.0.1,apps://127.0.0.1",
		"--set", "listener.security.protocol.map=APPS:SASL_SSL", "--set", "ssl.client.auth=required", "--set", "super.users=User:ANONYMOUS;User:CN=ops",
		"--user", "alice:hunter:2", "--acl", "allow alice write topic=orders", "--tls-client", "ops")
	var ready struct {
		TLS struct {
			CA      string
			Clients map[string]struct{ Keystore string }
		}
	}
	content, _ := os.ReadFile(s.readyFile)
	if err := json.Unmarshal(content, &ready); err != nil {
		t.Fatal(err)
	}
	roots, err := standalone.LoadAuthorities(ready.TLS.CA)
	if err != nil {
		t.Fatal(err)
	}
	ops, err := certs.OpenFiles(ready.TLS.Clients["ops"].Keystore, "")
	if err != nil {
		t.Fatal(err)
	}
	produceTo(t, s.Listeners["open"], "a")
	produceTo(t, s.Listeners["ssl"], "b", kgo.DialTLSConfig(&tls.Config{RootCAs: roots, Certificates: []tls.Certificate{ops.First}}))
	produceTo(t, s.Listeners["apps"], "c", kgo.DialTLSConfig(&tls.Config{RootCAs: roots}), kgo.SASL(scram.Auth{User: "alice", Pass: "hunter:2"}.AsSha256Mechanism()))
	for _, name := range []string{"ssl", "apps"} {
		if client, ctx := connect(t, s.Listeners[name], kgo.DialTLSConfig(&tls.Config{RootCAs: roots})); client.Ping(ctx) == nil {
			t.Errorf("%s serves a client that proves nothing", name)
		}
	}
	said := s.ctl(0, "status") + s.ctl(0, "trace")
	s.terminate()
	if said += s.log.String(); strings.Contains(said, "hunter") {
		t.Errorf("the password shows:\n%s", said)
	}
	if _, err := os.Stat(ready.TLS.CA); !os.IsNotExist(err) {
		t.Errorf("the certificates are left behind: %v", err)
	}
}

func TestExecNamesTheCertificatesInTheEnvironment(t *testing.T) {
	wantExit(t, 0, inShell(t, `cat "$KSIM_TLS_CA" "$KSIM_TLS_KEY"`, "--tls"), "BEGIN CERTIFICATE", "BEGIN PRIVATE KEY")
}

func TestServeRefusesBadSecurityFlags(t *testing.T) {
	for want, flags := range map[string][]string{
		"--user takes NAME:PASSWORD":    {"--user", "hunter2"},
		"no listener is SASL_PLAINTEXT": {"--user", "alice:hunter2", "--listen", "PLAINTEXT://127.0.0.1"},
		"--tls-key needs --tls-cert":    {"--tls-key", "key.pem"},
		"holds no certificate":          {"--tls-client-ca", tempFile(t, "ca.pem", "hunter2")},
		"add --tls":                     {"--tls-dir", t.TempDir()},
		"cannot be the name of a file":  {"--tls", "--tls-client", "a/b"},
	} {
		if output := wantExit(t, 2, append([]string{"serve", "--port", "0"}, flags...), want); strings.Contains(output, "hunter2") {
			t.Errorf("the password shows: %s", output)
		}
	}
}

func TestAVariableInPlaceOfTheCommandIsNotShown(t *testing.T) {
	if output := wantExit(t, exitUsage, []string{"exec", "--", "API_TOKEN=hunter2", "./app"}, "API_TOKEN=... is not a command"); strings.Contains(output, "hunter2") {
		t.Error(output)
	}
}
