package service

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/ksim/ksim/internal/outputs"
	"github.com/ksim/ksim/internal/supervisor"
	"github.com/ksim/ksim/internal/textfile"
)

// shellTimeout bounds the commands for effects and reset.
const shellTimeout = 2 * time.Minute

// runner is a started command or function.
type runner interface {
	Terminate(grace time.Duration)
	Kill()
	Freeze()
	Thaw()
	Wait() supervisor.Status
	// Done is closed once it makes no more connections.
	Done() <-chan struct{}
}

func (h *Harness) launch(p *process, run Run) (runner, error) {
	if h.Func != nil {
		return h.call(p, run), nil
	}
	command := h.command(h.spec.Command, run, true)
	p.output = &lineWriter{log: h.log, from: p}
	command.Stdout, command.Stderr = p.output, p.output
	group, err := supervisor.Start(command)
	if err != nil {
		return nil, err
	}
	p.meter = group.Meter()
	return group, nil
}

var ownVariable = regexp.MustCompile(`\$(?:\{(\w+)\}|(\w+))`)

// command can put in ksim's variables where arguments name them, as there is no shell to do it.
func (h *Harness) command(words []string, run Run, expanded bool) *exec.Cmd {
	environment := append(h.cluster.Environment(),
		"KAFKA_BOOTSTRAP_SERVERS="+strings.Join(run.Addrs, ","), "KSIM_INSTANCE="+strconv.Itoa(run.Instance),
		"KSIM_DIR="+run.Dir)
	values := map[string]string{}
	for _, variable := range environment {
		name, value, _ := strings.Cut(variable, "=")
		values[name] = value
	}
	expand := func(words []string) (all []string) {
		for _, word := range words {
			all = append(all, ownVariable.ReplaceAllStringFunc(word, func(reference string) string {
				if value, ok := values[strings.Trim(reference, "${}")]; ok {
					return value
				}
				return reference
			}))
		}
		return all
	}
	if expanded {
		words = expand(words)
	}
	command := exec.Command(words[0], words[1:]...)
	command.Dir = h.spec.Dir
	command.Env = slices.Concat(command.Environ(), environment, expand(h.spec.Environment))
	return command
}

// shell runs a line and returns what it prints. Status 1 without a word is how grep says that it found nothing.
func (h *Harness) shell(ctx context.Context, line string) (string, error) {
	words := []string{"sh", "-c", line}
	if runtime.GOOS == "windows" {
		words = []string{"cmd", "/c", line}
	}
	var stdout, stderr bytes.Buffer
	command := h.command(words, h.run(0, 1), false)
	command.Stdout, command.Stderr = &stdout, &stderr
	group, err := supervisor.Start(command)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, shellTimeout,
		fmt.Errorf("it was still running after %v", shellTimeout))
	defer cancel()
	defer context.AfterFunc(ctx, group.Kill)()
	status := group.Wait()
	switch complaint := strings.Split(strings.TrimSpace(stderr.String()), "\n"); {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case status.Success():
	case status.Code != 1 || stdout.Len()+stderr.Len() > 0 || line != h.spec.Effects:
		return "", errors.New(strings.TrimSuffix(fmt.Sprintf("%v: %s", status,
			h.log.clean(complaint[len(complaint)-1])), ": "))
	}
	return textfile.Read(&stdout)
}

// ReadEffects implements steps.Service.
func (h *Harness) ReadEffects(ctx context.Context) (_ []outputs.Record, err error) {
	if !h.hasEffects() {
		return nil, errNoEffects
	}
	h.outcome.Outputs, err = h.readEffects(ctx)
	return h.outcome.Outputs, err
}

// readEffects returns the lines that are not blank.
func (h *Harness) readEffects(ctx context.Context) (records []outputs.Record, err error) {
	var lines []string
	if h.Effects != nil {
		lines, err = h.Effects(ctx, h.run(0, 1))
	} else if h.spec.Effects != "" {
		var text string
		text, err = h.shell(ctx, h.spec.Effects)
		lines = strings.Split(text, "\n")
	}
	if err != nil {
		return nil, fmt.Errorf("the effects cannot be read: %w", err)
	}
	for i, line := range lines {
		if strings.TrimSpace(line) != "" {
			records = append(records,
				outputs.Record{Topic: outputs.Effects, Offset: int64(i), Value: line, After: h.fed})
		}
	}
	return records, nil
}

// call is a function as a service. Its context ends where a process would get a signal. To kill or
// freeze it is the tap's work, which lets none of its requests pass.
type call struct {
	cancel   context.CancelFunc
	returned chan struct{}
	failed   bool
	// abandon ends the wait for a function that does not return.
	abandon   func()
	abandoned chan struct{}
}

func (h *Harness) call(p *process, run Run) *call {
	ctx, cancel := context.WithCancel(context.Background())
	c := &call{cancel: cancel, returned: make(chan struct{}), abandoned: make(chan struct{}), failed: true}
	c.abandon = sync.OnceFunc(func() { close(c.abandoned) })
	go func() {
		defer close(c.returned)
		defer cancel()
		defer func() {
			if v := recover(); v != nil {
				h.log.add(p, fmt.Sprintf("panic: %v; %s", v, strings.Join(strings.Fields(string(debug.Stack())), " ")))
			}
		}()
		err := h.Func(ctx, run)
		if c.failed = err != nil; c.failed && !errors.Is(err, context.Canceled) {
			h.log.add(p, err.Error())
		}
	}()
	return c
}

func (c *call) Terminate(grace time.Duration) {
	c.cancel()
	time.AfterFunc(grace, c.abandon)
}

// Kill waits a little, so that what the function holds outside Kafka is free for the next.
func (c *call) Kill()                 { c.Terminate(time.Second) }
func (c *call) Freeze()               {}
func (c *call) Thaw()                 {}
func (c *call) Done() <-chan struct{} { return c.returned }

func (c *call) Wait() supervisor.Status {
	select {
	case <-c.returned:
		if !c.failed {
			return supervisor.Status{}
		}
	case <-c.abandoned:
	}
	return supervisor.Status{Code: 1}
}
