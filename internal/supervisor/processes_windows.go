package supervisor

import (
	"os/exec"
	"unsafe"

	"golang.org/x/sys/windows"
)

// CanSignal says whether this system can ask a program to end, and freeze it.
const CanSignal = false

// processes is a job object, which the system ends when ksim's handle to it closes.
type processes struct {
	command *exec.Cmd
	job     windows.Handle
	killed  chan struct{}
}

func (p *processes) start(command *exec.Cmd, _ bool) (err error) {
	if p.job, err = windows.CreateJobObject(nil, nil); err != nil {
		return err
	}
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(p.job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		_ = windows.CloseHandle(p.job)
		return err
	}
	p.command, p.killed = command, make(chan struct{}, 1)
	_ = command.Process.WithHandle(func(handle uintptr) { // these fail only if it has ended already
		_ = windows.AssignProcessToJobObject(p.job, windows.Handle(handle))
	})
	go func() {
		<-p.killed
		_ = windows.TerminateJobObject(p.job, 1)
		_ = windows.CloseHandle(p.job)
	}()
	return nil
}

func (p *processes) awaitLeader() Status {
	_ = p.command.Wait() // its state tells
	return Status{Code: p.command.ProcessState.ExitCode()}
}

func (p *processes) kill() {
	select {
	case p.killed <- struct{}{}:
	default:
	}
}

func (p *processes) anyAlive() bool { return false }
func (p *processes) terminate()     { p.kill() }
func (p *processes) finish()        { p.kill() }

// Freeze does nothing; see CanSignal.
func (p *processes) Freeze() {}

// Thaw does nothing; see CanSignal.
func (p *processes) Thaw() {}
