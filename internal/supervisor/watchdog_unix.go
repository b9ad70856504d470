//go:build unix

package supervisor

import (
	"fmt"
	"io"
	"os/exec"
	"syscall"
)

// watchdogScript kills the groups on its last line of input when the input ends, as it does however ksim dies.
const watchdogScript = `trap '' HUP INT TERM; while read -r line; do groups=$line; done; kill -s KILL -- $groups`

// watchdog is a process that outlives ksim by an instant. It is nil in an image without a shell.
type watchdog struct {
	command *exec.Cmd
	input   io.Writer
}

func startWatchdog() *watchdog {
	command := exec.Command("/bin/sh", "-c", watchdogScript)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // what kills ksim's group must spare it
	command.Env, command.Dir = []string{}, "/"
	input, err := command.StdinPipe()
	if err != nil || command.Start() != nil {
		return nil
	}
	return &watchdog{command, input}
}

// group returns the number of its own group, or 0.
func (w *watchdog) group() int {
	if w == nil {
		return 0
	}
	return w.command.Process.Pid
}

func (w *watchdog) guard(groups []int) {
	if w == nil {
		return
	}
	var line []byte
	for _, group := range groups {
		line = fmt.Appendf(line, "-%d ", group)
	}
	_, _ = w.input.Write(append(line, '\n')) // it fails only if somebody has killed the watchdog
}

func (w *watchdog) dismiss() {
	if w != nil {
		_ = w.command.Process.Kill()
		_ = w.command.Wait()
	}
}
