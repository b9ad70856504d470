package main

import (
	"net/http"
	"os"
	"path"
	"strings"
	"testing"
)

func wantStatus(t *testing.T, url string, status int) *http.Response {
	t.Helper()
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != status {
		t.Errorf("%s gives %d, not %d", url, response.StatusCode, status)
	}
	return response
}

func TestAControlEndpointBeyondLoopbackHasASecret(t *testing.T) {
	t.Parallel()
	s := startServe(t, "--control", "0.0.0.0:0", "--log-level", "info")
	bare, secret := path.Split(s.Control)
	if !strings.HasPrefix(bare, "http://127.0.0.1:") || len(secret) < 26 {
		t.Fatalf("the URL is %s", s.Control)
	}
	for _, route := range []string{"", "status", "metrics", "timeline.json", secret[1:] + "/status", secret + "x/status", "x/" + secret + "/status"} {
		wantStatus(t, bare+route, http.StatusForbidden)
	}
	wantStatus(t, s.Control+"/status", http.StatusOK)
	if page := wantStatus(t, s.Control, http.StatusOK).Request.URL; page.String() != s.Control+"/" {
		t.Errorf("the live page is at %s, where its requests lose the secret", page)
	}
	wantExit(t, exitFailed, []string{"ctl", "--control", bare, "kill", "1"}, "secret")
	wantExit(t, 0, []string{"ctl", "--ready-file", s.readyFile, "expect", "broker", "1", "state=running"})
	if info, err := os.Stat(s.readyFile); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the ready file: %v, %v", info, err)
	}
	s.command.Process.Signal(os.Interrupt)
	s.command.Wait()
	if said := s.ctl(exitFailed, "status", "cannot reach") + s.log.String(); strings.Contains(said, secret) {
		t.Errorf("the secret shows:\n%s", said)
	}
}

func TestAFlagSetsTheControlSecret(t *testing.T) {
	t.Parallel()
	const line = `echo "$KSIM_CONTROL." && "$0" ctl status && ! "$0" ctl --help | grep s3cret`
	wantExit(t, 0, []string{"exec", "--control-secret", "s3cret", "--", "sh", "-c", line, ownPath(t)}, "/s3cret.")
	wantExit(t, exitUsage, []string{"serve", "--port", "0", "--control-secret", "a/b"}, "only letters")
}

func TestCtlProduceFailsIfItWroteNothing(t *testing.T) {
	t.Parallel()
	s := startServe(t, "--topic", "orders", "--manual-clock")
	for _, step := range []string{"produce orders acks=0", "produce orders transaction=a", "produce orders transaction=a abort", "inject produce error=INVALID_RECORD count=1"} {
		s.ctl(0, step)
	}
	s.ctl(0, "produce orders count=2 rate=1 idempotent=off", "1 of 2 records")
	s.ctl(0, "inject end-txn error=PRODUCER_FENCED")
	s.ctl(exitFailed, "produce orders transaction=a", "1 of 1 record", "no commit", "PRODUCER_FENCED")
	s.ctl(0, "inject produce error=INVALID_RECORD")
	s.ctl(exitFailed, "produce orders", "0 of 1 record", "no record was acknowledged: INVALID_RECORD")
	s.ctl(exitFailed, "--json produce orders", `"acknowledged": 0`)
	s.ctl(exitFailed, "produce orders transaction=b abort")
	s.ctl(0, "produce orders background")
	response, err := http.Post(s.Control+"/steps", "", strings.NewReader("produce orders"))
	if err != nil || response.StatusCode != http.StatusOK {
		t.Fatalf("over HTTP: %v, %v", response, err)
	}
	response.Body.Close()
}
