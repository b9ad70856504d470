package main

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// The tests run their own binary as the command, which this variable turns it into.
const beCommand = "KSIM_TEST_BE_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(beCommand) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func ownPath(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func ksimCommand(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	command := exec.CommandContext(t.Context(), ownPath(t), args...)
	command.Env = append(os.Environ(), beCommand+"=1", "KSIM_CONTROL=", "GORACE=atexit_sleep_ms=0")
	return command
}

// wantExit runs ksim to its end, checks its status and that its output holds each part, and returns the output.
func wantExit(t *testing.T, status int, args []string, parts ...string) string {
	t.Helper()
	command := ksimCommand(t, args...)
	output, _ := command.CombinedOutput()
	if got := command.ProcessState.ExitCode(); got != status {
		t.Fatalf("ksim %q exits with %d, not %d:\n%s", args, got, status, output)
	}
	for _, part := range parts {
		if !strings.Contains(string(output), part) {
			t.Fatalf("ksim %q does not print %q:\n%s", args, part, output)
		}
	}
	return string(output)
}

func tempFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

// served is a running `ksim serve`.
type served struct {
	Bootstrap, Control, Registry string
	Listeners                    map[string]string

	t         *testing.T
	command   *exec.Cmd
	readyFile string
	log       strings.Builder // complete once the command has ended
}

func startServe(t *testing.T, args ...string) *served {
	t.Helper()
	s := &served{t: t, readyFile: filepath.Join(t.TempDir(), "ready.json")}
	s.command = ksimCommand(t, append([]string{"serve", "--port", "0", "--ready-file", s.readyFile}, args...)...)
	s.command.Stderr = &s.log
	stdout, err := s.command.StdoutPipe()
	if err == nil {
		err = s.command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.command.Wait() })
	if !bufio.NewScanner(stdout).Scan() {
		t.Fatalf("ksim serve ended with %v:\n%s", s.command.Wait(), &s.log)
	}
	content, err := os.ReadFile(s.readyFile)
	if err == nil {
		err = json.Unmarshal(content, s)
	}
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func (s *served) ctl(status int, step string, parts ...string) string {
	s.t.Helper()
	return wantExit(s.t, status, append([]string{"ctl", "--control", s.Control}, strings.Fields(step)...), parts...)
}
