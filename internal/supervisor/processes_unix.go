//go:build unix

package supervisor

import (
	"errors"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"
)

// CanSignal says whether this system can ask a program to end, and freeze it.
const CanSignal = true

// strayInterval is how often descendants that have left the group are looked for.
const strayInterval = 500 * time.Millisecond

type processes struct {
	command  *exec.Cmd
	leader   int
	terminal *terminal

	mu sync.Mutex
	// groups are the one that the leader starts in, and those that it or its descendants make, as timeout and setsid
	// do. There are none after finish, since their numbers may then be given out again. So may the leader's once reaped.
	groups   []int
	reaped   bool
	watchdog *watchdog
	survey   *time.Timer
}

func (p *processes) start(command *exec.Cmd, interactive bool) error {
	// The group is guarded before the command is in it, so that there is no instant at which ksim must not die. Only a
	// process can found a group, and a watchdog with nothing to guard does no harm.
	founder := startWatchdog()
	defer founder.dismiss()
	if p.watchdog = startWatchdog(); founder != nil {
		p.groups = []int{founder.group()}
		p.watchdog.guard(p.groups)
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: founder.group()}
	if err := command.Start(); err != nil {
		p.watchdog.dismiss()
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.command, p.leader, p.groups = command, command.Process.Pid, append(p.groups, command.Process.Pid)
	p.watchdog.guard(p.groups)
	p.survey = time.AfterFunc(strayInterval, func() { p.signal(0) })
	if interactive {
		p.terminal = shareTerminal(slices.Clone(p.groups))
	}
	return nil
}

// awaitLeader does its own waiting, as os/exec tells of no stop, and of an exit only after all output.
func (p *processes) awaitLeader() Status {
	defer func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.reaped = true
	}()
	for {
		var status syscall.WaitStatus
		_, err := syscall.Wait4(p.leader, &status, syscall.WUNTRACED, nil)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return Status{Code: -1}
		case status.Stopped():
			p.terminal.stopped(p.leader, status.StopSignal())
		case status.Signaled():
			return Status{Signal: status.Signal()}
		default:
			return Status{Code: status.ExitStatus()}
		}
	}
}

// signal reaches every group that is left, and returns them.
func (p *processes) signal(signal syscall.Signal) []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.groups) == 0 {
		return nil
	}
	groups := slices.Clone(p.groups)
	if !p.reaped {
		groups = append(groups, groupsOfFamily(p.leader)...)
	}
	slices.Sort(groups)
	groups = slices.DeleteFunc(slices.Compact(groups), func(group int) bool {
		return group == ownGroup() || syscall.Kill(-group, signal) != nil
	})
	if !slices.Equal(groups, p.groups) {
		p.groups = groups
		p.watchdog.guard(groups)
	}
	p.survey.Reset(strayInterval)
	return groups
}

func (p *processes) anyAlive() bool {
	groups := p.signal(0)
	return len(groups) > 0 && !onlyZombiesIn(groups)
}

func (p *processes) terminate() {
	p.signal(syscall.SIGTERM)
	p.signal(syscall.SIGCONT)
}

func (p *processes) kill() { p.signal(syscall.SIGKILL) }

// Freeze stops the processes, as a long pause of their machine would.
func (p *processes) Freeze() { p.signal(syscall.SIGSTOP) }

// Thaw undoes Freeze.
func (p *processes) Thaw() { p.signal(syscall.SIGCONT) }

func (p *processes) finish() {
	p.kill()
	for began := time.Now(); p.anyAlive() && time.Since(began) < outputDelay; {
		time.Sleep(time.Millisecond)
	}
	p.mu.Lock()
	p.groups = nil
	p.survey.Stop()
	p.mu.Unlock()
	p.terminal.takeBack()
	p.watchdog.dismiss()
	_ = p.command.Wait() // it finds no process, and ends the copying of output
	_ = p.command.Process.Release()
}

func ownGroup() int {
	group, _ := syscall.Getpgid(0) // it cannot fail for the caller
	return group
}
