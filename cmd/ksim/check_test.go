//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ksim/ksim/internal/check"
)

func ordersFlag(t *testing.T) string {
	t.Helper()
	return "--input=orders=" + tempFile(t, "orders.txt", "o-100\no-101\no-102\no-103\n")
}

func TestCheckRefusesBadUsageBeforeItStartsTheService(t *testing.T) {
	t.Parallel()
	orders, started := ordersFlag(t), filepath.Join(t.TempDir(), "started")
	many := tempFile(t, "many.txt", strings.Repeat("x\n", check.MaxInputs+1))
	for want, flags := range map[string][]string{
		"give the service an input":    nil,
		"TOPIC=FILE":                   {"--input=orders.txt"},
		"absent.txt":                   {"--input=orders=absent.txt"},
		"bad.jsonl":                    {"--input=orders=" + tempFile(t, "bad.jsonl", "{}\n{")},
		"a few dozen are enough":       {"--input=orders=" + many},
		"need an --input":              {"--effects=true", "--dead-letter=dead"},
		"no --effects command":         {orders, "--once=effects"},
		"--budget must be above zero":  {orders, "--budget=0s"},
		"--parallel must be from 1":    {orders, "--parallel=-1"},
		"must run in turn":             {orders, "--reset=true", "--parallel=2"},
		"--out cannot be written":      {orders, "--out=absent/bug.ksim"},
		"would overwrite the script":   {orders, "--junit=bug.ksim"},
		"--out does not go with":       {orders, "--tls", "--out=" + started},
		"--topic orders:none":          {orders, "--topic=orders:none"},
		"unknown flag: --manual-clock": {orders, "--manual-clock"},
	} {
		wantExit(t, exitUsage, slices.Concat([]string{"check"}, flags, []string{"--", "touch", started}), want)
	}
	wantExit(t, exitUsage, []string{"check", orders, "--", "no-such-program"}, "no-such-program")
	if _, err := os.Stat(started); err == nil {
		t.Error("the service was started")
	}
}

func TestCheckSaysWhyItCannotJudge(t *testing.T) {
	t.Parallel()
	junit := filepath.Join(t.TempDir(), "junit.xml")
	args := []string{"check", ordersFlag(t), "--json", "--junit", junit, "sh", "-c", "echo no database; exit 3"}
	output := wantExit(t, exitUsage, args)
	var result check.Result
	err := json.Unmarshal([]byte(output), &result)
	if err != nil || result.Verdict != check.Undecided || !strings.Contains(result.Reason, "never connected") ||
		!strings.Contains(fmt.Sprint(result.Log), "no database") {
		t.Errorf("%v:\n%s", err, output)
	}
	wantFileWith(t, junit, "<error", "never connected")
}

func wantFileWith(t *testing.T, path string, parts ...string) {
	t.Helper()
	content, err := os.ReadFile(path)
	for _, part := range parts {
		if !strings.Contains(string(content), part) {
			t.Errorf("%s lacks %q: %v\n%.2000s", path, part, err, content)
		}
	}
}

// The service and its child hold a pipe open for as long as they live.
func TestNoProcessOutlivesCheck(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		scratch, pipe := t.TempDir(), filepath.Join(t.TempDir(), "pipe")
		if err := syscall.Mkfifo(pipe, 0o600); err != nil {
			t.Fatal(err)
		}
		const service = `trap "" INT TERM; exec >"$0"; sleep 300 & echo; wait`
		command := ksimCommand(t, "check", ordersFlag(t), "--parallel=1", "--", "sh", "-c", service, pipe)
		command.Env = append(command.Env, "TMPDIR="+scratch)
		if err := command.Start(); err != nil {
			t.Fatal(err)
		}
		reader, err := os.Open(pipe)
		if err != nil {
			t.Fatal(err)
		}
		reader.SetReadDeadline(time.Now().Add(time.Minute))
		bufio.NewReader(reader).ReadString('\n')
		command.Process.Signal(signal)
		if _, err := io.ReadAll(reader); err != nil {
			t.Errorf("after %v, a process still holds the pipe open: %v", signal, err)
		}
		command.Wait()
		reader.Close()
		left, _ := os.ReadDir(scratch)
		if signal == syscall.SIGINT && (len(left) > 0 || command.ProcessState.ExitCode() != 128+int(signal)) {
			t.Errorf("after %v, it ends with %v and leaves %v", signal, command.ProcessState, left)
		}
	}
}
