//go:build unix

package supervisor_test

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/ksim/ksim/internal/supervisor"
)

// start runs a line for sh until it prints one. What it returns next comes once no process holds the output open.
func start(t *testing.T, line string) (*supervisor.Group, func() string) {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	command := exec.Command("sh", "-c", line)
	command.Stdout = writer
	group, err := supervisor.Start(command)
	if writer.Close(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { group.Kill(); reader.Close() })
	reader.SetReadDeadline(time.Now().Add(time.Minute))
	output := bufio.NewReader(reader)
	output.ReadString('\n')
	return group, func() string {
		rest, err := io.ReadAll(output)
		if err != nil {
			t.Fatalf("a process is still there: %v", err)
		}
		return string(rest)
	}
}

func TestWhatAProgramLeavesBehindEndsWithIt(t *testing.T) {
	group, rest := start(t, "sleep 300 & echo; exit 3")
	if rest(); group.Wait() != (supervisor.Status{Code: 3}) {
		t.Fatal(group.Wait())
	}
}

func TestTheChildOfAWrapperGetsItsTimeToShutDown(t *testing.T) {
	group, rest := start(t, `sh -c 'trap "sleep 0.3; echo flushed; exit" TERM; echo; while :; do sleep 0.01; done' 2>/dev/null; true`)
	group.Terminate(time.Hour)
	if got := rest(); got != "flushed\n" || group.Wait().Signal != syscall.SIGTERM {
		t.Fatalf("it printed %q, and ended with %v", got, group.Wait())
	}
}

func TestAFrozenProgramThatIgnoresSIGTERMIsKilled(t *testing.T) {
	group, rest := start(t, `trap "" TERM; echo; sleep 300`)
	group.Freeze()
	group.Terminate(10 * time.Millisecond)
	if rest(); group.Wait().Signal != syscall.SIGKILL {
		t.Fatal(group.Wait())
	}
}

func TestADescendantWithAGroupOfItsOwnIsKilledToo(t *testing.T) {
	if _, err := os.Stat("/proc/thread-self/children"); err != nil {
		t.Skip("this system does not list children")
	}
	group, rest := start(t, "setsid sh -c 'echo; sleep 300' & wait")
	group.Kill()
	rest()
}
