//go:build unix

package supervisor

import (
	"os"
	"os/signal"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// terminal does for one group what a shell does for a job. The group gets the terminal only when it is
// stopped for using it, so that until then Ctrl-C reaches ksim, and a pager behind ksim keeps its keys.
// It is nil if there is no terminal.
type terminal struct {
	file *os.File
	// groups are the one that the program starts in, and the one that it would make for itself, as a shell does.
	groups  []int
	signals chan os.Signal
}

func shareTerminal(groups []int) *terminal {
	file, err := os.Open("/dev/tty")
	if err != nil {
		return nil
	}
	t := &terminal{file, groups, make(chan os.Signal, 4)}
	signal.Ignore(syscall.SIGTTOU) // or taking the terminal back would stop ksim
	signal.Notify(t.signals, syscall.SIGTSTP, syscall.SIGCONT, syscall.SIGWINCH)
	go func() {
		for received := range t.signals {
			if t.signal(received.(syscall.Signal)); received == syscall.SIGTSTP {
				_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
			}
		}
	}()
	return t
}

func (t *terminal) signal(signal syscall.Signal) {
	for _, group := range t.groups {
		_ = syscall.Kill(-group, signal)
	}
}

// pass gives the terminal to a group, and reports whether one of some others had it.
func (t *terminal) pass(from []int, to int) bool {
	holder, err := unix.IoctlGetInt(int(t.file.Fd()), unix.TIOCGPGRP)
	return err == nil && slices.Contains(from, holder) &&
		unix.IoctlSetPointerInt(int(t.file.Fd()), unix.TIOCSPGRP, to) == nil
}

// stopped answers a stop of the group's leader. Where ksim stops too, its SIGCONT is passed on.
func (t *terminal) stopped(leader int, by syscall.Signal) {
	group, _ := syscall.Getpgid(leader) // if it is gone, there is nobody to pass the terminal to
	wantsTerminal := by == syscall.SIGTTIN || by == syscall.SIGTTOU
	switch {
	case t == nil:
	case wantsTerminal && t.pass([]int{ownGroup()}, group):
		t.signal(syscall.SIGCONT)
	case wantsTerminal: // ksim is in the background
		_ = syscall.Kill(0, syscall.SIGTTIN)
	case t.pass(t.groups, ownGroup()): // Ctrl-Z
		_ = syscall.Kill(0, syscall.SIGTSTP)
	}
}

func (t *terminal) takeBack() {
	if t == nil {
		return
	}
	t.pass(t.groups, ownGroup())
	signal.Stop(t.signals)
	close(t.signals)
	_ = t.file.Close()
}
