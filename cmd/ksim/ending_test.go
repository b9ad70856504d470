package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/steps"
)

// plantedBug, in the command's environment, makes the step flush panic, break an invariant, or hang with the cluster locked.
const plantedBug = "KSIM_TEST_PLANTED_BUG"

func init() {
	bug := os.Getenv(plantedBug)
	for _, d := range steps.Definitions() {
		if bug != "" && d.Verb == "flush" {
			d.Parse = func(a *steps.Args) steps.Action {
				return func(ctx *steps.Context) error {
					return ctx.Do(func(c *core.Cluster) error { return misbehave(c, bug) })
				}
			}
		}
	}
}

func misbehave(c *core.Cluster, how string) error {
	switch how {
	case "panic":
		panic("a planted bug")
	case "breach":
		c.Notice(1, "breaks an invariant: a planted one")
		return nil
	}
	if _, err := http.Get(how); err != nil {
		return fmt.Errorf("telling the test: %w", err)
	}
	select {}
}

func TestBugInTheCoreEndsTheCommandWithItsTrace(t *testing.T) {
	t.Setenv(plantedBug, "panic")
	s := startServe(t, "--topic", "orders")
	if response, err := http.Post(s.Control+"/steps", "text/plain", strings.NewReader("flush")); err == nil {
		response.Body.Close()
	}
	s.command.Wait()
	if log := s.log.String(); s.command.ProcessState.ExitCode() != exitFailed || !strings.Contains(log, "a planted bug") || !strings.Contains(log, "topic orders") {
		t.Errorf("serve ends with %v, and logs:\n%s", s.command.ProcessState, log)
	}
	const told = "ksim has a bug and has stopped: a planted bug"
	const outlast = `"$0" ctl flush 2>/dev/null; exec sleep 3600`
	wantExit(t, exitFailed, inShell(t, outlast, "--topic", "orders"), told, "topic orders")
	live := tempFile(t, "live.ksim", fmt.Sprintf("topic orders\nexec sh -c %q %q", outlast, ownPath(t)))
	wantExit(t, exitFailed, []string{"run", live}, told, "topic orders")
	offline, next := tempFile(t, "offline.ksim", "topic orders\nflush"), tempFile(t, "next.ksim", "heal")
	wantExit(t, exitFailed, []string{"run", offline, next}, "offline.ksim:2: flush: "+told, "misbehave", "> topic orders", "1 passed, 1 failed")
}

func TestBrokenInvariantFailsAScriptThatDoesNotAsk(t *testing.T) {
	t.Setenv(plantedBug, "breach")
	wantExit(t, exitFailed, []string{"run", tempFile(t, "s.ksim", "check-invariants\ntopic orders\nflush")}, "ksim has a bug: broker 1 breaks an invariant", "> topic orders")
}

func TestSIGTERMEndsServeWhileAStepHoldsTheCluster(t *testing.T) {
	hanging := make(chan struct{})
	told := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { close(hanging) }))
	defer told.Close()
	t.Setenv(plantedBug, told.URL)
	s := startServe(t)
	go http.Post(s.Control+"/steps", "text/plain", strings.NewReader("flush")) //nolint:bodyclose // no answer comes
	<-hanging
	s.terminate()
	if _, err := os.Stat(s.readyFile); err == nil {
		t.Error("the ready file is still there")
	}
}
