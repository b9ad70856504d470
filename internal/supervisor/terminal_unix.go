//go:build unix

package supervisor

import (
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// terminal does for one group what a shell does for a job. The group gets the terminal only when it is
// stopped for using it, so that until then Ctrl-C reaches ksim, and a pager behind ksim keeps its keys.
// It is nil if there is no terminal.
type terminal struct {
	file    *os.File
	group   int
	signals chan os.Signal
}

func shareTerminal(group int) *terminal {
	file, err := os.Open("/dev/tty")
	if err != nil {
		return nil
	}
	t := &terminal{file, group, make(chan os.Signal, 4)}
	signal.Ignore(syscall.SIGTTOU) // or taking the terminal back would stop ksim
	signal.Notify(t.signals, syscall.SIGTSTP, syscall.SIGCONT, syscall.SIGWINCH)
	go func() {
		for received := range t.signals {
			_ = syscall.Kill(-group, received.(syscall.Signal))
			if received == syscall.SIGTSTP {
				_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
			}
		}
	}()
	return t
}

// pass gives the terminal from one group to another, and reports whether the first had it.
func (t *terminal) pass(from, to int) bool {
	holder, err := unix.IoctlGetInt(int(t.file.Fd()), unix.TIOCGPGRP)
	return err == nil && holder == from && unix.IoctlSetPointerInt(int(t.file.Fd()), unix.TIOCSPGRP, to) == nil
}

// stopped answers a stop of the group's leader. Where ksim stops too, its SIGCONT is passed on.
func (t *terminal) stopped(by syscall.Signal) {
	wantsTerminal := by == syscall.SIGTTIN || by == syscall.SIGTTOU
	switch {
	case t == nil:
	case wantsTerminal && t.pass(ownGroup(), t.group):
		_ = syscall.Kill(-t.group, syscall.SIGCONT)
	case wantsTerminal: // ksim is in the background
		_ = syscall.Kill(0, syscall.SIGTTIN)
	case t.pass(t.group, ownGroup()): // Ctrl-Z
		_ = syscall.Kill(0, syscall.SIGTSTP)
	}
}

func (t *terminal) takeBack() {
	if t == nil {
		return
	}
	t.pass(t.group, ownGroup())
	signal.Stop(t.signals)
	close(t.signals)
	_ = t.file.Close()
}
