//go:build !windows

package script

import (
	"os"
	"os/exec"
	"syscall"
)

var terminate os.Signal = syscall.SIGTERM

// ownGroup lets a program be ended together with its children, such as the one that `go run` starts.
func ownGroup(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

func signalGroup(leader *os.Process, signal os.Signal) {
	_ = syscall.Kill(-leader.Pid, signal.(syscall.Signal)) // it fails only if all are gone
}
