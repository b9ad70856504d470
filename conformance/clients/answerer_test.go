//go:build clients

package clients

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"
)

// java's first two flags shorten its start.
func java(arguments ...string) []string {
	return append([]string{
		"java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
		"-cp", "java/target/classes:java/target/lib/*",
	}, arguments...)
}

// answerer is a running program that answers each line of input with some text and a NUL.
type answerer struct {
	process *exec.Cmd
	kill    func()
	input   io.WriteCloser
	output  *bufio.Reader
}

func startJVM(t *testing.T, arguments ...string) *answerer {
	t.Helper()
	return startAnswerer(t, java(arguments...)...)
}

func startAnswerer(t *testing.T, line ...string) *answerer {
	t.Helper()
	ctx, kill := context.WithCancel(t.Context())
	process := exec.CommandContext(ctx, line[0], line[1:]...)
	process.Stderr = t.Output()
	stdin, inErr := process.StdinPipe()
	stdout, outErr := process.StdoutPipe()
	j := &answerer{process, kill, stdin, bufio.NewReader(stdout)}
	if err := errors.Join(inErr, outErr, process.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = process.Wait() }) // it has been stopped, or killed with the test's context
	return j
}

func (j *answerer) ask(t *testing.T, line string) string {
	t.Helper()
	defer time.AfterFunc(patience, j.kill).Stop()
	_, writeErr := fmt.Fprintln(j.input, line)
	answer, readErr := j.output.ReadString(0)
	if err := errors.Join(writeErr, readErr); err != nil {
		t.Fatalf("no answer to %q within %v (has install.sh run?): %v\n%s", line, patience, err, answer)
	}
	return strings.TrimSuffix(answer, "\x00")
}

func (j *answerer) stop(t *testing.T) {
	t.Helper()
	defer time.AfterFunc(patience, j.kill).Stop()
	if err := errors.Join(j.input.Close(), j.process.Wait()); err != nil {
		t.Fatalf("the program did not end well: %v", err)
	}
}
