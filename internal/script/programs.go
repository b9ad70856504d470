package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ksim/ksim/internal/core"
	"github.com/ksim/ksim/internal/standalone"
	"github.com/ksim/ksim/internal/steps"
	"github.com/ksim/ksim/internal/supervisor"
)

// gracePeriod is how long a program has to end after it was asked to.
const gracePeriod = 5 * time.Second

// programs implements steps.Programs for one script.
type programs struct {
	// ctx is the script's. A program that fails stops it, with the failure as the cause.
	ctx     context.Context
	stop    context.CancelCauseFunc
	script  *steps.Script
	cluster *standalone.Cluster
	out     io.Writer

	mu      sync.Mutex
	started []*program
}

type program struct {
	steps.Program
	group *supervisor.Group
	// dismissed says that the script ended it, so that its status does not count.
	dismissed atomic.Bool
	exited    chan struct{}
}

func newPrograms(ctx context.Context, script *steps.Script, cluster *standalone.Cluster, out io.Writer) *programs {
	all := &programs{script: script, cluster: cluster, out: out}
	all.ctx, all.stop = context.WithCancelCause(ctx)
	return all
}

// failure returns the first program's failure, with the place of its step.
func (all *programs) failure() error {
	if cause := context.Cause(all.ctx); steps.IsUnmet(cause) {
		return cause
	}
	return nil
}

// Run implements steps.Programs.
func (all *programs) Run(wanted steps.Program) error {
	if running, _ := all.Running(wanted.Name); running && wanted.Name != "" { // an error says that there is none
		return fmt.Errorf("a program with name=%s is still running; `end %[1]s` ends it", wanted.Name)
	}
	group, err := supervisor.Start(all.command(wanted))
	if err != nil {
		return err
	}
	p := &program{Program: wanted, group: group, exited: make(chan struct{})}
	all.mu.Lock()
	all.started = append(all.started, p)
	all.mu.Unlock()
	go all.watch(p)
	if !p.Background {
		select {
		case <-p.exited:
		case <-all.ctx.Done():
		}
	}
	return cmp.Or(all.failure(), all.ctx.Err())
}

// command puts in the cluster's addresses where arguments name their variables, as there is no shell to do it.
func (all *programs) command(p steps.Program) *exec.Cmd {
	environment := all.cluster.Environment()
	var pairs []string
	for _, variable := range environment {
		name, value, _ := strings.Cut(variable, "=")
		pairs = append(pairs, "$"+name, value, "${"+name+"}", value)
	}
	expand := func(words []string) (expanded []string) {
		for _, word := range words {
			expanded = append(expanded, strings.NewReplacer(pairs...).Replace(word))
		}
		return expanded
	}
	command := exec.Command(p.Command[0], expand(p.Command[1:])...)
	command.Dir = filepath.Dir(all.script.Name)
	command.Env = slices.Concat(command.Environ(), environment, expand(p.Environment))
	command.Stdout, command.Stderr = all.out, all.out
	return command
}

func (all *programs) watch(p *program) {
	fail := func(format string, args ...any) {
		all.stop(all.script.ErrorAt(p.Step, &steps.Unmet{Reason: fmt.Sprintf(format, args...)}))
	}
	if p.Timeout > 0 {
		defer time.AfterFunc(p.Timeout, func() { fail("the program was still running after %v", p.Timeout) }).Stop()
	}
	if status := p.group.Wait(); !status.Success() && !p.dismissed.Load() {
		fail("expected exit status 0, actual %v", status)
	}
	close(p.exited)
	_ = all.cluster.Do(func(*core.Cluster) error { return nil }) // makes `wait program` look again, if the cluster still runs
}

// find returns the programs of that name, or all.
func (all *programs) find(name string) []*program {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(all.started), func(p *program) bool { return name != "" && p.Name != name })
}

// Running implements steps.Programs.
func (all *programs) Running(name string) (bool, error) {
	found := all.find(name)
	switch {
	case len(found) > 0:
		return found[len(found)-1].running(), nil
	case name == "":
		return false, errors.New("no exec step has run yet")
	}
	return false, fmt.Errorf("no exec step has name=%s", name)
}

func (p *program) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// End implements steps.Programs.
func (all *programs) End(name string, kill bool) bool {
	found := all.find(name)
	for _, p := range found {
		if p.dismissed.Store(true); kill {
			p.group.Kill()
		} else {
			p.group.Terminate(gracePeriod)
		}
	}
	for _, p := range found {
		<-p.exited
	}
	return len(found) > 0
}
