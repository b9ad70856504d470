//go:build bench && linux

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"
)

// jobVariable holds the job of a process that takes one sample.
const jobVariable = "KSIM_BENCH_JOB"

// jobTimeout is how long a sample may overrun its duration before it counts as hung.
const jobTimeout = 5 * time.Minute

// job is one sample of one row on one target.
type job struct {
	Row, Target  string
	Size, Shrink int
	Duration     time.Duration
	MockProgram  string
	// Profile, if set, is the start of the profiles' paths.
	Profile string
}

// inNewProcess keeps one target's heap and goroutines from weighing on the next.
func (j job) inNewProcess(ctx context.Context) (sample values, err error) {
	defer catch(&err)
	ctx, cancel := context.WithTimeout(ctx, j.Duration+jobTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, must(os.Executable()))
	command.Env = append(os.Environ(), jobVariable+"="+string(must(json.Marshal(j))))
	command.Stderr = os.Stderr
	check(json.Unmarshal(must(command.Output()), &sample))
	return sample, nil
}

// work is the other end of inNewProcess.
func work(encoded string) (err error) {
	defer catch(&err)
	t := &trial{ctx: context.Background()}
	check(json.Unmarshal([]byte(encoded), &t.job))
	switch t.Target {
	case ksim:
		t.start = startKsim
	case ksimInMemory:
		t.start = startKsimInMemory
	case kfakeName:
		t.start = startKfake
	case socket:
		t.start = startSocket
	case librdkafka:
		mock := runMock(t.MockProgram)
		defer mock.exit()
		t.start, t.serverPID = mock.start, mock.command.Process.Pid
	}
	return json.NewEncoder(os.Stdout).Encode(t.sample(must(chooseRows([]string{t.Row}))[0]))
}

// trial is a job under way.
type trial struct {
	job
	ctx   context.Context
	start func() *cluster
	// serverPID is the process of a target that runs outside this one, if it has just one.
	serverPID int
}

// shrunk is an amount of work, which a smoke run cuts down.
func (t *trial) shrunk(n int) int { return max(1, n/t.Shrink) }

// sample warms up, and then repeats a row's pass for the job's duration.
func (t *trial) sample(r *row) values {
	if !r.once {
		r.pass(t)
	}
	if t.Profile != "" {
		defer t.startProfiles()()
	}
	return t.repeat(r, t.Duration)
}

// repeat makes at least one pass, and returns the medians of those that it made.
func (t *trial) repeat(r *row, duration time.Duration) values {
	var passes []values
	for began := time.Now(); len(passes) == 0 || !r.once && time.Since(began) < duration; {
		check(t.ctx.Err())
		runtime.GC() // the last pass's cluster is not this one's to collect
		passes = append(passes, r.pass(t))
	}
	return medians(passes)
}

func (t *trial) startProfiles() (stop func()) {
	file := must(os.Create(t.Profile + ".cpu"))
	check(pprof.StartCPUProfile(file))
	return func() {
		pprof.StopCPUProfile()
		check(file.Close())
		t.writeProfile("allocs")
	}
}

func (t *trial) writeProfile(name string) {
	if t.Profile == "" {
		return
	}
	runtime.GC() // a memory profile is as of the last collection
	file := must(os.Create(t.Profile + "." + name))
	check(pprof.Lookup(name).WriteTo(file, 0))
	check(file.Close())
}

func medians(all []values) values {
	v := values{}
	for name := range all[0] {
		v[name] = quantile(column(all, name), 0.5)
	}
	return v
}

// column returns a figure's values in order of size.
func column(all []values, figure string) (sorted []float64) {
	for _, v := range all {
		if x, ok := v[figure]; ok {
			sorted = append(sorted, x)
		}
	}
	slices.Sort(sorted)
	return sorted
}

func quantile(sorted []float64, q float64) float64 {
	position := q * float64(len(sorted)-1)
	below := int(position)
	above := min(below+1, len(sorted)-1)
	return sorted[below] + (position-float64(below))*(sorted[above]-sorted[below])
}

// failure ends a sample. Any error does, so the measuring code panics with it, and catch returns it.
type failure struct{ error }

func catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case failure:
		*err = cause.error
	default:
		panic(cause)
	}
}

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func expect[T comparable](what string, got, want T) {
	if got != want {
		check(fmt.Errorf("%s: got %v, want %v", what, got, want))
	}
}
