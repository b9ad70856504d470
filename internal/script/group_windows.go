package script

import (
	"os"
	"os/exec"
)

// Windows has no signal that asks a program to end.
var terminate = os.Kill

func ownGroup(*exec.Cmd) {}

func signalGroup(leader *os.Process, signal os.Signal) {
	_ = leader.Signal(signal) // it fails only if the program is gone
}
