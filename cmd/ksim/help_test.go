package main

import (
	"bufio"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/cobra"
)

// printedBy runs a command that starts no cluster in this process.
func printedBy(t *testing.T, args ...string) string {
	t.Helper()
	var out, log strings.Builder
	root := newRoot()
	root.SetArgs(args)
	root.SetOut(&out)
	root.SetErr(&log)
	if err := root.ExecuteContext(t.Context()); err != nil {
		t.Errorf("ksim %q: %v\n%s", args, err, &log)
	}
	return out.String()
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	call, word := regexp.MustCompile(`\bksim ([^|>)\n]*)`), regexp.MustCompile(`"[^"]*"|\S+`)
	for left := []*cobra.Command{newRoot()}; len(left) > 0; left = append(left[1:], left[0].Commands()...) {
		if !strings.Contains(left[0].Example, left[0].CommandPath()) {
			t.Errorf("%s has no example", left[0].CommandPath())
		}
		for _, match := range call.FindAllStringSubmatch(strings.ReplaceAll(left[0].Example, ".ksim ", " "), -1) {
			command, args, err := newRoot().Find(word.FindAllString(match[1], -1))
			if err == nil {
				err = command.ParseFlags(args)
			}
			if err == nil {
				err = command.ValidateArgs(command.Flags().Args())
			}
			if err != nil {
				t.Errorf("%s: %v", match[0], err)
			}
		}
	}
}

func TestUnknownWordsAreBadUsage(t *testing.T) {
	wantExit(t, exitUsage, []string{"completion", "nushell"}, "nushell")
	wantExit(t, exitUsage, []string{"help", "nope"}, "nope")
}

func TestCompletion(t *testing.T) {
	for typed, want := range map[string]string{
		"ctl powe":                  "powerloss",
		"ctl ex":                    "expire-clients expire-locks expire-txn expect",
		"ctl kill l":                "last leader:",
		"ctl stall 2 t":             "topic= txn-coordinator:",
		"ctl inject produce d":      "delay= drop=",
		"ctl inject produce h":      "hold",
		"ctl produce orders a":      "abort acks= addresses=",
		"ctl wait par":              "parked partition",
		"ctl wait partition t/0 is": "isr=",
		"ctl wait group g w":        "within=",
		"exec --fail-on lost,dup":   "lost,duplicated",
		"serve --set min.ins":       "min.insync.replicas=",
		"serve --log-format j":      "json",
		"run --example acks-a":      "acks-all",
	} {
		var got []string
		for line := range strings.Lines(printedBy(t, append([]string{cobra.ShellCompNoDescRequestCmd}, strings.Fields(typed)...)...)) {
			if !strings.HasPrefix(line, ":") {
				got = append(got, strings.TrimSpace(line))
			}
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("ksim %s is completed to %q, not %q", typed, got, want)
		}
	}
}

func TestReadingCommandsPrintJSON(t *testing.T) {
	for command, want := range map[string]string{
		"version":              `"platform"`,
		"examples":             `"name": "acks-1"`,
		"examples acks-1":      `"lesson": "acks=1 loses`,
		"run --example acks-1": `"passed"`,
	} {
		if got := printedBy(t, append(strings.Fields(command), "--json")...); !json.Valid([]byte(got)) || !strings.Contains(got, want) {
			t.Errorf("ksim %s --json prints %s", command, got)
		}
	}
}

func TestTheLogIsJSONOnRequest(t *testing.T) {
	s := startServe(t, "--log-format", "json", "--log-level", "info", "--set", "listeners=PLAINTEXT://:1")
	s.terminate()
	var got []string
	for line := range strings.Lines(s.log.String() + wantExit(t, exitUsage, []string{"--log-format=json", "ctl", "status"})) {
		var entry struct{ Level, Control, Cause string }
		if err := json.Unmarshal([]byte(line), &entry); err != nil {
			t.Fatalf("%v in %s", err, line)
		}
		got = append(got, entry.Level+" "+entry.Control+entry.Cause)
	}
	if want := []string{"WARN ", "INFO " + s.Control, "INFO stopped by a signal: terminated", "ERROR "}; !slices.Equal(got, want) {
		t.Errorf("the log has %q, not %q", got, want)
	}
	wantExit(t, exitUsage, []string{"serve", "--log-level", "loud"}, "one of debug, info, warn, error")
}

func TestASignalEndsServeWellAndCutsOtherWorkShort(t *testing.T) {
	script := tempFile(t, "slow.ksim", "audit\nexec background sleep 60\nsleep 1m")
	for _, test := range []struct {
		args   []string
		signal syscall.Signal
		status int
	}{
		{[]string{"serve", "--port", "0"}, syscall.SIGINT, 0},
		{[]string{"serve", "--port", "0", "--init", tempFile(t, "init.ksim", "audit\nsleep 1m")}, syscall.SIGTERM, 0},
		{[]string{"run", script}, syscall.SIGINT, 130},
		{[]string{"run", script}, syscall.SIGTERM, 143},
	} {
		command := ksimCommand(t, test.args...)
		output, err := command.StdoutPipe()
		if command.Stderr = command.Stdout; err != nil || command.Start() != nil || !bufio.NewScanner(output).Scan() {
			t.Fatalf("ksim %q printed nothing: %v", test.args, err)
		}
		command.Process.Signal(test.signal)
		if command.Wait(); command.ProcessState.ExitCode() != test.status {
			t.Errorf("%v ends ksim %q with %v, not status %d", test.signal, test.args, command.ProcessState, test.status)
		}
	}
}
