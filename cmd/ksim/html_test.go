package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestCommandsWriteATimeline(t *testing.T) {
	for status, commands := range [][][]string{
		{{"run", "--example", "acks-1"}},
		{{"explore", "--acks", "1"}, loseOne(t, "--fail-on", "lost")},
	} {
		for _, args := range commands {
			path := filepath.Join(t.TempDir(), "page.html")
			wantExit(t, status, slices.Insert(args, 1, "--html", path), "The timeline is in "+path)
			if page, err := os.ReadFile(path); !strings.Contains(string(page), `"kind":"lost"`) {
				t.Errorf("the page of %q has no loss: %v", args, err)
			}
		}
	}
}

func TestUnwritableOutputIsRefusedBeforeTheWork(t *testing.T) {
	for _, path := range []string{t.TempDir(), filepath.Join(tempFile(t, "file", ""), "below")} {
		for _, args := range [][]string{
			{"run", "--example", "acks-1", "--html", path}, {"run", "--example", "acks-1", "--junit", path},
			{"explore", "--acks", "1", "--html", path}, {"explore", "--acks", "1", "--out", path}, inShell(t, "echo ran", "--html", path),
		} {
			if output := wantExit(t, exitUsage, args, "cannot be written"); strings.Count(output, "\n") != 1 {
				t.Errorf("ksim %q has done some work:\n%s", args, output)
			}
		}
	}
}

func TestFailedScriptShowsItsReplicasWithColourOnlyOnATerminal(t *testing.T) {
	const row = "[e0 0] <- the leader lacks offset 0\n"
	lossy := tempFile(t, "lossy.ksim", "topic orders\nstall 2 3\nproduce orders acks=1\nkill 1\nsettle\nexpect audit lost=0")
	wantExit(t, exitFailed, []string{"run", lossy}, "The replicas:\norders/0: leader 2", row)
	var painted strings.Builder
	painter{&painted}.Write([]byte(row))
	if want := "\x1b[34m[e0 0]\x1b[0m \x1b[1;31m<- the leader lacks offset 0\x1b[0m\n"; painted.String() != want {
		t.Errorf("a terminal gets %q, not %q", painted.String(), want)
	}
}

func TestExecScriptSharesItsStateWithTheEndpoint(t *testing.T) {
	script := tempFile(t, "faults.ksim", "topic orders\nproduce orders name=w\nstop 2\n")
	wantExit(t, 0, inShell(t, `"$0" ctl wait broker 2 state=down && "$0" ctl start last && "$0" ctl expect result w acknowledged=1`, "--script", script))
}
