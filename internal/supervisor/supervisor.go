// Package supervisor runs users' programs, each as a process group that does not outlive ksim.
package supervisor

import (
	"fmt"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// linger is how long what a program leaves behind may go on, such as a tee that has yet to flush.
	linger = 100 * time.Millisecond
	// outputDelay bounds the wait for output that a process outside the group still holds open.
	outputDelay = time.Second
)

// Status is how a program ended.
type Status struct {
	Code int
	// Signal is 0 unless one ended it.
	Signal syscall.Signal
}

// Success reports whether the program exited with 0.
func (s Status) Success() bool { return s == Status{} }

func (s Status) String() string {
	if s.Signal != 0 {
		return "signal: " + s.Signal.String()
	}
	return fmt.Sprintf("exit status %d", s.Code)
}

// Group is a program with all the processes that it starts. They end when it does.
type Group struct {
	processes
	pid        int
	terminated atomic.Bool
	status     Status
	done       chan struct{}
}

// Start starts a command, which must have no context.
func Start(command *exec.Cmd) (*Group, error) { return start(command, false) }

// StartInteractive is Start for a command that gets ksim's terminal when it asks for it.
func StartInteractive(command *exec.Cmd) (*Group, error) { return start(command, true) }

func start(command *exec.Cmd, interactive bool) (*Group, error) {
	g := &Group{done: make(chan struct{})}
	command.WaitDelay = outputDelay
	if err := g.start(command, interactive); err != nil {
		return nil, err
	}
	g.pid = command.Process.Pid
	go func() {
		defer close(g.done)
		g.status = g.awaitLeader()
		// A wrapper such as sh -c dies of SIGTERM at once, while its child is still shutting down.
		for began := time.Now(); g.anyAlive() && (g.terminated.Load() || time.Since(began) < linger); {
			time.Sleep(10 * time.Millisecond)
		}
		g.finish()
	}()
	return g, nil
}

// Terminate sends SIGTERM now, and SIGKILL after grace.
func (g *Group) Terminate(grace time.Duration) {
	if g.terminated.Swap(true) {
		return
	}
	g.terminate()
	go func() {
		select {
		case <-g.done:
		case <-time.After(grace):
			g.Kill()
		}
	}()
}

// Kill sends SIGKILL.
func (g *Group) Kill() {
	g.kill()
	g.terminated.Store(false) // there is no more shutdown to wait for
}

// Done is closed once the processes are gone and their output is written.
func (g *Group) Done() <-chan struct{} { return g.done }

// Wait returns the status of the program itself, once the group is done.
func (g *Group) Wait() Status {
	<-g.done
	return g.status
}
