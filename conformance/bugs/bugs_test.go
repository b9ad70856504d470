//go:build clients

// Package bugs shows public client bugs on ksim: each with the release that has it, and not with the one that fixed it.
package bugs

import (
	"context"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ksim/ksim/broker"
)

// clientVersion is a case's program, built with one version of its client.
type clientVersion struct {
	t      *testing.T
	binary string
	fixed  bool
}

// eachClientVersion builds the program in a folder twice: with old.mod and with go.mod.
func eachClientVersion(t *testing.T, folder string, test func(*testing.T, clientVersion)) {
	t.Parallel()
	for name, modfile := range map[string]string{"old": "old.mod", "fixed": "go.mod"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := clientVersion{t, filepath.Join(t.TempDir(), folder), name == "fixed"}
			if output, err := exec.Command("go", "build", "-C", folder, "-modfile", modfile, "-o", r.binary).CombinedOutput(); err != nil {
				t.Fatalf("go build: %v\n%s", err, output)
			}
			test(t, r)
		})
	}
}

// run returns what the program prints.
func (r clientVersion) run(arguments ...string) []string {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, r.binary, arguments...)
	command.Stderr = r.t.Output()
	output, err := command.Output()
	if err != nil {
		r.t.Fatalf("the program failed: %v, after printing %q", err, output)
	}
	return strings.Fields(string(output))
}

// expect compares with the words that are right for this release.
func (r clientVersion) expect(what string, got []string, old, fixed string) {
	r.t.Helper()
	want := strings.Fields(old)
	if r.fixed {
		want = strings.Fields(fixed)
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func startCluster(t *testing.T, topicSettings ...string) *broker.Cluster {
	return broker.Start(t, broker.Topic("orders", append(topicSettings, "replicas=1,2,3")...))
}

// https://github.com/twmb/franz-go/issues/1217: v1.20.6 fails the cancelled record A, which the leader has
// appended, and gives its sequence number to B. The leader takes B for a retry of A.
func TestFranzGoAcknowledgesARecordThatIsNotStored(t *testing.T) {
	eachClientVersion(t, "franz-go-1217", func(t *testing.T, r clientVersion) {
		c := startCluster(t)
		control := httptest.NewServer(c.Handler())
		defer control.Close()
		acknowledged := r.run(append([]string{control.URL}, c.Addrs()...)...)
		r.expect("acknowledged", acknowledged, "first@0 B@1", "first@0 A@1 B@2")
		r.expect("stored", c.Values("orders", 0, 1), "first A", "first A B")
	})
}

// https://github.com/IBM/sarama/issues/2677: v1.41.0 commits with a retention time of 0 instead of -1,
// so the next check for expired offsets removes its commit.
func TestSaramaStartsAgainFromTheBeginning(t *testing.T) {
	eachClientVersion(t, "sarama-2677", func(t *testing.T, r clientVersion) {
		c := startCluster(t)
		c.Seed("orders", "a")
		r.expect("first read", r.run(c.Addrs()...), "a", "a")
		c.Seed("orders", "b")
		r.expect("read before the check", r.run(c.Addrs()...), "b", "b")
		c.Advance(11 * time.Minute)
		c.Seed("orders", "c")
		r.expect("read after the check", r.run(c.Addrs()...), "a b c", "c")
	})
}
